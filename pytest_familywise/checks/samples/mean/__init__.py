"""`test="mean"`."""
