"""The kinds of claim. `base.py` has their interface, and `table.py` lists them."""
