"""Moved to command.py."""

from .command import names_in_file as names_in_file
