"""The kinds of test. `kind.py` has their interface, and `table.py` names them."""
