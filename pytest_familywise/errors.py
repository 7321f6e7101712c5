"""What goes wrong, and how users' values appear in messages."""

import reprlib
import sys
import unittest
from collections.abc import Iterator
from contextlib import contextmanager


class Problem(Exception):
    """Bad input. Each argument is one complete message, with its cause and fix."""

    def __str__(self) -> str:
        return "; ".join(self.args)


class Unrepeatable(Problem):
    """A failure that a replay of the test alone would not repeat."""


class CannotFail(Unrepeatable):
    """A fault of the test's design at the family's level, which no draw bears on."""


class TooFew(Problem):
    """A test returned fewer samples than its n."""


class NoVerdict(Exception):
    """A test is to be skipped: it gave nothing to judge, through no fault of its own."""


class Raised(Problem):
    """A function of the user's raised an error, which is this one's `__cause__`."""


class LawFailed(Problem):
    """A law's own formulas raised as its claim was read, before anything was drawn."""


_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 80


def printable(text: str) -> str:
    """One line with no control characters for a terminal to obey."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def shown(value: object) -> str:
    return printable(_brief.repr(value))


def described(error: BaseException) -> str:
    return printable(f"{type(error).__name__}: {error}".removesuffix(": "))


@contextmanager
def blaming(culprit: str, fix: str = "") -> Iterator[None]:
    """The one boundary around a user's function, such as a CDF. Its errors become `Raised`.

    Ctrl-C and pytest's own exceptions keep their meaning: a skip, an xfail, `pytest.exit`, and the
    failure that pytest-timeout raises wherever the main thread happens to be. So code that goes on
    after an error in such a function must catch `Raised`, and never `Exception`.
    """
    try:
        yield
    except (Exception, SystemExit) as error:
        if isinstance(error, Problem) or _is_for_the_runner(error):
            raise
        raise Raised(f"{culprit} raised {described(error)}{fix and '; '}{fix}") from error


def _is_for_the_runner(error: BaseException) -> bool:
    """Whether this is one of the two signals to pytest that are ordinary Exceptions."""
    pytest = sys.modules.get("pytest")
    return pytest is not None and isinstance(error, pytest.exit.Exception | unittest.SkipTest)


def skip_exceptions() -> tuple[type[BaseException], ...]:
    """Return what a test or a marker's function raises to give up one point of a search."""
    pytest = sys.modules.get("pytest")
    return unittest.SkipTest, *((pytest.skip.Exception, pytest.xfail.Exception) if pytest else ())


def check_limit(n: float, limit: float, fix: str) -> None:
    if n > limit:
        size = f"n={n:,.0f}" if n < 1e15 else "n"
        raise Problem(
            f"the planned {size} is above familywise_max_n ({limit:,.0f}); "
            f"{fix}, or raise that ini key"
        )
