"""Moved to kinds/pvalue.py."""

from ..pvalue import ChiSquare as ChiSquare
