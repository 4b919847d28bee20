"""Models that were saved in format 1 must always load, and predict what they did then."""

import json
from pathlib import Path

import numpy as np
import pytest

from functorial import learn

FOLDER = Path(__file__).with_name("format-1")
CASES = json.loads((FOLDER / "predictions.json").read_text())


@pytest.mark.parametrize("name", CASES)
def test_a_saved_model_still_predicts(name):
    method, texts, expected = CASES[name]
    np.testing.assert_allclose(
        getattr(learn.load(FOLDER / name), method)(texts), expected, atol=1e-4
    )
