"""Random streams that depend only on the run's seed and the test."""

import hashlib

import numpy as np


def generator(seed: int, test: str, stream: int = 0) -> np.random.Generator:
    """Stream 0 feeds the call that can convict; early looks and calibration use others."""
    digest = hashlib.sha256(ascii((seed, test, stream)).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest, "big"))
