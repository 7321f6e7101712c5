"""`test="conditional"`: each draw against its own law."""

import itertools
import tracemalloc

import numpy as np
import pytest
from scipy import special, stats

from pytest_familywise import check
from pytest_familywise.contract.look import Look
from pytest_familywise.data.steps import read_step
from pytest_familywise.errors import Problem
from pytest_familywise.kinds.conditional import Conditional
from pytest_familywise.stats.streams import Streams
from tests.judging import Bfloat16
from tests.simulation import Simulation

# A Markov model over 200 tokens, whose laws fall off by rank as a language model's do.
LOGITS = np.random.default_rng(0).permuted(
    np.tile(-1.3 * np.log(np.arange(1, 201)), (200, 1)), axis=1
)
LAWS = special.softmax(LOGITS, axis=1)


def draw(laws, rng):
    sums = laws.cumsum(axis=1)
    return (sums < sums[:, -1:] * rng.random((len(laws), 1))).sum(axis=1)


def decode(rng, true=LAWS, stated=LAWS, batch=250):
    tokens = np.zeros(batch, int)
    while True:
        last, tokens = tokens, draw(true[tokens], rng)
        yield tokens, stated[last]


def top(k):
    kept = np.where(np.sort(LAWS)[:, [-k]] <= LAWS, LAWS, 0)
    return kept / kept.sum(axis=1, keepdims=True)


def conditional(batches, steps=40, **marker):
    return check(list(itertools.islice(batches, steps)), test="conditional", **marker)


def test_a_decoder_is_judged_and_read_only_as_far_as_needed(suite):
    result = suite.write("""
        import itertools
        from scipy.special import softmax
        LOGITS = np.random.default_rng(0).normal(0, 2, (30, 30))
        def decode(rng, temperature):
            tokens = np.zeros(100, int)
            for step in itertools.count():
                assert step < 500
                logits = LOGITS[tokens]
                tokens = (logits / temperature + rng.gumbel(size=logits.shape)).argmax(axis=1)
                yield tokens, softmax(logits, axis=1)
        @pytest.mark.parametrize("temperature", [1, 0.8])
        @familywise(test="conditional", effect=0.02)
        def test_decoder(temperature, rng):
            return decode(rng, temperature)
        @familywise(test="conditional")
        def test_walk(n, rng):
            x = rng.normal(size=n + 1).cumsum()
            return x[1:], stats.norm(x[:-1])
        @familywise(test="conditional", effect=0.02)
        def test_too_short(rng):
            return itertools.islice(decode(rng, 1), 2)
        @familywise(test="conditional", effect=0.02)
        def test_typo(rng):
            return (step.absent for step in decode(rng, 1))
    """).run("-Werror")
    assert result.outcomes == ["passed", "failed", "passed", "failed", "failed"]
    result.stdout.fnmatch_lines(
        [
            "The sampler is too peaked: * draws are among the *",
            "*the test gave 200 draws, but needs *",
            "E * AttributeError: *absent*",
        ]
    )


def markov_chain(rng):
    return list(itertools.islice(decode(rng, batch=20), 10))


def polya_urn(rng):
    red, draws, laws = 1, [], []
    for total in range(2, 202):
        laws.append([1 - red / total, red / total])
        draws.append(int(rng.random() < red / total))
        red += draws[-1]
    return draws, laws


def certain_outcomes(rng):
    tokens = rng.integers(5, size=200)
    return tokens, np.eye(5)[tokens]


def volatile_walk(rng):
    x = [0.0]
    for noise in rng.normal(size=200):
        x.append(0.5 * x[-1] + np.sqrt(1 + 0.5 * x[-1] ** 2) * noise)
    x = np.array(x)
    return x[1:].astype("f"), stats.norm(0.5 * x[:-1], np.sqrt(1 + 0.5 * x[:-1] ** 2))


def branching_process(rng):
    sizes = [1]
    for _ in range(200):
        sizes.append(rng.poisson(0.8 * sizes[-1] + 0.2))
    return sizes[1:], stats.poisson(0.8 * np.array(sizes[:-1]) + 0.2)


PROCESSES = [markov_chain, polya_urn, certain_outcomes, volatile_walk, branching_process]


@pytest.mark.parametrize("process", PROCESSES)
def test_the_points_of_a_correct_process_are_uniform_and_independent(process):
    rng, points = np.random.default_rng(0), []
    for _ in range(100):
        returned = process(rng)
        for batch in returned if isinstance(returned, list) else [returned]:
            points.append(read_step(*batch, None, True, rng).points)
    for column in np.concatenate(points).T:
        assert stats.kstest(column, "uniform").pvalue > 1e-3
        assert stats.pearsonr(column[1:], column[:-1]).pvalue > 1e-3


