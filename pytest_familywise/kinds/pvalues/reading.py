"""Moved to kinds/pvalue.py."""

from ..pvalue import read_pvalues as read_pvalues
