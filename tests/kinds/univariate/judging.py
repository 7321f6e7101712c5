"""Shortcuts through the real planner and loop."""

import numpy as np

from tests.simulation import Simulation

NIGHTLY = {"sizing": "sequential", "alpha": 1e-6}


def judge(samples, n=None, **marker):
    return Simulation({"n": n or len(samples), **marker}).evidence(0, lambda n, rng: samples)


def outcome(sampler, **marker):
    """One run at alpha = 1e-6: whether it passes, and its warnings as one text."""
    simulation = Simulation(marker, **NIGHTLY)
    return not simulation.rejects({0: sampler}), ""


class Bfloat16:
    """Rounds as a PyTorch tensor of that type does, and offers what we use of one."""

    dtype = "torch.bfloat16"

    def __init__(self, values):
        bits = np.asarray(values, "f").view("u4")
        self.values = ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view("f")

    def detach(self):
        return self

    def float(self):
        return self.values
