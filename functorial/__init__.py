"""Language models as monoidal functors from grammar to a category of meanings.

>>> from functorial import Grammar, TensorFunctor
>>> tiny = Grammar({"cats": "n", "fish": "n", "eat": "n.r s n.l"})
>>> F = TensorFunctor({"n": 2, "s": 1}, {"cats": [1, 0], "fish": [0, 1], "eat": [0, 1, 0, 0]})
>>> F(tiny.parse("cats eat fish")), F(tiny.parse("fish eat cats"))
(tensor([1.]), tensor([0.]))
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from functorial.errors import FunctorialError
from functorial.loading import loading
from functorial.syntax import Grammar, Parse

if TYPE_CHECKING:
    from functorial import learn
    from functorial.neural import NeuralFunctor
    from functorial.phrase import PhraseFunctor, Transformer
    from functorial.quantum import ChannelFunctor, CircuitFunctor
    from functorial.tensor import TensorFunctor

__all__ = [
    "ChannelFunctor",
    "CircuitFunctor",
    "FunctorialError",
    "Grammar",
    "NeuralFunctor",
    "Parse",
    "PhraseFunctor",
    "TensorFunctor",
    "Transformer",
    "learn",
]

# These need torch, which takes seconds to import, so each loads when first asked for.
_HOMES = {
    "NeuralFunctor": "neural",
    "PhraseFunctor": "phrase",
    "Transformer": "phrase",
    "ChannelFunctor": "quantum",
    "CircuitFunctor": "quantum",
    "TensorFunctor": "tensor",
    "learn": "learn",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'functorial' has no attribute {name!r}")
    with loading():
        home = import_module(f"functorial.{_HOMES[name]}")
    globals()[name] = home if name == "learn" else getattr(home, name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
