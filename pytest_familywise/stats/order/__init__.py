"""Whether draws depend on those before them."""
