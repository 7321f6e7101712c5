"""Flags and ini keys. A flag beats its ini key."""

import os
import re
import shlex
import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pytest

from ..settings import SIZINGS, Settings

SETTINGS = pytest.StashKey[Settings]()
# The options that pytest and its plugins define. Any other is the project's own.
PLUGIN_OPTIONS = pytest.StashKey[set[str]]()
# The arguments of the command and of PYTEST_ADDOPTS, which a replay would otherwise lack.
TYPED_WORDS = pytest.StashKey[list[str]]()
# What the xdist controller decides for its workers, under this `workerinput` key.
SHARED = "familywise"


class _Option(NamedTuple):
    """A setting: its flag if it has a `metavar`, and its ini key if it has an `ini` type."""

    name: str
    parse: Callable[[str], Any]
    metavar: str | None
    wanted: str
    holds: Callable[[Any], bool]
    help: str
    ini: Literal["bool", "float", "int", "string"] | None = None

    @property
    def key(self) -> str:
        return f"familywise_{self.name}"

    @property
    def flag(self) -> str:
        return "--" + self.key.replace("_", "-")


def sizes(text: str) -> tuple[int, ...]:
    return tuple(int(part) for part in text.split(","))


def _switch(name: str, help: str) -> _Option:
    return _Option(name, bool, None, "true or false", lambda _: True, help, "bool")


# fmt: off
_OPTIONS = (
    _Option("alpha", float, "ALPHA", "between 0 and 1, both excluded", lambda x: 0 < x < 1,
            "the level of Holm's procedure (default 0.05); also --holm-alpha", "float"),
    _Option("power", float, "POWER", "between 0 and 1, both excluded", lambda x: 0 < x < 1,
            "chance that a test catches its effect (default 0.8); also --power", "float"),
    _Option("sizing", str, "NAME", "one of " + ", ".join(SIZINGS), SIZINGS.__contains__,
            "holm (default), bonferroni or sequential", "string"),
    _Option("effect_scale", float, "SCALE", "from 1e-6 to 1000", lambda x: 1e-6 <= x <= 1e3,
            "multiply every effect= by this (default 1)", "float"),
    _Option("runs", int, "K", "from 1 to 1e9", lambda k: 1 <= k <= 1e9,
            "this run is one of K that share alpha (default 1)", "int"),
    _Option("seed", int, "SEED", "0 or more", lambda seed: seed >= 0,
            "seed of every test's rng (default: fresh for each run)", "int"),
    _Option("max_n", float, None, "from 1 to 1e15", lambda n: 1 <= n <= 1e15,
            "refuse to plan a larger n (default 1e9)", "float"),
    _Option("n", sizes, "N", "from 1 to 1e15", lambda ns: 1 <= min(ns) <= max(ns) <= 1e15,
            "for replay: give sized tests this n"),
    _Option("only", str, "ID", "a node id", bool,
            "for replay: select a test whose node id pytest cannot parse"),
    _Option("point", str, "JSON", "a point, as a replay command gives it", bool,
            "for replay: try only this point of a search"),
    _Option("look", sizes, "K", "0 or more", lambda ks: min(ks) >= 0,
            "for replay: the stream that each call draws from"),
    _Option("calibrate", int, "R", "from 2 to 1e6", lambda r: 2 <= r <= 1e6,
            "repeat each family test R times and check its p-values"),
    _Option("max_trials", int, "N", "1 or more", lambda n: n >= 1,
            "the most trials that the whole run may make, retries included", "int"),
    _Option("retry_seconds", float, None, "from 0 to 1e6", lambda s: 0 <= s <= 1e6,
            "how long retry_on= keeps trying one trial (default 30)", "float"),
    _Option("baselines", str, None, "a file path", bool,
            "the file of baselines, from the rootdir (default familywise-baselines.json)",
            "string"),
    _Option("json", str, "PATH", "a file path", bool, "write a JSON report"),
    _Option("plots", str, "DIR", "a folder path", bool, "save a PNG for each rejection"),
    _Option("markdown", str, "PATH", "a file path", bool, "append a Markdown summary"),
    _switch("junit_properties", "add familywise_p and familywise_n to JUnit XML (default true)"),
    _switch("seed_globals", "seed the global generators of random, NumPy and PyTorch"),
)
# fmt: on
_FIELDS = {"n": "pinned_n", "look": "pinned_streams"}
_PATHS = {"json", "markdown", "plots"}
# A project may have its own options of these names, so they are ours only if nobody claims them.
ALIASES = {"--holm-alpha": "--familywise-alpha", "--power": "--familywise-power"}


