"""Moved to kinds/pvalue.py."""

from ..pvalue import PValueKind as PValueKind
