"""The kinds of claim, which `table.py` lists. `contract/kind.py` has their interface."""
