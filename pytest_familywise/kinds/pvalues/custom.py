"""Moved to kinds/pvalue.py."""

from ..pvalue import CustomSize as CustomSize
