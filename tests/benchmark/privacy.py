"""False alarms, power and speed of `test="private"`: python -m tests.benchmark.privacy"""

import math
import time

from tests.simulation import Simulation

CLAIM = {"test": "private", "epsilon": 1.0}
SUCCESS = 1 - 1 / math.e


def response(truth, n, rng, excess):
    return (rng.random(n) < (1 - excess) / (1 + math.e)) ^ bool(truth)


ON_THE_BOUND = {
    "Laplace noise": lambda x, n, r: r.laplace(x, 1, n),
    "geometric noise": lambda x, n, r: x + r.geometric(SUCCESS, n) - r.geometric(SUCCESS, n),
    "randomized response": lambda x, n, r: response(x, n, r, 0),
    "a histogram of 2 bins": lambda x, n, r: r.laplace([x, -x], 2, (n, 2)),
}
BROKEN = {
    "the sensitivity is halved": lambda x, n, r: r.laplace(x, 0.5, n),
    "the true epsilon is 1.2": lambda x, n, r: r.laplace(x, 1 / 1.2, n),
    "the sign is lost": lambda x, n, r: x + r.exponential(1, n),
    "randomized response with an excess of 0.05": lambda x, n, r: response(x, n, r, 0.05),
}


def on_0_and_1(release):
    return lambda n, rng: (release(0, n, rng), release(1, n, rng))


def main():
    print("| private, epsilon=1 | measured | target |\n|---|---|---|")
    for name, release in ON_THE_BOUND.items():
        fixed = Simulation({**CLAIM, "n": 2000})
        count = sum(fixed.evidence(0, on_0_and_1(release)).looks[0][1] <= 0.05 for _ in range(200))
        print(f"| p <= 0.05 in one call, {name} | {count} of 200 | 5% at most |")
    simulation = Simulation({**CLAIM, "effect": 0.05})
    for name, release in BROKEN.items():
        runs = 100 if "excess" in name else 20
        count = simulation.rejections(on_0_and_1(release), runs)
        print(f"| caught, {name} | {count} of {runs} | 80% at least |")
    start = time.process_time()
    samples, _ = simulation.mean_samples(on_0_and_1(ON_THE_BOUND["Laplace noise"]), 50)
    seconds = (time.process_time() - start) / 50
    print(f"| a healthy test | {samples:,.0f} outputs of each input, {seconds:.2g} s | |")


if __name__ == "__main__":
    main()
