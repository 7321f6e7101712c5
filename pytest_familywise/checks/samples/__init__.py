"""Kinds whose test returns what it drew."""
