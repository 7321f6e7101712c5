"""Forwards to the new path."""

from .outcomes import Scale as Scale
