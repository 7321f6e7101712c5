"""Numbers in, numbers out. Nothing here knows about pytest or markers."""
