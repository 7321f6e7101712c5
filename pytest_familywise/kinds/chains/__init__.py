"""`chains=`."""

from .kind import Chains as Chains
