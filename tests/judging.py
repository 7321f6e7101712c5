"""Shortcuts for tests of `dist=`, through the real planner and loop."""

import numpy as np

from tests.simulation import Simulation
from tests.tensors import BFLOAT16

NIGHTLY = {"sizing": "sequential", "alpha": 1e-6}
# The shares of the level that KS and chi-square get, as docs/methods/samples.md states them.
KS, CELLS = 0.98 * 0.83, 0.98 * 0.98


def judge(samples, n=None, **marker):
    return Simulation({"n": n or len(samples), **marker}).evidence(0, lambda n, rng: samples)


def passes(sampler, **marker):
    """Whether one run at alpha = 1e-6 passes. A blind spot raises Problem."""
    return not Simulation(marker, **NIGHTLY).rejects({0: sampler})


def larger_of_two(sampler):
    return lambda n, rng: np.maximum(sampler(n, rng), sampler(n, rng))


class Bfloat16:
    """Rounds as a PyTorch tensor of that type does, and offers what we use of one."""

    dtype = BFLOAT16

    def __init__(self, values):
        bits = np.asarray(values, "f").view("u4")
        self.values = ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view("f")
        self.ndim = self.values.ndim

    def detach(self):
        return self

    def float(self):
        return self.values
