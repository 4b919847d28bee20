import pytest

from functorial.core import execution, vectorised


@pytest.fixture(params=["compiled", "scattered", "einsum"], scope="module")
def executor(request):
    """Each way of running a step, in turn."""
    with pytest.MonkeyPatch.context() as patch:
        if request.param != "compiled":
            patch.setattr(execution, "BLAS_WINS", 0)
        if request.param == "einsum":
            patch.setattr(vectorised, "LARGE", 0)
        yield