@pytest.mark.parametrize("process", PROCESSES[1:4])
def test_the_level_holds(process):
    rng = np.random.default_rng(1)
    pvalues = np.array([check(process(rng), test="conditional").pvalue for _ in range(100)])
    assert (pvalues <= 0.1).sum() <= 14 and pvalues.min() > 1e-3


def test_a_fault_of_the_effect_is_caught_with_the_stated_power():
    simulation = Simulation({"test": "conditional", "effect": 0.1}, sizing="bonferroni", alpha=1e-6)
    laws = np.array([0.5, 0.5])
    caught = simulation.rejections(lambda n, rng: (rng.random(n) < 0.6, laws), 100)
    assert 76 <= caught < 100


@pytest.mark.parametrize(
    ("true", "stated", "words"),
    [
        (LAWS**1.15, LAWS, "is too peaked"),
        (LAWS**0.85, LAWS, "is too flat"),
        (top(180), LAWS, "never draws from a tail: 0 of 10,000 draws are among the least likely"),
        (top(19), top(20), "never draws the least likely outcome that its law allows: 0 of"),
        (np.tile(np.arange(200) < 198, (200, 1)), np.full((200, 200), 0.005), "among the last"),
    ],
)
def test_a_failure_speaks_of_likely_and_unlikely_outcomes(true, stated, words):
    result = conditional(decode(np.random.default_rng(0), true, stated))
    assert result.pvalue < 1e-9 and words in result.result.explain()["headline"]


def test_a_truncation_that_also_makes_a_sampler_too_peaked_is_mentioned():
    batches = [*itertools.islice(decode(np.random.default_rng(0), top(20)), 20)]
    batches += itertools.islice(decode(np.random.default_rng(1), top(100)), 20)
    finding = conditional(batches).result.explain()
    assert "too peaked" in finding["headline"]
    assert finding["facts"][0] == "The least likely 4.4% of the laws is never drawn."


def test_a_boundary_token_is_missed_even_among_certain_outcomes_and_laws_of_every_size():
    kept = np.random.default_rng(0).choice([1, 3, 200], 200, p=[0.3, 0.02, 0.68])
    stated, true = (
        np.array([top(max(k - less, 1))[at] for at, k in enumerate(kept)]) for less in (0, 1)
    )
    assert conditional(decode(np.random.default_rng(0), true, stated), 100).pvalue < 1e-9
    assert conditional(decode(np.random.default_rng(0), stated, stated)).pvalue > 1e-3


def test_an_sde_step_with_too_much_noise_or_a_wrong_drift_is_explained():
    noise = np.random.default_rng(0).normal(size=20_000)
    for steps, words in (1.1 * noise, "is too flat"), (noise + 0.1, "favours the highest"):
        x = np.append(0, steps.cumsum())
        result = check((x[1:], stats.norm(x[:-1])), test="conditional")
        assert result.pvalue < 1e-9 and words in result.result.explain()["headline"]


def test_rows_of_a_batch_that_share_their_noise_fail():
    noise = np.random.default_rng(0).normal(size=(2000, 1)).repeat(2, axis=1)
    result = check(
        (noise + np.arange(2), stats.norm(np.tile([0, 1], (2000, 1)))), test="conditional"
    )
    assert result.pvalue < 1e-9


def test_an_impossible_draw_is_named_with_its_step_and_rank():
    batches = list(itertools.islice(decode(np.random.default_rng(0), top(50), top(50)), 9))
    tokens, laws = batches[7]
    tokens[3] = laws[3].argmin()
    with pytest.raises(
        ValueError, match=rf"step 7 \(draw 3 of it\), the draw {tokens[3]} .* 51 at"
    ):
        conditional(batches)


def test_a_tolerance_allows_a_boundary_token_and_no_more():
    # The 41st token holds about 0.003.
    rng = np.random.default_rng(0)
    assert conditional(decode(rng, top(41), top(40)), 200, tolerance=0.004).pvalue > 0.05
    assert conditional(decode(rng, top(50), top(40)), tolerance=0.004).pvalue < 1e-9


@pytest.mark.parametrize("short", [Bfloat16, lambda p: Bfloat16(p).values, np.float16, np.float32])
def test_rounded_laws_are_no_fault(short):
    simulation = Simulation({"test": "conditional", "effect": 0.02})
    assert not simulation.rejects({0: lambda n, rng: ((x, short(p)) for x, p in decode(rng))})


