"""Token samplers, on the real next-token laws of distilgpt2.

It needs PyTorch and transformers, and downloads the model. Name some of its parts to run only
those, as in `python -m tests.benchmark.tokens faults speed`.
"""

import copy
import resource
import sys
from functools import cache, partial

import numpy as np
from scipy import special

from pytest_familywise import check
from pytest_familywise.errors import Problem
from tests.benchmark.timing import seconds
from tests.kinds.test_conditional import PROCESSES
from tests.simulation import Simulation

MODEL = "distilbert/distilgpt2"
PROMPTS = [
    "The meaning of life is",
    "Once upon a time there",
    "In a statement on Monday",
    "I think that we should",
]
LEVEL, VOCABULARY, BATCH = 1e-6, 50_257, 50


@cache
def load():
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    torch.set_grad_enabled(False)
    prompts = AutoTokenizer.from_pretrained(MODEL)(PROMPTS, return_tensors="pt").input_ids
    return torch, AutoModelForCausalLM.from_pretrained(MODEL), prompts


def generate(prompts, steps, **options):
    """Return sampled continuations, and the model's raw logits for each of their tokens."""
    torch, model, _ = load()
    output = model.generate(
        prompts,
        attention_mask=torch.ones_like(prompts),
        do_sample=True,
        max_new_tokens=steps,
        eos_token_id=None,
        pad_token_id=0,
        output_logits=True,
        return_dict_in_generate=True,
        **options,
    )
    return output.sequences[:, prompts.shape[1] :], torch.stack(output.logits, 1)


@cache
def pool():
    """The logits at 500 places in sampled text. Every simulated sampler reuses them."""
    torch, _, prompts = load()
    torch.manual_seed(0)
    return generate(prompts.repeat(5, 1), 25, top_k=0)[1].reshape(-1, VOCABULARY).numpy()


def top_k(logits, k):
    last = np.partition(logits, -k, axis=-1)[..., [-k]]
    return special.softmax(np.where(logits >= last, logits, -np.inf), axis=-1)


def top_p(logits, p, keeps_crossing=True):
    law = special.softmax(logits, axis=-1)
    falling = -np.sort(-law, axis=-1)
    last = np.maximum((falling.cumsum(-1) < p).sum(-1, keepdims=True) - (not keeps_crossing), 0)
    kept = np.where(law >= np.take_along_axis(falling, last, -1), law, 0)
    return kept / kept.sum(-1, keepdims=True)


