"""`test="mean"`."""

from .kind import Mean as Mean
