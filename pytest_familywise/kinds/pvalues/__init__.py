"""Kinds whose test computes its own p-value."""
