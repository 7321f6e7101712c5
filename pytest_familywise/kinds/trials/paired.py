"""Forwards to the new path."""

from ..paired import Paired as Paired
