"""The command that repeats one test's draws."""

import shlex
from collections.abc import Iterator

import pytest

from ...model.evidence import Replay
from ..collect.selection import arguments_selecting
from ..compat.private import option_name
from ..options import ALIASES, PLUGIN_OPTIONS, SETTINGS
from .attempt import Attempt

# The options that bear on how a test runs or is judged. The project's own are kept too.
_KEPT = {
    *("inifilename", "override_ini", "plugins", "disable_plugin_autoload", "rootdir"),
    *("confcutdir", "noconftest", "importmode", "pythonwarnings", "runxfail"),
    *("asyncio_mode", "anyio_mode"),
    *(f"familywise_{name}" for name in ("alpha", "power", "sizing", "runs", "calibrate")),
}


def replay_for(attempt: Attempt, only_if_useful: bool = False) -> Replay | None:
    """With `only_if_useful`, None for a test that takes neither a size nor our streams."""
    item, test = attempt.item, attempt.test
    config, own_streams = item.config, test.signature.takes_our_streams
    settings = config.stash[SETTINGS]
    sizes = attempt.procedure.replay_sizes(own_streams)
    if only_if_useful and not (sizes or own_streams or settings.seed_globals):
        return None
    words = [*settings.launcher, *arguments_selecting(item), f"--familywise-seed={settings.seed}"]
    if sizes:
        words.append("--familywise-n=" + ",".join(map(str, sizes)))
    if test.chosen_cells is not None:
        words.append(f"--familywise-cells={test.chosen_cells}")
    if settings.effect_scale != 1:
        words.append(f"--familywise-effect-scale={settings.effect_scale!r}")
    words += _kept_options(config)
    heading = "Replay the same sample:"
    if not own_streams:
        source = "the global generators" if settings.seed_globals else "our rng or seed"
        heading = f"Replay (the draws repeat only if the test seeds them, or uses {source}):"
        if isinstance(seed := config.getoption("randomly_seed", None), int):
            words.append(f"--randomly-seed={seed}")
    return Replay(heading=heading, command=shlex.join(words))


def _kept_options(config: pytest.Config) -> Iterator[str]:
    """As they were typed, with their values."""
    of_plugins = config.stash.get(PLUGIN_OPTIONS, None) or vars(config.option)
    keeping = False
    for word in map(str, config.invocation_params.args):
        if word.startswith("-") and not word[1:2].isdigit():
            flag = word.partition("=")[0] if word.startswith("--") else word[:2]
            name = option_name(config, flag) or option_name(config, ALIASES.get(flag, ""))
            keeping = name is not None and (name in _KEPT or name not in of_plugins)
        elif word in config.option.file_or_dir or word.startswith("@"):
            keeping = False
        if keeping:
            yield word
