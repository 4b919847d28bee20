import onnxruntime
import pytest

from functorial import FunctorialError
from functorial.english import English

HAS_CUDA = "CUDAExecutionProvider" in onnxruntime.get_available_providers()


@pytest.mark.skipif(not HAS_CUDA, reason="needs a GPU and onnxruntime-gpu")
def test_a_gpu_gives_the_same_parse():
    text = "The cat sat on the mat."
    assert English(device="cuda").parse(text) == English().parse(text)


@pytest.mark.skipif(HAS_CUDA, reason="onnxruntime-gpu is installed")
def test_a_missing_runtime_is_named():
    with pytest.raises(FunctorialError, match="install onnxruntime-gpu"):
        English(device="cuda").parse("Cats purr.")
