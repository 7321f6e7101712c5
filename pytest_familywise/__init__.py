"""Statistical tests for pytest that share one error budget.

Only the names in `__all__` are public.

PYTEST_DONT_REWRITE: or importing this before `pytest.main()` would draw a warning.
"""

from .hooks.legacy import PValueReporter
from .hooks.marks import familywise
from .hooks.recording import record
from .model.errors import FamilywiseWarning

__all__ = ["FamilywiseWarning", "PValueReporter", "familywise", "record"]
