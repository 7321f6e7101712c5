"""Moved to verdict/outcomes.py."""

from ..verdict.outcomes import data_of as data_of
from ..verdict.outcomes import result_in as result_in
