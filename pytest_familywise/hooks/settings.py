"""Flags and ini keys. A flag beats its ini key."""

import os
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import pytest

from ..model.settings import SIZINGS, Settings

SETTINGS = pytest.StashKey[Settings]()
# What the xdist controller decides for its workers, under this `workerinput` key.
SHARED = "familywise"


class _Option(NamedTuple):
    name: str
    parse: Callable[[str], Any]
    metavar: str | None
    wanted: str
    holds: Callable[[Any], bool]
    help: str
    ini: Literal["float", "int", "string"] | None = None
    aliases: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        return f"familywise_{self.name}"

    @property
    def flags(self) -> tuple[str, ...]:
        return (f"--familywise-{self.name}", *self.aliases) if self.metavar else ()


def sizes(text: str) -> tuple[int, ...]:
    return tuple(int(part) for part in text.split(","))


# fmt: off
_OPTIONS = (
    _Option("alpha", float, "ALPHA", "between 0 and 1, both excluded", lambda x: 0 < x < 1,
            "chance that a healthy run fails (default 0.05)", "float", ("--holm-alpha",)),
    _Option("power", float, "POWER", "between 0 and 1, both excluded", lambda x: 0 < x < 1,
            "chance that a test catches its effect (default 0.8)", "float", ("--power",)),
    _Option("sizing", str, "NAME", "one of " + ", ".join(SIZINGS), SIZINGS.__contains__,
            "holm (default), bonferroni or sequential", "string"),
    _Option("runs", int, "K", "from 1 to 1e9", lambda k: 1 <= k <= 1e9,
            "this run is one of K that share alpha (default 1)", "int"),
    _Option("seed", int, "SEED", "0 or more", lambda seed: seed >= 0,
            "seed of every test's rng (default: fresh for each run)", "int"),
    _Option("max_n", float, None, "from 1 to 1e15", lambda n: 1 <= n <= 1e15,
            "refuse to plan a larger n (default 1e9)", "float"),
    _Option("n", sizes, "N", "from 1 to 1e15", lambda ns: 1 <= min(ns) <= max(ns) <= 1e15,
            "for replay: give sized tests this n"),
    _Option("cells", int, "K", "0 or more", lambda k: k >= 0,
            "for replay: where the plugin chose the test, take K cells (0 for KS)"),
    _Option("only", str, "ID", "a node id", bool,
            "for replay: select a test whose node id pytest cannot parse"),
    _Option("calibrate", int, "R", "from 2 to 1e6", lambda r: 2 <= r <= 1e6,
            "run each family test R times and check its p-values"),
    _Option("json", str, "PATH", "a file path", bool, "write a JSON report"),
    _Option("plots", str, "DIR", "a folder path", bool,
            "save a PNG for each rejection of returned samples"),
)
# fmt: on
_FIELDS = {"n": "pinned_n", "cells": "pinned_cells"}


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("familywise", "family-wise error control")
    for option in _OPTIONS:
        if option.flags:
            group.addoption(
                *option.flags,
                dest=option.key,
                type=option.parse,
                metavar=option.metavar,
                help=option.help,
            )
        if option.ini:
            parser.addini(option.key, option.help, option.ini, default=None)


def read(config: pytest.Config) -> Settings:
    values: dict[str, Any] = {"seed": int.from_bytes(os.urandom(4), "big")}
    problems = []
    for option in _OPTIONS:
        value, origin = config.getoption(option.key, None), " or ".join(option.flags)
        if value is None and option.ini:
            origin = f"ini key {option.key}"
            try:
                value = config.getini(option.key)
            except (TypeError, ValueError, pytest.UsageError) as error:
                problems.append(f"familywise: {origin} must be of type {option.ini}: {error}")
        if value is None:
            continue
        if not option.holds(value):
            problems.append(f"familywise: {origin} is {value!r}; it must be {option.wanted}")
        values[_FIELDS.get(option.name, option.name)] = value
    if problems:
        raise pytest.UsageError(*problems)
    for name in {"json", "plots"} & values.keys():
        values[name] = config.invocation_params.dir / os.path.expanduser(values[name])
    values.update(getattr(config, "workerinput", {}).get(SHARED, {}))
    return Settings(**values)


def header(settings: Settings) -> str:
    share = f" (one of {settings.runs} runs, so {settings.budget:.3g} for this one)"
    return (
        f"familywise: alpha={settings.alpha:g}{share * (settings.runs > 1)}, "
        f"power={settings.power:.12g}, sizing={settings.sizing}, seed={settings.seed}"
    )
