"""Running the trials of an async test as tasks, under asyncio or Trio. anyio uses either."""

import asyncio
import sys
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

from .trial_queue import Trial, TrialQueue

_Start = Callable[[Callable[[Trial], Awaitable[None]], Trial], None]


async def run_in_tasks(queue: TrialQueue) -> None:
    __tracebackhide__ = True
    try:
        asyncio.get_running_loop()
        tasks = _Tasks(queue, asyncio)
    except RuntimeError:
        tasks = _Tasks(queue, sys.modules["trio"])
    if queue.concurrency == 1:
        while trial := queue.launch():
            await tasks.run(trial)
            queue.finish(tasks.finished.pop())
    else:
        await tasks.overlap()
    queue.check_decided()


class _Tasks:
    """The trials in flight. Both libraries have the same `sleep` and `Event`."""

    def __init__(self, queue: TrialQueue, library: Any):
        self._queue, self._library = queue, library
        self.finished: deque[Trial] = deque()
        self._woken = library.Event()
        self._stopping = False

    async def run(self, trial: Trial) -> None:
        __tracebackhide__ = True
        queue = self._queue
        while True:
            try:
                trial.returned = await queue.body.call_async(trial.call, trial.bound)
                break
            except BaseException as error:
                pause = queue.pause_after(trial, error)
            if pause is None or self._stopping:
                break
            await self._library.sleep(pause)
            if not queue.retry(trial):
                break
        self.finished.append(trial)
        self._woken.set()

    async def overlap(self) -> None:
        __tracebackhide__ = True
        queue, failure = self._queue, None
        async with (_asyncio_group if self._library is asyncio else _trio_group)() as start:
            try:
                while True:
                    while trial := queue.launch():
                        start(self.run, trial)
                    if not queue.is_waiting:
                        break
                    if not self.finished:
                        self._woken = self._library.Event()
                        await self._woken.wait()
                    queue.finish(self.finished.popleft())
            except BaseException as error:
                # Raised below, since Trio would wrap it in a group.
                failure = error
            self._stopping = True
        if failure is not None:
            raise failure


@asynccontextmanager
async def _asyncio_group() -> AsyncIterator[_Start]:
    """On leaving, cancels its tasks and waits for them."""
    tasks: set[asyncio.Future[None]] = set()

    def start(run: Callable[[Trial], Awaitable[None]], trial: Trial) -> None:
        tasks.add(task := asyncio.ensure_future(run(trial)))
        task.add_done_callback(tasks.discard)

    yield start
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


@asynccontextmanager
async def _trio_group() -> AsyncIterator[_Start]:
    async with sys.modules["trio"].open_nursery() as nursery:
        yield nursery.start_soon
        nursery.cancel_scope.cancel()
