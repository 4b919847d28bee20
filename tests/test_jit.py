import pytest
from numba import njit
from numba.core.caching import CompileResultCacheImpl

from functorial.jit import kernel


def double(x):
    return 2 * x


def test_a_kernel_runs_where_numba_finds_no_folder(monkeypatch):
    monkeypatch.setattr(CompileResultCacheImpl, "_locator_classes", [])
    with pytest.raises(RuntimeError, match="no locator"):
        njit(double, cache=True)
    assert kernel(double)(21) == 42


def test_a_kernel_is_kept_on_disk():
    assert kernel(double).stats.cache_path
