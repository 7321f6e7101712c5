"""Which changes to a real model fail `test="benchmark"` on the log loss of each item.

Run it with `python -m tests.benchmark.quantized`. It downloads DistilBERT. The 500 short reviews
come from the phrases below, which are model-written and model-labelled.
"""

import copy
import itertools

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from pytest_familywise.stats.benchmarks import signed_rank_pvalue
from tests.benchmark.fixed_sets import losses_caught

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
SUBJECTS = ["the film", "her new novel", "the soup", "this album", "our hotel room"]
OPENINGS = ["", "honestly, ", "in the end ", "my brother says ", "despite the price, "]
# The bad verdicts, and then the good ones.
VERDICTS = [
    *("was dreadful", "left me cold", "is not worth it", "could have been better", "is a mess"),
    *("was fine at first, then dull", "tries too hard", "is hardly a treat", "is forgettable"),
    *("will not be missed", "was wonderful", "won me over", "is not bad at all", "is a gem"),
    *("could not have been better", "was odd at first, then lovely", "does the job"),
    *("is hard to fault", "stays with you", "deserves another go"),
]


def log_losses(model, tokenizer, batch=50):
    reviews = itertools.product(OPENINGS, SUBJECTS, enumerate(VERDICTS))
    rows = [(f"{a}{b} {verdict}.", int(at >= 10)) for a, b, (at, verdict) in reviews]
    losses = []
    for start in range(0, len(rows), batch):
        texts, labels = zip(*rows[start : start + batch], strict=True)
        logits = model(**tokenizer(list(texts), padding=True, return_tensors="pt")).logits
        losses += (-logits.float().log_softmax(1)[range(len(labels)), labels]).tolist()
    return np.array(losses)


def with_bits(model, bits):
    """Round each row of each linear layer's weights to so many bits."""
    model = copy.deepcopy(model)
    for layer in model.modules():
        if isinstance(layer, torch.nn.Linear):
            step = layer.weight.abs().amax(1, keepdim=True) / (2 ** (bits - 1) - 1)
            layer.weight.copy_((layer.weight / step).round() * step)
    return model


def report(old, changes):
    """The model is sure and wrong on some reviews. Coarse weights lessen those huge losses."""
    for subset, kept in {"that it gets right": old < np.log(2), "in all": old >= 0}.items():
        before = old[kept]
        print(f"{before.size} reviews {subset}, mean log loss {before.mean():.4f}, level 1e-6")
        for name, new in changes.items():
            after = new[kept]
            print(
                f"  {name}: mean {after.mean():.4f}, {np.sum(after > before)} worse, guard's p "
                f"{signed_rank_pvalue(-before, -after, 0.01):.2g}; fails with no bounds and with "
                f"(0, 20): {losses_caught(before, after)}, {losses_caught(before, after, (0, 20))}"
            )


@torch.no_grad()
def main():
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForSequenceClassification.from_pretrained(MODEL).eval()
    changes = {
        "batches of 20 for 50": log_losses(model, tokenizer, batch=20),
        "bfloat16": log_losses(copy.deepcopy(model).bfloat16(), tokenizer),
        **{f"{bits}-bit": log_losses(with_bits(model, bits), tokenizer) for bits in (8, 4, 3)},
    }
    report(log_losses(model, tokenizer), changes)


if __name__ == "__main__":
    main()
