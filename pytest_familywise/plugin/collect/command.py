"""A command that runs one test alone, in the way that this run does."""

import re
import shlex
from collections.abc import Iterator

import pytest

from ..compat.private import option_name
from ..options import ALIASES, PLUGIN_OPTIONS, SETTINGS
from .selection import arguments_selecting

# The options that bear on how a test runs or is judged. The project's own are kept too.
_KEPT = {
    *("inifilename", "override_ini", "plugins", "disable_plugin_autoload", "rootdir"),
    *("confcutdir", "noconftest", "importmode", "pythonwarnings", "runxfail"),
    *("asyncio_mode", "anyio_mode", "familywise_max_trials"),
    *(f"familywise_{name}" for name in ("alpha", "power", "sizing", "runs", "calibrate")),
}


def command_for(item: pytest.Item, *flags: str) -> str:
    launcher = item.config.stash[SETTINGS].launcher
    return shlex.join([*launcher, *arguments_selecting(item), *flags, *_kept_options(item.config)])


def _kept_options(config: pytest.Config) -> Iterator[str]:
    """As they were typed, with their values."""
    of_plugins = config.stash.get(PLUGIN_OPTIONS, None) or vars(config.option)
    keeping = wants_value = False
    for word in map(str, config.invocation_params.args):
        if word.startswith("-") and not word[1:2].isdigit():
            # Letters that take no value may come first, as in -qo.
            word = re.sub(r"^-[lqsvx]+(?=[cpoW])", "-", word)
            flag = word.partition("=")[0] if word.startswith("--") else word[:2]
            name = option_name(config, flag) or option_name(config, ALIASES.get(flag, "")) or ""
            keeping = bool(name) and (name in _KEPT or name not in of_plugins)
            wants_value = word == flag and not isinstance(config.getoption(name, True), bool)
        elif wants_value:
            wants_value = False
        elif word in config.option.file_or_dir or word.startswith("@"):
            keeping = False
        if keeping:
            yield word