def batches(stated, true, n, rng):
    """Return n draws from the true laws, in batches, each beside its stated law."""
    sums = (row.cumsum(dtype=float) for row in true)
    draws = np.transpose([s.searchsorted(s[-1] * rng.random(n // len(true))) for s in sums])
    starts = range(0, len(true), BATCH)
    return [(row[at : at + BATCH], stated[at : at + BATCH]) for row in draws for at in starts]


def faults():
    logits, rng = pool(), np.random.default_rng(0)
    softmax = partial(special.softmax, axis=-1)
    plain, nucleus = softmax(logits), top_p(logits, 0.9)
    print("| sampler | draws | runs of 10 with p <= 1e-6 |\n|---|---|---|")
    for name, stated, true, n in (
        ("temperature 0.9 for 1", plain, softmax(logits / 0.9), 3000),
        ("a hidden top-k of 50", plain, top_k(logits, 50), 1000),
        ("top-p drops the token that crosses 0.9", nucleus, top_p(logits, 0.9, False), 30_000),
        ("top-k 49 for 50", top_k(logits, 50), top_k(logits, 49), 30_000),
        ("correct top-p", nucleus, nucleus, 3000),
    ):
        results = [check(batches(stated, true, n, rng), test="conditional") for _ in range(10)]
        caught = sum(result.pvalue <= LEVEL for result in results)
        print(f"| {name} | {n:,} | {caught} |", flush=True)
        if caught:
            print(results[0].result.explain()["headline"], file=sys.stderr)


def transformers():
    torch, model, prompts = load()
    torch.manual_seed(0)
    print("\n| sampler of transformers | draws | p | p against temperature 1 |\n|---|---|---|---|")

    def report(name, runs):
        def pvalue(temperature):
            steps = [(x, top_k(logits.numpy() / temperature, 50)) for x, logits in runs]
            return check(steps, test="conditional").pvalue

        count = sum(tokens.numel() for tokens, _ in runs)
        print(f"| {name} | {count:,} | {pvalue(0.7):.2g} | {pvalue(1):.2g} |", flush=True)

    options = {"temperature": 0.7, "top_k": 50}
    report("`generate`", [generate(prompts.repeat(10, 1), 25, **options) for _ in range(3)])
    draft = copy.deepcopy(model)
    draft.transformer.h, draft.config.n_layer = draft.transformer.h[:4], 4
    runs = []
    for prompt in prompts.repeat(5, 1)[:, None]:
        tokens, _ = generate(prompt, 50, assistant_model=draft, **options)
        # The law is the large model's own, from one pass over the finished text.
        logits = model(torch.cat([prompt, tokens], 1)).logits[:, prompt.shape[1] - 1 : -1]
        runs.append((tokens, logits))
    report("assisted generation", runs)


def verdicts(dist, sampler, runs=13, **marker):
    simulation, failed = Simulation({"dist": dist, **marker}), 0
    for _ in range(runs):
        try:
            failed += simulation.rejects({0: sampler})
        except Problem as problem:
            return str(problem)
    return f"{failed} of {runs}"


def one_law():
    from transformers import TemperatureLogitsWarper, TopPLogitsWarper

    torch, logits = load()[0], pool()[0]
    categorical = torch.distributions.Categorical

    def sampler(law):
        law = np.asarray(law, float)
        return lambda n, rng: rng.choice(law.size, n, p=law / law.sum())

    def one_impossible(n, rng):
        return np.append(sampler(fifty)(n - 1, rng), logits.argmin())

    def report(name, law, draw, given=None, **marker):
        forms = dict(enumerate(law.tolist())), law, given or categorical(torch.tensor(law))
        print(f"| {name} |", *(f"{verdicts(f, draw, **marker)} |" for f in forms), flush=True)

    print("\n| runs that fail | a dict | a vector | a `Categorical` |\n|---|---|---|---|")
    plain, fifty = special.softmax(logits), top_k(logits, 50)
    report("top-k 49 for 50", fifty, sampler(top_k(logits, 49)))
    report(
        "logits rounded to bfloat16",
        plain,
        sampler(torch.tensor(logits).bfloat16().double().softmax(-1)),
    )
    report("one draw of probability 0", fifty, one_impossible)
    report("ids from 49,152 up are never drawn", plain, sampler(plain[:49_152]))
    print(f"Those ids hold {plain[49_152:].sum():.2g}", file=sys.stderr)
    report("correct", plain, sampler(plain))
    torch.manual_seed(0)
    short = categorical(logits=torch.randn(50).bfloat16())
    report(
        "correct, in bfloat16",
        short.probs.float().numpy(),
        lambda n, rng: short.sample((n,)),
        short,
    )
    cached = categorical(torch.tensor(fifty))
    cached.entropy()
    report("correct, after `.entropy()`", fifty, sampler(fifty), cached)
    warped = TemperatureLogitsWarper(0.7205)(None, torch.tensor(logits)[None])
    theirs = TopPLogitsWarper(0.811707)(None, warped)[0].softmax(-1).numpy()
    # Rounding decides whether the last token is in. This reference leaves it out.
    last = theirs[theirs > 0].min()
    reference = np.where(theirs > last, theirs, 0) / (1 - last)
    tolerant = {"test": "ks", "tolerance": 2 * float(last), "effect": 2 * float(last) + 0.01}
    report(
        f"correct top-p, with one more token of {last:.2g}", reference, sampler(theirs), **tolerant
    )


def level(runs=1000):
    print("\n| correct process, 200 draws | p <= 0.1 | p <= 0.01 | p <= 0.001 |\n|---|---|---|---|")
    for process in PROCESSES:
        rng = np.random.default_rng(0)
        pvalues = np.array([check(process(rng), test="conditional").pvalue for _ in range(runs)])
        shares = (f"{np.mean(pvalues <= bar):.3f} |" for bar in (0.1, 0.01, 0.001))
        print(f"| {process.__name__} |", *shares, flush=True)


def stream(n=100_000):
    """Judge fresh batches of laws, as a decoder gives them, and print the process's peak memory."""
    rng = np.random.default_rng(0)
    laws = special.softmax(3 * rng.standard_normal((BATCH, VOCABULARY), "f"), axis=-1)
    steps = ((x, law.copy()) for x, law in batches(laws, laws, n, rng))
    assert (
        Simulation({"test": "conditional", "n": n}).evidence(0, lambda n, rng: steps).pvalue > LEVEL
    )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"| peak memory of a process that streams {n:,} draws | {peak:.0f} MB | 1 GB |")


def speed():
    torch, logits, n = load()[0], pool(), 10_000
    # Laws with zeros are the slower case.
    laws = top_k(logits, 50)
    steps = batches(laws, laws, n, np.random.default_rng(0))

    def softmaxes(softmax, rows):
        for at in range(0, n, BATCH):
            softmax(rows[at % len(rows) :][:BATCH], -1)

    ours, *peers = seconds(
        partial(check, steps, test="conditional"),
        partial(softmaxes, torch.softmax, torch.from_numpy(logits)),
        partial(softmaxes, special.softmax, logits),
    )
    print("\n| case | measured | target |\n|---|---|---|")
    for name, peer in zip(("PyTorch", "SciPy"), peers, strict=True):
        print(f"| CPU time, against {name}'s softmax of the same rows | {ours / peer:.1f}x | 3x |")
    print(f"| CPU time for each draw | {1e6 * ours / n:.0f} microseconds | |", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("stream", "level", "faults", "one_law", "speed", "transformers"):
        globals()[part]()
