"""A classifier of scikit-learn's handwritten digits, held against its baseline image by image.

    pytest docs/examples/test_digits.py                  # passes
    WEIGHT_BITS=6 pytest docs/examples/test_digits.py    # passes: some worse, as many better
    WEIGHT_BITS=3 pytest docs/examples/test_digits.py    # fails, and names the images

The baseline is in familywise-baselines.json, beside this file.
"""

import os

import numpy as np
import pytest


@pytest.mark.familywise(test="benchmark", at_least="baseline")
def test_digits():
    pytest.importorskip("sklearn")
    from sklearn.datasets import load_digits
    from sklearn.linear_model import RidgeClassifier

    images, digits = load_digits(return_X_y=True)
    model = RidgeClassifier(alpha=100).fit(images[::3], digits[::3])

    # The change under test: keep each weight in fewer bits.
    bits = int(os.environ.get("WEIGHT_BITS", "32"))
    step = np.abs(model.coef_).max() / (2 ** (bits - 1) - 1)
    model.coef_ = np.round(model.coef_ / step) * step

    held_out = [row for row in range(len(digits)) if row % 3]
    answers = model.predict(images[held_out])
    return {
        f"image {row} (digit {digits[row]})": answer == digits[row]
        for row, answer in zip(held_out, answers, strict=True)
    }
