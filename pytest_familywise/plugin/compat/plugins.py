"""What two other plugins need from us."""

import sys
from types import ModuleType

import pytest

from ..markers import marked_items

_LOADED_LATE = ("pytest_familywise", "numpy", "scipy", "statsmodels", "pandas", "matplotlib", "PIL")
_kept: dict[str, ModuleType] = {}


def keep_modules() -> None:
    """Keep the modules that this run loaded, for the next run in this process.

    pytester drops what an in-process run imported, and NumPy cannot be imported twice.
    """
    modules = {name: m for name, m in sys.modules.copy().items() if isinstance(m, ModuleType)}
    _kept.update(item for item in modules.items() if item[0].split(".")[0] in _LOADED_LATE)


def restore_modules() -> None:
    for name, module in _kept.items():
        sys.modules.setdefault(name, module)


def keep_single_threaded(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Have pytest-run-parallel call each marked test once.

    It would drop what a test returns, and make one trial of several.
    """
    if hasattr(config.option, "parallel_threads"):
        for item in marked_items(items):
            item.add_marker(pytest.mark.force_parallel_threads(1), append=False)
            item.add_marker(pytest.mark.iterations(1), append=False)
