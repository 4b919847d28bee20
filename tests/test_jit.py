import numpy as np
import pytest
from numba import njit
from numba.core.caching import CompileResultCacheImpl

from functorial import jit
from functorial.jit import exact_kernel, kernel


def double(x):
    return 2 * x


def test_a_kernel_runs_where_numba_finds_no_folder(monkeypatch):
    monkeypatch.setattr(CompileResultCacheImpl, "_locator_classes", [])
    with pytest.raises(RuntimeError, match="no locator"):
        njit(double, cache=True)
    assert kernel(double)(21) == 42


def test_a_kernel_is_kept_on_disk():
    assert kernel(double).stats.cache_path


@pytest.mark.parametrize(
    ("patience", "size", "compiled"), [(1, 3, False), (0, 3, True), (1, jit.LARGE_CALL + 1, True)]
)
def test_an_exact_kernel_is_compiled_for_a_large_job_alone(monkeypatch, patience, size, compiled):
    monkeypatch.setattr(jit._ExactKernel, "patience", patience)
    doubled = exact_kernel(double)
    assert doubled(np.ones(size)).tolist() == [2] * size
    assert bool(doubled.signatures) == compiled
