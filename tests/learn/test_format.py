"""Models that were saved in format 1 must always load, and predict what they did then."""

import json
import operator
from pathlib import Path

import numpy as np
import pytest
import torch

from functorial import learn

FOLDER = Path(__file__).with_name("format-1")
CASES = json.loads((FOLDER / "predictions.json").read_text())
CUSTOM = {"Linear": torch.nn.Linear(3, 2), "mul": operator.mul, "total": lambda rows: rows.amax(1)}


@pytest.mark.parametrize("name", CASES)
def test_a_saved_model_still_predicts(name, monkeypatch):
    monkeypatch.chdir(FOLDER)  # an encoder is named by its folder
    method, texts, expected = CASES[name]
    model = learn.load(name, custom=CUSTOM)
    np.testing.assert_allclose(getattr(model, method)(texts), expected, atol=1e-4)
