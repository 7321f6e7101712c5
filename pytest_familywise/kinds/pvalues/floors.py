"""Moved to kinds/floors.py."""

from ..floors import Floor as Floor
