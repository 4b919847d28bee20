"""A device that computes on the CPU but keeps a GPU's rules, for machines that have none.

Its tensors do not mix with the CPU's, except as scalars and indices, and numpy cannot read them.
Like Apple's, it has no double precision.
It changes torch for good, so it runs as a script: ``python mock_gpu.py PYTEST_ARGUMENTS``.
"""

import os
import sys

import pytest
import torch
from torch.utils import backend_registration
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only

aten = torch.ops.aten
INDEXING = aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_
DOUBLE = torch.float64, torch.complex128


class Remote(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, inner):
        shape = {} if inner.is_sparse else {"strides": inner.stride()}
        self = cls._make_wrapper_subclass(
            cls, inner.shape, dtype=inner.dtype, layout=inner.layout, device="mock:0", **shape
        )
        self.inner = inner
        torch._C._set_conj(self, inner.is_conj())
        torch._C._set_neg(self, inner.is_neg())
        return self

    @classmethod
    def __torch_dispatch__(cls, op, types, args, kwargs=None):
        return run(op, args, kwargs or {})

    def tolist(self):
        return self.cpu().tolist()

    def __repr__(self):
        return f"Remote({self.inner!r})"


class Mode(TorchDispatchMode):
    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        return run(op, args, kwargs or {})


def run(op, args, kwargs):
    tensors = [x for x in tree_leaves((args, kwargs)) if torch.is_tensor(x)]
    remote, device = any(isinstance(x, Remote) for x in tensors), kwargs.get("device")
    if not remote and (device is None or device.type != "mock"):
        return op(*args, **kwargs)
    if op.overloadpacket in INDEXING:
        tensors = [x for x in (args[0], *args[2:]) if torch.is_tensor(x)]
    local = any(x.dim() and not isinstance(x, Remote) for x in tensors)
    if remote and local and op is not aten.copy_.default:
        raise RuntimeError(f"{op} mixes devices")
    inner_args, inner_kwargs = tree_map_only(Remote, lambda x: x.inner, (args, kwargs))
    if device is not None:
        inner_kwargs["device"] = torch.device("cpu")
    result = op(*inner_args, **inner_kwargs)
    stays = op._schema.is_mutable or device is None or device.type != "cpu"
    if stays and any(getattr(x, "dtype", None) in DOUBLE for x in tree_leaves(result)):
        raise TypeError(f"{op} gives double precision, which Apple's GPUs lack")
    if op._schema.is_mutable:
        return args[0]
    if device is not None and device.type == "cpu":
        return result
    return return_and_correct_aliasing(
        op, args, kwargs, tree_map_only(torch.Tensor, Remote, result)
    )


@torch.library.impl("aten::_thnn_fused_lstm_cell", "CPU")
def lstm_cell(of_input, of_hidden, cell, input_bias=None, hidden_bias=None):
    """Torch runs an LSTM by this and the next on any other device, and has neither for a CPU."""
    keep, forget, new, show = (of_input + of_hidden + input_bias + hidden_bias).chunk(4, dim=1)
    keep, forget, new, show = keep.sigmoid(), forget.sigmoid(), new.tanh(), show.sigmoid()
    after = forget * cell + keep * new
    return show * after.tanh(), after, torch.cat([keep, forget, new, show], dim=1)


@torch.library.impl("aten::_thnn_fused_lstm_cell_backward_impl", "CPU")
def lstm_cell_backward(d_hidden, d_after, cell, after, gates, has_bias):
    keep, forget, new, show = gates.chunk(4, dim=1)
    d_hidden, d_after = (0 if grad is None else grad for grad in (d_hidden, d_after))
    d_after = d_after + d_hidden * show * (1 - after.tanh() ** 2)
    slopes = [keep * (1 - keep), forget * (1 - forget), 1 - new**2, show * (1 - show)]
    grads = [d_after * new, d_after * cell, d_after * keep, d_hidden * after.tanh()]
    d_gates = torch.cat(grads, dim=1) * torch.cat(slopes, dim=1)
    return d_gates, d_after * forget, d_gates.sum(dim=0)


if __name__ == "__main__":
    backend_registration._setup_privateuseone_for_python_backend("mock")
    torch._C._set_only_lift_cpu_tensors(True)
    torch.autograd.set_multithreading_enabled(False)
    os.environ["TEST_DEVICE"] = "mock"
    with Mode():
        sys.exit(pytest.main(sys.argv[1:]))
