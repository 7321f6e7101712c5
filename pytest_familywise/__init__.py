"""Statistical tests for pytest that share one error budget.

Only the names in `__all__` are public.

PYTEST_DONT_REWRITE: or importing this before `pytest.main()` would draw a warning.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from .engine.recording import record

if TYPE_CHECKING:
    from .checking import check
    from .plugin.compat.legacy import PValueReporter
    from .plugin.markers import familywise
else:
    # Loaded on first use: a script that calls `check` needs no pytest, and a pytest run with no
    # marked test needs no NumPy.
    _HOMES = {
        "check": ".checking",
        "familywise": ".plugin.markers",
        "PValueReporter": ".plugin.compat.legacy",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name], __name__), name)


__all__ = ["PValueReporter", "check", "familywise", "record"]
