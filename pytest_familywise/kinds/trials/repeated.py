"""Forwards to the new path."""

from ..repeated import has_our_arguments as has_our_arguments
from ..repeated import read_rate_claim as read_rate_claim