def add_options(parser: pytest.Parser, plugins: pytest.PytestPluginManager) -> None:
    # If a conftest loads us, it is too late for `expand_aliases`.
    late = any(name.endswith("conftest.py") for name, _ in plugins.list_name_plugin())
    aliases = {flag: [alias] for alias, flag in ALIASES.items() if late and _is_free(parser, alias)}
    group = parser.getgroup("familywise", "family-wise error control")
    group.addoption(
        "--familywise-update-baselines",
        action="store_true",
        help="measure the baselines of the selected tests, and write them to their file",
    )
    for option in _OPTIONS:
        if option.metavar:
            group.addoption(
                option.flag,
                *aliases.get(option.flag, ()),
                dest=option.key,
                type=option.parse,
                metavar=option.metavar,
                help=option.help,
            )
        if option.ini:
            parser.addini(option.key, option.help, option.ini, default=None)


def _is_free(parser: pytest.Parser, flag: str) -> bool:
    try:
        return bool(parser.parse_known_and_unknown_args([f"{flag}=1"])[1])
    except pytest.UsageError:
        return False


def forget_alias_values(paths: list[str], args: list[str]) -> None:
    """Drop the value after an alias, which pytest's early parse has taken for a path."""
    for flag, value in pairwise(args):
        if flag in ALIASES and value in paths and not os.path.exists(value):
            paths.remove(value)


def expand_aliases(parser: pytest.Parser, args: list[str]) -> None:
    for index, argument in enumerate(args):
        name, equals, value = argument.partition("=")
        if name in ALIASES and _is_free(parser, name):
            args[index] = ALIASES[name] + equals + value


def typed_words(config: pytest.Config) -> list[str]:
    """Return the arguments of PYTEST_ADDOPTS and of the command, with any @file read in."""
    inherited = os.environ.get("PYTEST_ADDOPTS", "")
    if "--disable-plugin-autoload" not in inherited:
        # Either we load by ourselves, or the environment that prevents that also names us.
        inherited = re.sub(r"(?<!\S)-p\s*familywise(?!\S)", "", inherited)
    return _with_files_read([*shlex.split(inherited), *map(str, config.invocation_params.args)])


def _with_files_read(words: list[str]) -> list[str]:
    expanded = []
    for word in words:
        # Not a pipe: pytest has emptied it.
        if word.startswith("@") and os.path.isfile(word[1:]):
            expanded += _with_files_read(Path(word[1:]).read_text(errors="replace").splitlines())
        else:
            expanded.append(word)
    return expanded


def early_json_path(config: pytest.Config) -> Path | None:
    """Return the path of this run's JSON report, before pytest can refuse any of its arguments."""
    # An xdist worker has the same flags, but a start-up script in place of a command.
    if sys.argv[0] == "-c" and "PYTEST_XDIST_WORKER" in os.environ:
        return None
    words = config.stash[TYPED_WORDS]
    # A plugin that is handed to `pytest.main` is loaded before the ini file is read.
    with suppress(ValueError):
        words = [*_with_files_read(config.getini("addopts")), *words]
    if {"-h", "--help", "-V", "--version"} & set(words):
        return None
    text = ""
    for word, following in pairwise([*words, ""]):
        flag, equals, value = word.partition("=")
        if flag == "--familywise-json":
            text = value if equals else following
    return typed_path(config, text) if text else None


def typed_path(config: pytest.Config, text: str) -> Path:
    return config.invocation_params.dir / os.path.expanduser(text)


def read_settings(config: pytest.Config) -> Settings:
    values: dict[str, Any] = {"seed": int.from_bytes(os.urandom(4), "big")}
    problems = []
    for option in _OPTIONS:
        value = config.getoption(option.key, None)
        origin = " or ".join([option.flag, *(a for a in ALIASES if ALIASES[a] == option.flag)])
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
    for name in _PATHS & values.keys():
        values[name] = typed_path(config, values[name])
    baselines = os.path.expanduser(values.get("baselines", Settings(0).baselines))
    values["baselines"] = config.rootpath / baselines
    values["update_baselines"] = config.getoption("familywise_update_baselines")
    # Unlike `pytest`, this form puts the current folder on the import path.
    if sys.argv[0].endswith(os.path.join("pytest", "__main__.py")):
        values["launcher"] = (os.path.basename(sys.orig_argv[0]), "-m", "pytest")
    values.update(getattr(config, "workerinput", {}).get(SHARED, {}))
    return Settings(**values)


def needs_controller(config: pytest.Config) -> bool:
    """Whether this process has work even if it collects no marked test."""
    settings = config.stash[SETTINGS]
    writes = settings.update_baselines or any(getattr(settings, name) for name in _PATHS)
    distributes = config.pluginmanager.has_plugin("dsession")
    return not hasattr(config, "workerinput") and (distributes or writes)


def header(settings: Settings) -> str:
    """Return our line in pytest's header."""
    alpha = f"alpha={settings.alpha:g}"
    if settings.runs > 1:
        alpha += f" (one of {settings.runs} runs, so {settings.budget:.3g} for this one)"
    line = f"familywise: {alpha}, power={settings.power:.12g}, sizing={settings.sizing}, "
    line += f"seed={settings.seed}"
    if settings.effect_scale != 1:
        line += f", effect scale={settings.effect_scale:g}"
    return line
