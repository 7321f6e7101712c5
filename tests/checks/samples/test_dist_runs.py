import pytest

SAMPLERS = """
    sure = dict(power=0.9999)
    both = pytest.mark.parametrize("bug", [False, True])
    @both
    @familywise(dist=stats.randint(0, 31), effect=0.05, test="chisquare", **sure)
    def test_integers(bug, n, rng):
        return (rng.integers(256, size=n) * 31) >> 8 if bug else rng.integers(31, size=n)
    @both
    @familywise(dist=stats.dlaplace(1), effect=0.03, **sure)
    def test_noise(bug, n, rng):
        correct = stats.dlaplace.rvs(1, size=n, random_state=rng)
        return np.round(rng.laplace(size=n)) if bug else correct
    @both
    @familywise(dist=stats.norm(), detect=stats.norm(scale=0.95), **sure)
    def test_width(bug, n, rng):
        return (0.95 if bug else 1) * rng.normal(size=n)
    @both
    @familywise(test="mean", mean=0.5, bounds=(0, 1), effect=0.01, variance=1 / 12, **sure)
    def test_mean(bug, n, rng):
        return rng.random(n) ** (1.05 if bug else 1)
"""


@pytest.mark.parametrize(
    ("sizing", "flags"), [("holm", []), ("bonferroni", []), ("sequential", ["-n2"])]
)
def test_broken_samplers_are_caught_and_explained(suite, sizing, flags):
    flags = [*flags, f"--familywise-sizing={sizing}", "--holm-alpha=1e-6", "-Werror"]
    result = suite.write(SAMPLERS).run(*flags, "--familywise-plots=plots")
    assert result.outcomes == ["passed", "failed"] * 4
    for line in (
        "Cells furthest from their expected counts:",
        "Largest CDF gap 0.03* at x=*",
        "The sample mean is 0.48*, expected 0.5; its interval*",
        "  0  *#|",
    ):
        result.stdout.fnmatch_lines([line])
    pictures = [path.read_bytes()[:4] for path in (suite.path / "plots").iterdir()]
    assert pictures == [b"\x89PNG"] * 4
