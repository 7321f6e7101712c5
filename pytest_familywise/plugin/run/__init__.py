"""The call: one loop that feeds a check."""
