"""A replay: the calls that led to a failure, made again by a run of that test alone.

Alone, the test is in a family of one and would get a different plan. So its command lists the n
and the stream of each call. The repeats that follow draw as they did before, and need less
evidence in so small a family, so a replay fails whenever the run did.
"""

from collections.abc import Hashable, Sequence

from ..settings import Settings
from ..stats.streams import MAIN_STREAM
from .looks import LookSequence
from .planner import PlannedClaim
from .procedure import Steps


def size_flag(sizes: Sequence[int]) -> str:
    return "--familywise-n=" + ",".join(map(str, sizes))


def replay_flags(looks: LookSequence, own_streams: bool) -> list[str]:
    """Return the flags that make a test repeat its last look.

    A test that does not draw only from our streams must also repeat the calls that led up to it.
    """
    calls = looks.calls[-1:] if own_streams else looks.calls
    sizes = [n for n, _ in calls if n] if calls else looks.plan.sizes[-1:]
    trials = looks.series and looks.series.replay_n()
    flags = [size_flag([trials] if trials else sizes)] if sizes else []
    if any(stream != MAIN_STREAM for _, stream in calls):
        flags.append("--familywise-look=" + ",".join(str(stream) for _, stream in calls))
    return flags


def as_replayed(planned: PlannedClaim, settings: Settings) -> PlannedClaim:
    """Return the plan with the sizes that the command lists, if it is a replay of a sized test."""
    plan, sizes = planned.plan, settings.pinned_n
    if not (sizes and plan.sizes):
        return planned
    plan = plan._replace(
        sizes=sizes,
        clear_above=(1.0,) * (len(sizes) - 1),
        powers=(plan.power,) * len(sizes),
        confirms=False,
        pinned=True,
        expected=sum(sizes),
        lone_power=None,
        notes=(),
    )
    return planned._replace(plan=plan)


class ReplayedSequence(LookSequence):
    """Makes every call that the command lists, and judges the last."""

    def _stream(self, index: int) -> Hashable:
        streams = dict(enumerate(self._settings.pinned_streams))
        return streams.get(index % len(self.plan.sizes), MAIN_STREAM)

    def _take_looks(self) -> Steps[None]:
        for index in range(len(self.plan.sizes)):
            yield from self.take(index)
