"""The command that repeats one test's draws."""

import shlex
from collections.abc import Sequence

import pytest

from ..model.settings import Settings
from .member import Member
from .selection import arguments_selecting
from .settings import SETTINGS


def replay_text(item: pytest.Item, member: Member, sizes: Sequence[int]) -> str:
    config = item.config
    settings = config.stash[SETTINGS]
    words = ["pytest", *arguments_selecting(item), f"--familywise-seed={settings.seed}"]
    if sizes:
        words.append("--familywise-n=" + ",".join(map(str, sizes)))
    if member.method and member.method_was_chosen:
        words.append(f"--familywise-cells={member.method.cells}")
    if member.plan:
        words += _verdict_flags(config, settings)
    if member.gate and config.pluginmanager.is_blocked("repeated"):
        words.append("-pno:repeated")
    if config.getoption("runxfail", False):
        words.append("--runxfail")
    if ini := config.getoption("inifilename"):
        words += ["-c", str(ini)]
    heading = "Replay the same sample:"
    if not member.signature.uses_our_rng:
        heading = "Replay (the draws repeat only if the test seeds them, or takes our rng):"
        if isinstance(seed := config.getoption("randomly_seed", None), int):
            words.append(f"--randomly-seed={seed}")
    return f"{heading}\n  {shlex.join(words)}"


def _verdict_flags(config: pytest.Config, settings: Settings) -> list[str]:
    """The settings that bear on the verdict, unless the ini file gives them anyway."""
    overridden = " ".join(config.getoption("override_ini", None) or ())
    return [
        f"--familywise-{name}={getattr(settings, name)!r}"
        for name in ("alpha", "runs", "calibrate")
        if config.getoption(f"familywise_{name}") or f"familywise_{name}" in overridden
    ]
