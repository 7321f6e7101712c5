"""Whether samples follow a known law."""
