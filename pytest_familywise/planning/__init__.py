"""The claims of a family in, levels and sizes out."""
