"""The real time, also while a test has frozen or mocked the clock."""

import time
from functools import partial

# freezegun replaces the function in every module that holds it, but not inside a partial.
real_seconds = partial(time.perf_counter)
