"""Moved to text.py."""

from .text import finding_lines as finding_lines
