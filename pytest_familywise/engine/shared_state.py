"""Stopping a trial before it changes the whole process while other trials are in flight.

Such changes are undone in the reverse of the order in which they were made, which trials that
overlap do not keep to. They would see each other's changes, and leave some in place. So while
trials overlap, the functions that make such changes first ask which trial calls them.
"""

import functools
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from types import FrameType
from typing import Any

_MONKEYPATCH = "setattr delattr setitem delitem setenv delenv chdir syspath_prepend"
# What a message calls it, the module and class that hold the functions, and their names.
_CHANGES = (
    ("mock.patch", "unittest.mock", "_patch", "__enter__"),
    ("mock.patch.dict", "unittest.mock", "_patch_dict", "_patch_dict"),
    ("mock.patch", "mock.mock", "_patch", "__enter__"),
    ("mock.patch.dict", "mock.mock", "_patch_dict", "_patch_dict"),
    ("monkeypatch", "pytest", "MonkeyPatch", _MONKEYPATCH),
    ("caplog", "pytest", "LogCaptureFixture", "at_level set_level clear"),
    ("captured output", "pytest", "CaptureFixture", "readouterr"),
    ("assertLogs", "unittest._log", "_AssertLogsContext", "__enter__"),
    ("freezegun", "freezegun.api", "_freeze_time", "start"),
    ("redirected output", "contextlib", "_RedirectStream", "__enter__"),
    ("os.chdir", "os", "", "chdir"),
    ("os.environ", "os", "_Environ", "__setitem__ __delitem__"),
    ("warnings filters", "warnings", "catch_warnings", "__enter__"),
    ("warnings filters", "warnings", "", "simplefilter filterwarnings resetwarnings"),
    ("a global seed", "random", "", "seed"),
    ("a global seed", "numpy.random", "", "seed"),
    ("a global seed", "torch", "", "manual_seed"),
)
# Libraries do these for a moment, or once, inside ordinary calls. Only the test's own use counts.
_USUAL_IN_LIBRARIES = ("os.environ", "warnings filters", "a global seed")
# Modules that only pass a call on, and those that act for the test, as `pytest.warns` does.
_GO_BETWEENS = (__name__, "collections.abc", "contextlib", "warnings", "_py_warnings")
_TEST_HELPERS = ("_pytest.", "unittest.", "numpy.testing.")
_INSTALLED = re.compile(r"(site|dist)-packages")


class Interrupted(BaseException):
    """Ends a trial that was about to change the whole process. It is made again, alone."""


class Watch:
    """What one trial has tried to change, and the work that it has given to thread pools."""

    def __init__(self) -> None:
        self.changes = ""
        self.jobs: list[Future[Any]] = []


# Set in the thread or task of each trial that overlaps others.
current_watch: ContextVar[Watch | None] = ContextVar("current_watch", default=None)


@contextmanager
def watching() -> Iterator[None]:
    """Watch, for as long as this is entered, all code that runs with `current_watch` set."""
    # A body may import these only when it runs.
    import unittest._log
    import unittest.mock  # noqa: F401

    with ExitStack() as undo:

        def replace(owner: object, name: str, wrap: Callable[[Any], Any]) -> None:
            original = getattr(owner, name)
            undo.callback(setattr, owner, name, original)
            setattr(owner, name, functools.wraps(original)(wrap(original)))

        for what, module, holder, names in _CHANGES:
            owner = sys.modules.get(module)
            owner = getattr(owner, holder, None) if holder else owner
            for name in names.split():
                if hasattr(owner, name):
                    replace(owner, name, functools.partial(_guarded, what))
        replace(ThreadPoolExecutor, "submit", _noting_jobs)
        yield


def _guarded(what: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def guarded(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        watch = current_watch.get()
        if watch and _counts(what, sys._getframe(1)):
            watch.changes = what
            raise Interrupted(what)
        return function(*args, **kwargs)

    return guarded


def _counts(what: str, caller: FrameType) -> bool:
    """Whether a change is the trial's own, and not part of an import or of a library's routine."""
    frames = [frame for frame, _ in traceback.walk_stack(caller)]
    if any(frame.f_code.co_filename.startswith("<frozen importlib") for frame in frames):
        return False
    if what not in _USUAL_IN_LIBRARIES:
        return True
    maker = next(frame for frame in frames if frame.f_globals.get("__name__") not in _GO_BETWEENS)
    module = maker.f_globals.get("__name__", "")
    if module.startswith(_TEST_HELPERS):
        return True
    is_standard = module.partition(".")[0] in sys.stdlib_module_names
    return not (is_standard or _INSTALLED.search(maker.f_code.co_filename))


def _noting_jobs(submit: Callable[..., Future[Any]]) -> Callable[..., Future[Any]]:
    def noting(*args: Any, **kwargs: Any) -> Future[Any]:
        job = submit(*args, **kwargs)
        watch = current_watch.get()
        if watch:
            watch.jobs.append(job)
        return job

    return noting
