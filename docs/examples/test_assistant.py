"""An LLM-style check, against a local stand-in that is right 97% of the time."""

import pytest

CAPITALS = {"France": "Paris", "Kenya": "Nairobi", "Peru": "Lima"}


def ask(question, rng):
    """Replace this with a call to your model."""
    country = question.removesuffix("?").split()[-1]
    return f"It is {CAPITALS[country]}." if rng.random() < 0.97 else "I am not sure."


def one_trial(rng):
    country = rng.choice(list(CAPITALS))
    answer = ask(f"What is the capital of {country}?", rng)
    assert CAPITALS[country] in answer


@pytest.mark.repeated(times=300, H0=0.85)
def test_is_good_enough_to_ship(rng):
    one_trial(rng)


@pytest.mark.familywise(test="rate", rate=0.95, effect=0.05)
def test_has_not_got_worse(rng):
    one_trial(rng)
