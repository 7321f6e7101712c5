"""Running the trials of a plain test: in threads, or in this one if they do not overlap."""

import contextvars
import threading
from queue import SimpleQueue

import pytest

from ..clock import real_seconds
from .body import is_timeout
from .trial_queue import Trial, TrialQueue

_NAME = "familywise-trial"
# After a timeout a trial may be hanging, and no thread can be killed.
_WAIT_AFTER_TIMEOUT = 2.0


def run_in_threads(queue: TrialQueue) -> None:
    __tracebackhide__ = True
    stop = threading.Event()
    if queue.concurrency == 1:
        while trial := queue.launch():
            queue.finish(_run(queue, trial, stop))
    else:
        _overlap(queue, stop)
    queue.check_decided()


def _run(queue: TrialQueue, trial: Trial, stop: threading.Event) -> Trial:
    __tracebackhide__ = True
    while True:
        try:
            trial.returned = queue.body.call(trial.call, trial.bound)
            return trial
        except BaseException as error:
            pause = queue.pause_after(trial, error)
        if pause is None or stop.wait(pause) or not queue.retry(trial):
            return trial


def _overlap(queue: TrialQueue, stop: threading.Event) -> None:
    __tracebackhide__ = True
    launched: SimpleQueue[Trial | None] = SimpleQueue()
    finished: SimpleQueue[Trial] = SimpleQueue()

    def work() -> None:
        while (trial := launched.get()) and not stop.is_set():
            finished.put(_run(queue, trial, stop))

    threads: list[threading.Thread] = []
    deadline = None
    try:
        while True:
            while trial := queue.launch():
                if len(threads) < queue.in_flight:
                    # A ThreadPoolExecutor's threads would keep a timed-out run from exiting.
                    run = contextvars.copy_context().run
                    threads.append(threading.Thread(None, run, _NAME, [work], daemon=True))
                    threads[-1].start()
                launched.put(trial)
            if not queue.is_waiting:
                return
            queue.finish(finished.get())
    except pytest.fail.Exception as error:
        if is_timeout(error):
            deadline = real_seconds() + _WAIT_AFTER_TIMEOUT
        raise
    finally:
        stop.set()
        for _ in threads:
            launched.put(None)
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(deadline and deadline - real_seconds())
