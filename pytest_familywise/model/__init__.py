"""Spec, Plan, Evidence and Verdict, and the rules from one to the next."""
