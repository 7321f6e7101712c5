"""The two ways to keep several calls in flight: threads for a plain body, tasks for an async one.

Both have the same methods, for the loop in trials.py. `around` runs that loop, and leaves nothing
running when it ends.
"""

import contextvars
import math
import sys
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any

_Work = Callable[..., Coroutine[Any, Any, None]]
# How many seconds a call gets to end by itself once it is no longer needed, or after a timeout.
_GRACE = 2.0
_POLL = 0.005


def run_plainly(coroutine: Coroutine[Any, Any, None]) -> None:
    """Run a coroutine that never suspends, with no event loop."""
    __tracebackhide__ = True
    for _ in coroutine.__await__():
        raise RuntimeError("a plain test's loop tried to suspend")


class _Workers:
    """What threads and tasks have in common."""

    def __init__(self, clock: Callable[[], float]):
        self._clock = clock
        self._stopping = threading.Event()
        # A timeout or Ctrl-C that came up inside a call.
        self.emergency: BaseException | None = None
        self._jobs: list[Future[Any]] = []

    def outlive(self, jobs: Iterable[Future[Any]]) -> None:
        """Note the work that a call has left in thread pools, as `asyncio.to_thread` may."""
        self._jobs += [job for job in jobs if not job.done()]

    def _raise_emergency(self) -> None:
        __tracebackhide__ = True
        if self.emergency is not None:
            raise self.emergency


class Threads(_Workers):
    """Makes calls in threads. No thread can be killed, so at the end all are waited for."""

    def __init__(self, clock: Callable[[], float]):
        super().__init__(clock)
        self._started: SimpleQueue[tuple[_Work, Any] | None] = SimpleQueue()
        self._finished: SimpleQueue[Any] = SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._busy = 0

    async def pause(self, seconds: float) -> bool:
        """Wait, and return whether calls are still wanted."""
        return not self._stopping.wait(seconds)

    def start(self, work: _Work, call: object) -> None:
        self._busy += 1
        if len(self._threads) < self._busy:
            # A ThreadPoolExecutor's threads would keep a timed-out run from exiting.
            run = contextvars.copy_context().run
            thread = threading.Thread(None, run, "familywise-trial", [self._serve], daemon=True)
            self._threads.append(thread)
            thread.start()
        self._started.put((work, call))

    def _serve(self) -> None:
        for work, call in iter(self._started.get, None):
            if not self._stopping.is_set():
                try:
                    run_plainly(work(call))
                except BaseException as error:
                    self.emergency = error
                self._finished.put(call)

    async def next_finished(self) -> Any:
        __tracebackhide__ = True
        while True:
            # A signal that reaches another thread does not wake this one, so it wakes itself.
            with suppress(Empty):
                call = self._finished.get(timeout=0.1)
                break
        self._busy -= 1
        self._raise_emergency()
        return call

    async def around(self, loop: _Work, is_timeout: Callable[[BaseException], bool]) -> None:
        __tracebackhide__ = True
        deadline = None
        try:
            await loop()
        except BaseException as error:
            if is_timeout(error):
                deadline = self._clock() + _GRACE
            raise
        finally:
            self._stopping.set()
            for _ in self._threads:
                self._started.put(None)
            for thread in filter(threading.Thread.is_alive, self._threads):
                thread.join(deadline and deadline - self._clock())
        self._raise_emergency()


class Tasks(_Workers):
    """Makes calls in tasks of asyncio or Trio, which have the same `sleep` and `Event`."""

    def __init__(self, clock: Callable[[], float], uses_anyio: bool):
        super().__init__(clock)
        self._uses_anyio = uses_anyio
        self._library = running_library()
        self._finished: deque[Any] = deque()
        self._woken = self._library.Event()
        self._running = 0
        self._slowest = 0.0

    async def pause(self, seconds: float) -> bool:
        """Wait, and return whether calls are still wanted."""
        if not self._stopping.is_set():
            await self._library.sleep(seconds)
        return not self._stopping.is_set()

    def start(self, work: _Work, call: object) -> None:
        self._start_soon(self._serve, work, call)

    async def _serve(self, work: _Work, call: object) -> None:
        if self._stopping.is_set():
            return
        started = self._clock()
        self._running += 1
        try:
            await work(call)
        except BaseException as error:
            if _is_cancellation(error):
                raise
            self.emergency = error
        finally:
            self._running -= 1
            self._slowest = max(self._slowest, self._clock() - started)
            self._finished.append(call)
            self._woken.set()

    async def next_finished(self) -> Any:
        __tracebackhide__ = True
        if not self._finished:
            self._woken = self._library.Event()
            await self._woken.wait()
        self._raise_emergency()
        return self._finished.popleft()

    async def around(self, loop: _Work, is_timeout: Callable[[BaseException], bool]) -> None:
        """A cancellation can cut through clean-up, so calls first get time to end by themselves."""
        __tracebackhide__ = True
        failure, is_cancelled = None, False
        async with self._open_group() as (self._start_soon, cancel):
            try:
                await loop()
            except BaseException as error:
                # Raised below, since a task group would wrap it.
                failure = error
                is_cancelled = _is_cancellation(error) or is_timeout(error)
            self._stopping.set()
            try:
                if not is_cancelled:
                    await self._wait(_GRACE + 2 * self._slowest)
            finally:
                cancel()
        if not is_cancelled:
            await self._wait(math.inf)
        await self._wait(_GRACE, despite_emergency=True)
        self._raise_emergency()
        if failure is not None:
            raise failure

    async def _wait(self, seconds: float, despite_emergency: bool = False) -> None:
        """Wait for the calls and what they left in thread pools, but not past an emergency."""
        deadline = self._clock() + seconds
        while self._running or not all(job.done() for job in self._jobs):
            if self._clock() > deadline or not (self.emergency is None or despite_emergency):
                return
            await self._library.sleep(_POLL)

    def _open_group(self) -> Any:
        if self._uses_anyio:
            return _scoped_group(sys.modules["anyio"].create_task_group())
        if self._library.__name__ == "trio":
            return _scoped_group(self._library.open_nursery())
        return _asyncio_group(self._library)


def running_library() -> Any:
    """Return the module whose event loop is running, asyncio or Trio."""
    # Most suites can do without loading asyncio.
    import asyncio

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return sys.modules["trio"]
    return asyncio


def _is_cancellation(error: BaseException) -> bool:
    return type(error).__name__ in ("CancelledError", "Cancelled")


@asynccontextmanager
async def _scoped_group(opening: Any) -> AsyncIterator[tuple[Any, Any]]:
    """Give the functions that start a task and cancel all, for a group of Trio's or anyio's."""
    async with opening as group:
        yield group.start_soon, group.cancel_scope.cancel


@asynccontextmanager
async def _asyncio_group(asyncio: Any) -> AsyncIterator[tuple[Any, Any]]:
    """Give the same for asyncio, whose own TaskGroup is new in Python 3.11."""
    tasks = set()

    def start_soon(work: _Work, *arguments: object) -> None:
        task = asyncio.ensure_future(work(*arguments))
        tasks.add(task)
        task.add_done_callback(tasks.discard)

    def cancel() -> None:
        for task in tasks:
            task.cancel()

    yield start_soon, cancel
    # A task that was cancelled before it began needs one turn to end.
    await asyncio.sleep(0)
