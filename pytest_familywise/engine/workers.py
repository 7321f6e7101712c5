"""Making the calls of a series of trials: one at a time, in threads, or in tasks."""

import contextvars
import math
import sys
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from queue import Empty, SimpleQueue
from types import ModuleType
from typing import Any

from ..contract.trials.series import Series
from .trials import Dispatcher, Trial

# How many seconds a call gets to end by itself once it is no longer needed, or after a timeout.
_GRACE = 2.0
_POLL = 0.005


def make_trials(dispatcher: Dispatcher) -> Series:
    """Make the calls of a plain body, and return the series that they have completed."""
    __tracebackhide__ = True
    stopping = threading.Event()
    if dispatcher.concurrency > 1:
        _in_threads(dispatcher, stopping)
    while trial := dispatcher.next_trial():
        dispatcher.take_back(_call(trial, stopping))
    return dispatcher.close()


async def await_trials(dispatcher: Dispatcher) -> Series:
    """Make the calls of an async body, and return the series that they have completed."""
    __tracebackhide__ = True
    if dispatcher.concurrency > 1:
        await _Tasks(dispatcher).run()
    while trial := dispatcher.next_trial():
        if trial.pause:
            await _running_library().sleep(trial.pause)
        dispatcher.take_back(await _await(trial))
    return dispatcher.close()


def _call(trial: Trial, stopping: threading.Event) -> Trial:
    __tracebackhide__ = True
    try:
        if not (trial.pause and stopping.wait(trial.pause)):
            trial.keep(trial.bound())
    except BaseException as error:
        trial.error = error
    return trial


async def _await(trial: Trial) -> Trial:
    __tracebackhide__ = True
    try:
        trial.keep(await trial.bound())
    except BaseException as error:
        trial.error = error
    return trial


def _in_threads(dispatcher: Dispatcher, stopping: threading.Event) -> None:
    """No thread can be killed, so at the end all are waited for, unless the test timed out."""
    __tracebackhide__ = True
    started, finished = SimpleQueue[Trial | None](), SimpleQueue[Trial]()
    threads: list[threading.Thread] = []
    clock, deadline = dispatcher.rules.clock, None

    def serve() -> None:
        __tracebackhide__ = True
        while (trial := started.get()) and not stopping.is_set():
            finished.put(_call(trial, stopping))

    try:
        while (trial := dispatcher.next_trial()) or dispatcher.is_waiting:
            if not trial:
                dispatcher.take_back(_next_of(finished))
                continue
            if len(threads) < dispatcher.concurrency:
                # A ThreadPoolExecutor's threads would keep a timed-out run from exiting.
                run = contextvars.copy_context().run
                threads.append(threading.Thread(None, run, "familywise", [serve], daemon=True))
                threads[-1].start()
            started.put(trial)
    except BaseException as error:
        # After Ctrl-C, it takes a second one to abandon the threads.
        if dispatcher.stop_in(error) and not isinstance(error, KeyboardInterrupt):
            deadline = clock() + _GRACE
        raise
    finally:
        stopping.set()
        for _ in threads:
            started.put(None)
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(deadline and deadline - clock())
    while not finished.empty():
        dispatcher.drop(finished.get())


def _next_of(finished: SimpleQueue[Trial]) -> Trial:
    __tracebackhide__ = True
    while True:
        # A signal that reaches another thread does not wake this one, so it wakes itself.
        with suppress(Empty):
            return finished.get(timeout=0.1)


class _Tasks:
    """Makes calls in tasks of asyncio or Trio, which have the same `sleep` and `Event`."""

    def __init__(self, dispatcher: Dispatcher):
        self._dispatcher, self._clock = dispatcher, dispatcher.rules.clock
        self._library = _running_library()
        self._finished: deque[Trial] = deque()
        self._woken = self._library.Event()
        self._running, self._slowest, self._is_stopping = 0, 0.0, False

    async def run(self) -> None:
        """Raises what ended the series only once the tasks are gone, as a group would wrap it."""
        __tracebackhide__ = True
        failure = None
        async with _task_group(self._library, self._dispatcher.rules.uses_anyio) as start_soon:
            try:
                await self._keep_busy(start_soon)
            except BaseException as error:
                failure = error
            self._is_stopping = True
            if not self._is_urgent(failure):
                try:
                    # A cancellation can cut through clean-up, so calls first get time to end.
                    await self._wait(_GRACE + 2 * self._slowest)
                except BaseException as error:
                    failure = error
        await self._wait(_GRACE if self._is_urgent(failure) else math.inf)
        if failure is not None:
            raise failure

    def _is_urgent(self, error: BaseException | None) -> bool:
        """Whether the test was cancelled or timed out, and so must not wait for calls that hang."""
        is_cancelled = type(error).__name__ in ("CancelledError", "Cancelled")
        return is_cancelled or self._dispatcher.stop_in(error) is not None

    async def _keep_busy(self, start_soon: Callable[..., None]) -> None:
        __tracebackhide__ = True
        dispatcher = self._dispatcher
        while (trial := dispatcher.next_trial()) or dispatcher.is_waiting:
            if trial:
                start_soon(self._serve, trial)
            elif self._finished:
                dispatcher.take_back(self._finished.popleft())
            else:
                self._woken = self._library.Event()
                await self._woken.wait()

    async def _serve(self, trial: Trial) -> None:
        if trial.pause:
            await self._library.sleep(trial.pause)
        if not self._is_stopping:
            started = self._clock()
            self._running += 1
            self._finished.append(await _await(trial))
            self._running -= 1
            self._slowest = max(self._slowest, self._clock() - started)
            self._woken.set()

    async def _wait(self, seconds: float) -> None:
        """Wait for the calls that are still running, but no longer than this."""
        __tracebackhide__ = True
        deadline = self._clock() + seconds
        while self._finished or (self._running and self._clock() < deadline):
            while self._finished:
                self._dispatcher.drop(self._finished.popleft())
            await self._library.sleep(_POLL)


def _running_library() -> ModuleType:
    """Return the module whose event loop is running, asyncio or Trio."""
    # Most suites can do without loading asyncio.
    import asyncio

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return sys.modules["trio"]
    return asyncio


@asynccontextmanager
async def _task_group(library: ModuleType, uses_anyio: bool) -> AsyncIterator[Callable[..., None]]:
    """Give a function that starts a task. The tasks that are left at the end are cancelled."""
    if uses_anyio or library.__name__ == "trio":
        opening = sys.modules["anyio"].create_task_group if uses_anyio else library.open_nursery
        async with opening() as group:
            yield group.start_soon
            group.cancel_scope.cancel()
        return
    # asyncio's own TaskGroup is new in Python 3.11.
    tasks = set()

    def start_soon(work: Callable[[Trial], Coroutine[Any, Any, None]], trial: Trial) -> None:
        tasks.add(task := library.ensure_future(work(trial)))
        task.add_done_callback(tasks.discard)

    yield start_soon
    for task in tasks:
        task.cancel()
    # A task that was cancelled before it began needs one turn to end.
    await library.sleep(0)
