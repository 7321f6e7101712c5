"""Moved to kinds/pvalue.py."""

from ..pvalue import TTest as TTest
from ..pvalue import ZTest as ZTest
