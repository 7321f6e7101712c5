"""Moved to kinds/pvalue.py."""

from ..pvalue import KolmogorovSmirnov as KolmogorovSmirnov
