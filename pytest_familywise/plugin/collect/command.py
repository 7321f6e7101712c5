"""The command that runs one test alone, in the way that this run does."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import pytest

from ..compat.private import option_name
from ..options import PLUGIN_OPTIONS, SETTINGS, TYPED_WORDS

_IS_WINDOWS = os.name == "nt"
# Our flags that hold for any test. A replay adds the seed and the effect scale.
_OUR_FLAGS = ("alpha", "power", "sizing", "runs", "calibrate", "max_trials")
# Other options that bear on how a test runs or is judged. The project's own are kept too.
_KEPT = {
    *("inifilename", "override_ini", "plugins", "disable_plugin_autoload", "rootdir"),
    *("confcutdir", "noconftest", "importmode", "pythonwarnings", "runxfail"),
    *("asyncio_mode", "anyio_mode"),
}
_CONFIG_FILES = (
    *("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"),
    *("pyproject.toml", "tox.ini", "setup.cfg"),
)


def command_for(item: pytest.Item, *flags: str) -> str:
    """Return the command, with the given flags, quoted for this system's shell."""
    config = item.config
    words = [*config.stash[SETTINGS].launcher, *_arguments_selecting(item), *flags]
    for name in _OUR_FLAGS:
        # The value in force, whether it was typed or came from PYTEST_ADDOPTS or addopts.
        value = config.getoption(f"familywise_{name}")
        if value is not None:
            words.append(f"--familywise-{name.replace('_', '-')}={value}")
    words += [*_config_file(item), *_kept_options(config)]
    return " ".join(map(_quoted_for_windows if _IS_WINDOWS else shlex.quote, words))


def _quoted_for_windows(word: str) -> str:
    """Quote a word for cmd.exe. `subprocess.list2cmdline` would leave & and < to the shell."""
    if re.fullmatch(r"[\w+=:./\\-]+", word):
        return word
    # A quote is doubled, and so are the backslashes before one. No quotes stop a % from expanding.
    pieces = (re.sub(r'(\\*)("|\Z)', r"\1\1\2\2", piece) for piece in word.split("%"))
    return "^%".join(f'"{piece}"' for piece in pieces)


def _config_file(item: pytest.Item) -> list[str]:
    """Return `-c` and this run's file, if pytest could find another when given just this test."""
    config, path = item.config, item.config.inipath
    if not path or config.getoption("inifilename"):
        return []
    folders = item.path.parents
    if path.parent in folders:
        nearer = folders[: folders.index(path.parent)]
        if not any((folder / name).exists() for folder in nearer for name in _CONFIG_FILES):
            return []
    return ["-c", _typed_path(path, config)]


def _kept_options(config: pytest.Config) -> Iterator[str]:
    """Yield the options to keep as they were typed, with their values."""
    of_plugins = config.stash.get(PLUGIN_OPTIONS, None) or vars(config.option)
    keeping = wants_value = False
    for word in config.stash[TYPED_WORDS]:
        if word.startswith("-") and not word[1:2].isdigit():
            # Letters that take no value may come first, as in -qo.
            word = re.sub(r"^-[lqsvx]+(?=[cpoW])", "-", word)
            flag = word.partition("=")[0] if word.startswith("--") else word[:2]
            name = option_name(config, flag) or ""
            keeping = bool(name) and (name in _KEPT or name not in of_plugins)
            wants_value = word == flag and not isinstance(config.getoption(name, True), bool)
        elif wants_value:
            wants_value = False
        elif word in config.option.file_or_dir:
            keeping = False
        if keeping:
            yield word


def names_in_file(item: pytest.Item) -> list[str]:
    """Return the parts of the node id after its path, free of what plugins like xdist append."""
    names = []
    for node in item.iter_parents():
        if isinstance(node, pytest.File):
            break
        names.append(node.name)
    return names[::-1]


def _arguments_selecting(item: pytest.Item) -> list[str]:
    """Return the arguments that select one test, also where pytest cannot parse its node id."""
    path, names = _typed_path(item.path, item.config), names_in_file(item)
    parts = [path, *names[:-1], names[-1].partition("[")[0]]
    if all(map(_is_plain, parts)):
        return [_address(item)]
    places = (path, *map(str, PurePosixPath(path).parents))
    return [_as_path(next(filter(_is_plain, places))), f"--familywise-only={_address(item)}"]


class OnlyOneTest:
    """The hooks behind `--familywise-only`."""

    def __init__(self, address: str) -> None:
        self.address = address

    def pytest_ignore_collect(self, collection_path: Path, config: pytest.Config) -> bool | None:
        # An import error in an unrelated file would stop the replay.
        path = _typed_path(collection_path, config)
        return None if self.address.startswith((f"{path}/", f"{path}::")) else True

    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> None:
        config.hook.pytest_deselected(items=[i for i in items if _address(i) != self.address])
        items[:] = [item for item in items if _address(item) == self.address]


def _is_plain(part: str) -> bool:
    # pytest splits an argument at each :: up to the first [.
    return "[" not in part and "::" not in part


def _address(item: pytest.Item) -> str:
    return "::".join([_typed_path(item.path, item.config), *names_in_file(item)])


def _typed_path(path: Path, config: pytest.Config) -> str:
    try:
        return _as_path(os.path.relpath(path, config.invocation_params.dir).replace(os.sep, "/"))
    except ValueError:  # On another Windows drive.
        return path.as_posix()


def _as_path(text: str) -> str:
    # pytest would read a leading - as a flag, and a leading @ as a file of arguments.
    return ("./" if text[0] in "-@" else "") + text
