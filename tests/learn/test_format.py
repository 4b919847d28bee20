"""Models that were saved in any format must always load, and predict what they did then."""

import json
import operator
from pathlib import Path

import numpy as np
import pytest
import torch

from functorial import learn

CASES = {
    f"{path.parent.name}/{name}": case
    for path in sorted(Path(__file__).parent.glob("format-*/predictions.json"))
    for name, case in json.loads(path.read_text()).items()
}
CUSTOM = {"Linear": torch.nn.Linear(3, 2), "mul": operator.mul, "total": lambda rows: rows.amax(1)}


@pytest.mark.parametrize("name", CASES)
def test_a_saved_model_still_predicts(name, monkeypatch):
    path = Path(__file__).parent / name
    monkeypatch.chdir(path.parent)  # an encoder is named by its folder
    method, texts, expected = CASES[name]
    predicted = getattr(learn.load(path, custom=CUSTOM), method)(texts)
    if predicted.dtype.kind == "f":
        np.testing.assert_allclose(predicted, expected, atol=1e-4)
    else:
        assert predicted.tolist() == expected
