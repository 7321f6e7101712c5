"""Checks and corrections of p-values."""
