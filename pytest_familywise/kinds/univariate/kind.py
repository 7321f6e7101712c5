"""Where kinds/table.py still looks for Dist."""

from ..dist import Dist

__all__ = ["Dist"]
