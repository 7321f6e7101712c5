"""False alarms, power and cost of `logpdf=` on rows. Run it with `python -m`."""

import math
import time
import tracemalloc

import numpy as np
from scipy import special, stats

from pytest_familywise import check
from tests.simulation import Simulation

N, RUNS, LEVEL = 40_000, 10, 1e-8
COVARIANCE = np.array([[1, 0.8, 0.3], [0.8, 2, 0.5], [0.3, 0.5, 1]])
FACTOR, NORMAL = np.linalg.cholesky(COVARIANCE), stats.multivariate_normal(cov=COVARIANCE)


def normals(x):
    return -(x**2).sum(-1) / 2 - x.shape[-1] * math.log(2 * math.pi) / 2


def gammas(x):
    return (np.log(x) - x).sum(-1)


def dirichlet(x):
    return np.log(x).sum(-1) + math.log(120)


def banana(x):
    return normals(np.stack([x[..., 0], x[..., 1] - 2 * x[..., 0] ** 2], -1))


def bent(x):
    return x + 2 * x[:, :1] ** 2 * [0, 1]


def two_modes(share, at):
    return lambda x: np.logaddexp(
        normals(x) + math.log(1 - share), normals(x - at) + math.log(share)
    )


SAMPLERS = {
    "correct: normal": (lambda r: r.normal(size=(N, 3)) @ FACTOR.T, NORMAL.logpdf),
    "correct: Dirichlet": (lambda r: r.dirichlet([2, 2, 2], N), dirichlet),
    "correct: banana": (lambda r: bent(r.normal(size=(N, 2))), banana),
    "correct: 10 gammas": (lambda r: r.gamma(2, size=(N, 10)), gammas),
    "transposed Cholesky": (lambda r: r.normal(size=(N, 3)) @ FACTOR, NORMAL.logpdf),
    "constant 2% off": (lambda r: r.normal(size=(N, 3)), lambda x: normals(x) + 0.02),
    "Dirichlet 2.2 for 2": (lambda r: r.dirichlet([2.2, 2, 2], N), dirichlet),
    "missing Jacobian": (
        lambda r: r.lognormal(0, 0.3, (N, 2)),
        lambda x: normals(np.log(x) / 0.3) - 2 * math.log(0.3),
    ),
    "5% narrow": (lambda r: r.normal(0, 0.95, (N, 2)), normals),
    "2% narrow, 10 dimensions": (lambda r: r.normal(0, 0.98, (N, 10)), normals),
}

EFFECT = 0.04
SHIFT = 2 * special.ndtri(0.5 + EFFECT / 2)
# Each has a CDF gap of EFFECT in one coordinate.
FAULTS = {
    "a shift": (lambda n, rng: rng.normal([SHIFT, 0], size=(n, 2)), normals),
    "a shifted banana": (lambda n, rng: bent(rng.normal([SHIFT, 0], size=(n, 2))), banana),
    "a lost tail": (
        lambda n, rng: special.ndtri(rng.random((n, 2)) * [1 - EFFECT, 1]),
        normals,
    ),
    "a missed mode, 8 away": (lambda n, rng: rng.normal(size=(n, 2)), two_modes(EFFECT, [8, 0])),
}


def pvalue(rows, logpdf):
    support = {"support": "simplex"} if logpdf is dirichlet else {}
    return check(rows, logpdf=logpdf, **support).pvalue


def caught():
    print(f"Runs of {RUNS} with p <= {LEVEL:g}, at n={N:,}, and CPU seconds for each")
    for name, (draw, logpdf) in SAMPLERS.items():
        start = time.process_time()
        pvalues = [pvalue(draw(np.random.default_rng(s)), logpdf) for s in range(RUNS)]
        seconds = (time.process_time() - start) / RUNS
        print(f"  {name:28}{sum(p <= LEVEL for p in pvalues):3}{seconds:7.2f}")


def power(runs=40):
    print(f"Runs of {runs} that catch a gap of {EFFECT} at alpha 1e-6, for a stated power of 0.8")
    for name, (test, logpdf) in FAULTS.items():
        for normalized in (True, False):
            marker = {"logpdf": logpdf, "normalized": normalized, "effect": EFFECT, "dim": 2}
            simulation = Simulation(marker, alpha=1e-6, sizing="bonferroni")
            print(f"  {name:28}normalized={normalized!s:6}{simulation.rejections(test, runs):4}")


def false_alarms(runs=300):
    print(f"Share of {runs} correct samples of 2,000 float32 rows with p <= 0.05")
    for name in list(SAMPLERS)[:3]:
        draw, logpdf = SAMPLERS[name]
        rows = (draw(np.random.default_rng(seed))[:2000].astype(np.float32) for seed in range(runs))
        print(f"  {name:28}{np.mean([pvalue(x, logpdf) <= 0.05 for x in rows]):.3f}")


def memory():
    rows = np.random.default_rng(0).normal(size=(10**6, 2))
    tracemalloc.start()
    pvalue(rows, normals)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"Peak memory for a million rows of two floats: {peak / 1e6:.0f} MB")


if __name__ == "__main__":
    caught()
    power()
    false_alarms()
    memory()
