import numpy as np
import pytest
import torch

from functorial.core import spans
from functorial.core.table import MISSING, Table


@pytest.mark.parametrize("large", [0, 1 << 24])
def test_compiled_spans_are_slices(large, monkeypatch):
    monkeypatch.setattr(spans, "MANY", 0)
    monkeypatch.setattr(spans, "LARGE_BLOCK", large)
    table = Table(3)
    table.append(torch.arange(30.0).view(10, 3))
    (block,) = table.parameters()
    found = table.spans(np.array([4, MISSING, 5, 0, 9]), np.array([3, 2, 5, 0, 1]))
    expected = torch.cat([block[4:7], torch.zeros(2, 3), block[5:], block[9:]])
    assert torch.equal(found, expected)
    weights = torch.arange(33.0).view(3, 11).T
    assert torch.equal(*(torch.autograd.grad(own, block, weights)[0] for own in (found, expected)))
