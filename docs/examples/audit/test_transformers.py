"""Do the logits processors and the masking of transformers do what its documentation says?"""

import numpy as np
import pytest
import torch
import transformers
from scipy import stats
from tokenizers import Tokenizer, models

FAULT = pytest.mark.xfail(reason="see faults/")
# A next-token law with a long tail, from likeliest to least likely.
P = stats.zipfian(1.2, 200).pmf(np.arange(1, 201))
ENTROPY, ORDER = stats.entropy(P), np.random.default_rng(0).permutation(200)


def first_to_reach(mass, order):
    """Keep the shortest run of tokens, in that order, that has the mass."""
    return P * np.isin(range(200), order[: np.searchsorted(P[order].cumsum(), mass) + 1])


def case(warper, weights, *marks):
    claim = pytest.mark.familywise(dist=dict(enumerate(weights / weights.sum())))
    return pytest.param(warper, id=type(warper).__name__, marks=[claim, *marks])


CASES = [
    case(transformers.TemperatureLogitsWarper(0.7), P ** (1 / 0.7)),
    case(transformers.TopKLogitsWarper(3, min_tokens_to_keep=5), P * (np.arange(200) < 5)),
    case(transformers.TopPLogitsWarper(0.8), first_to_reach(0.8, np.arange(200))),
    case(transformers.MinPLogitsWarper(0.05), P * (0.05 * P[0] <= P)),
    case(transformers.EpsilonLogitsWarper(0.003), P * (P >= 0.003)),
    case(
        transformers.TypicalLogitsWarper(0.5),
        first_to_reach(0.5, abs(np.log(P) + ENTROPY).argsort()),
    ),
    case(
        transformers.EtaLogitsWarper(0.003),
        P * (min(0.003, np.sqrt(0.003 * np.exp(-ENTROPY))) <= P),
        FAULT,
    ),
]


@pytest.mark.parametrize("warper", CASES)
def test_warper(warper, n, seed):
    torch.manual_seed(seed)
    scores = warper(None, torch.tensor(np.log(P[ORDER]), dtype=torch.float32)[None])
    return ORDER[torch.multinomial(scores[0].softmax(0), n, replacement=True)]


VOCABULARY = {"[MASK]": 0, "[PAD]": 1} | {str(i): i for i in range(2, 1000)}


@pytest.mark.familywise(
    dist={"ignored": 0.7, "masked": 0.3 * 0.5003, "kept": 0.3 * 0.2003, "random": 0.3 * 0.2994},
    over={"tensors": ["pt", "np"], "seeded": [True, False]},
)
def test_masked_language_modeling(tensors, seeded, n, seed):
    transformers.set_seed(seed)
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer(models.WordLevel(VOCABULARY)),
        mask_token="[MASK]",
        pad_token="[PAD]",
    )
    batch = transformers.DataCollatorForLanguageModeling(
        tokenizer,
        mlm_probability=0.3,
        mask_replace_prob=0.5,
        random_replace_prob=0.3,
        return_tensors=tensors,
        seed=seed if seeded else None,
    )([[7] * n])
    ids, labels = np.ravel(batch["input_ids"].tolist()), np.ravel(batch["labels"].tolist())
    return np.select([labels == -100, ids == 0, ids == 7], ["ignored", "masked", "kept"], "random")
