"""Whether samples have a claimed mean."""
