"""Frozen records. Those that cross between xdist processes hold built-in types only."""