HALVES = np.full((3, 2), 0.5)


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (([0, 1, 0], 1.1 * HALVES), "sum to 1.1; they must sum to 1"),
        (([0, 1, 0], np.log(HALVES)), "include -0.693147; .* softmax of logits"),
        (([0, 1, 0], np.nan * HALVES), "include nan"),
        (([0, 1, 2], HALVES), "the draw 2 is no index into the 2 probabilities"),
        (([0, -1, 0], HALVES), "the draw -1 is no index"),
        (([0, 1], HALVES), r"have shape \(2,\), but their laws have shape \(3,\)"),
        (([[0], [1], [0]], HALVES), r"have shape \(3, 1\)"),
        (([[0], [1, 0]], HALVES), "unequal lengths"),
        (([0.5, np.nan], stats.norm()), "1 of 2 draws are NaN"),
        (([0.5, np.inf], stats.norm()), "at step 1, the draw inf is outside the support"),
        ((np.float32([0.5, np.inf]), stats.norm()), "the draw inf is outside the support"),
        (([1, 0.5], stats.poisson([1, 2])), "at step 1, the draw 0.5 is outside the support"),
        (([1, -1], stats.expon([0, 0])), "at step 1, the draw -1 is outside the support"),
        (([1, 1], stats.norm([0, 0, 0])), r"their laws have shape \(3,\)"),
        (([1, 1], stats.norm(0, [1, -1])), "gives NaN; check its parameters"),
        (([1, 1], {0: 0.5, 1: 0.5}), "give a row of probabilities for each draw"),
        (np.zeros(5), r"return \(draws, law\)"),
        ([], "the test gave 0 draws"),
        (itertools.repeat(([], [])), "10,000 batches in a row with no draws"),
        ([([0, 1, 0], HALVES), ([], HALVES)], r"at step 1 have shape \(0,\)"),
        (3, r"return \(draws, law\)"),
    ],
)
def test_what_is_no_batch_of_draws_and_laws_is_refused(returned, message):
    with pytest.raises(Problem, match=message):
        Conditional(0.0).judge(returned, Look(2, 0.05, Streams(0, ""), 0))


def test_single_draws_and_empty_batches_are_read():
    rng = np.random.default_rng(0)
    steps = (*((rng.choice(2, p=[0.2, 0.8]), [0.8, 0.2]) for _ in range(99)), ([], [0.8, 0.2]))
    result = check(steps, test="conditional")
    assert result.n == 99 and result.pvalue < 1e-9


def test_draws_and_laws_may_each_be_a_tuple():
    assert check(((1,) * 99, ((0.8, 0.2),) * 99), test="conditional").pvalue < 1e-9


def test_check_says_when_there_are_no_draws():
    with pytest.raises(ValueError, match="hold no draws"):
        check([], test="conditional")


def test_a_second_call_goes_on_with_the_generator_of_a_fixture(suite):
    result = suite.write("""
        ended = []
        def flips(rng):
            try:
                while True:
                    yield rng.integers(2, size=500), np.float16([0.5, 0.5])
            finally:
                ended.append(True)
        @familywise(test="conditional", effect=0.05)
        def test_own(rng):
            return flips(rng)
        def test_both_calls_have_ended_their_generator():
            assert len(ended) == 2
        @pytest.fixture
        def stream():
            return flips(np.random.default_rng(0))
        @familywise(test="conditional", effect=0.05)
        def test_shared(stream):
            return stream
    """).run()
    result.assert_outcomes(passed=3)


def test_floats_that_are_clamped_at_underflow_are_no_fault():
    rng = np.random.default_rng(0)
    shapes = rng.uniform(0.005, 0.05, 5000)
    draws = rng.gamma(shapes).astype("f").clip(np.finfo("f").tiny)
    assert check((draws, stats.gamma(shapes)), test="conditional").pvalue > 1e-3
    assert check((0 * draws, stats.gamma(shapes)), test="conditional").pvalue < 1e-9


def test_memory_is_that_of_a_batch():
    law = np.full((50, 10_000), 1e-4, "f")

    def stream(n, rng):
        return ((rng.integers(10_000, size=50), law.copy()) for _ in itertools.count())

    simulation = Simulation({"test": "conditional", "n": 2000}, alpha=1e-6)
    simulation.evidence(0, stream)
    tracemalloc.start()
    simulation.evidence(0, stream)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * law.nbytes
