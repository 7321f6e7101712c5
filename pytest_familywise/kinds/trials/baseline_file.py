"""Forwards to the new path."""

from ..baselines import UPDATE_FLAG as UPDATE_FLAG
