"""The terminal, files and progress."""
