"""The command that repeats one test's draws."""

from ...engine.evidence import Replay
from ...kinds.trials.baseline_file import UPDATE_FLAG
from ..collect.command import command_for
from ..options import SETTINGS
from .attempt import Attempt


def replay_for(attempt: Attempt, only_if_useful: bool = False) -> Replay | None:
    """With `only_if_useful`, None for a test that takes neither a size nor our streams."""
    item, test = attempt.item, attempt.test
    config, own_streams = item.config, test.signature.takes_our_streams
    settings = config.stash[SETTINGS]
    flags = attempt.procedure.replay_flags(own_streams)
    if only_if_useful and not (flags or own_streams or settings.seed_globals):
        return None
    words = [f"--familywise-seed={settings.seed}"]
    if settings.update_baselines and test.body_is_trial:
        words.append(UPDATE_FLAG)
    else:
        words += flags
    if settings.effect_scale != 1:
        words.append(f"--familywise-effect-scale={settings.effect_scale!r}")
    heading = "Replay the same sample:"
    if not own_streams:
        source = "the global generators" if settings.seed_globals else "our rng or seed"
        heading = f"Replay (the draws repeat only if the test seeds them, or uses {source}):"
        if isinstance(seed := config.getoption("randomly_seed", None), int):
            words.append(f"--randomly-seed={seed}")
    return Replay(heading=heading, command=command_for(item, *words))
