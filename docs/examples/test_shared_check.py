"""A unittest suite that adopted the plugin through its one shared check function."""

import unittest

import pytest
from scipy import stats

from pytest_familywise import record


class SamplerCase(unittest.TestCase):
    def check_follows(self, samples, dist, label=None):
        # In place of self.assertGreater(stats.kstest(samples, dist.cdf).pvalue, 0.01)
        record(samples, label, dist=dist)


@pytest.mark.familywise(effect=0.02, test="ks", checks=3)
class TestSamplers(SamplerCase):
    def test_exponential(self, n, rng):
        self.check_follows(rng.exponential(size=n), stats.expon())

    def test_gamma(self, n, rng):
        for shape in (0.5, 2, 9):
            self.check_follows(rng.gamma(shape, size=n), stats.gamma(shape), f"shape={shape}")
