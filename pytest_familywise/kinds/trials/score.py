"""Forwards to the new path."""

from ..score import Score as Score
