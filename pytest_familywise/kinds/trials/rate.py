"""Forwards to the new path."""

from ..rate import Rate as Rate
