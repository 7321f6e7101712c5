"""Statistical tests for pytest that share one error budget.

Only the names in `__all__` are public.

PYTEST_DONT_REWRITE: or importing this before `pytest.main()` would draw a warning.
"""

from .errors import FamilywiseWarning
from .hooks.compat.legacy import PValueReporter
from .hooks.markers import familywise
from .hooks.recording import record

__all__ = ["FamilywiseWarning", "PValueReporter", "familywise", "record"]
