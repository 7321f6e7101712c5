"""CPU times of calls within one process."""

import time

import numpy as np


def seconds(*calls, repeats=5):
    """The median CPU time of each, over alternating runs."""

    def once(call):
        start = time.process_time()
        call()
        return time.process_time() - start

    return np.median([[once(call) for call in calls] for _ in range(repeats)], axis=0)
