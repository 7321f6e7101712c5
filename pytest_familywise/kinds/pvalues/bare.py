"""Moved to kinds/pvalue.py."""

from ..pvalue import Bare as Bare
