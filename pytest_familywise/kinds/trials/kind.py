"""Forwards to the new path."""

from .base import TrialKind as TrialKind
