"""What goes wrong, and how users' values appear in messages."""

import reprlib


class Problem(Exception):
    """Bad input. Each argument is one complete message, with its cause and fix."""


class FamilywiseWarning(UserWarning):
    """A test has less power than its plan says."""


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
    return printable(f"{type(error).__name__}: {error}")
