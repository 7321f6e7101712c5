"""Forwards to the new path."""

from .outcomes import LONGEST_MESSAGE as LONGEST_MESSAGE
