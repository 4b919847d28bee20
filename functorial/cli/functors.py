"""The functors that ``--functor`` names, sized for a task."""

from enum import StrEnum
from typing import TYPE_CHECKING

import functorial
from functorial.syntax import Grammar
from functorial.syntax.languages import ENGLISH

if TYPE_CHECKING:
    from functorial.core import Functor

Kind = StrEnum("Kind", ["tensor", "circuit", "phrase", "neural", "channel"])


def make_functor(kind: Kind, task: str, grammar: Grammar, classes: int) -> "Functor | None":
    """A functor of this kind, or None where that is the task's own."""
    from functorial.tensor import EncodingNetwork

    vectors = "english" if grammar.language in (None, ENGLISH) else None
    if kind == "phrase":
        return functorial.PhraseFunctor(vectors=vectors)
    if kind == "neural":
        return functorial.NeuralFunctor(vectors=vectors)
    types = sorted({"n", "s", "p"} | {leg.name for box in grammar.entries for leg in box.legs})
    size = min(max(2, classes), 8)  # of a sentence's value
    qubits = (size - 1).bit_length()
    if kind == "channel":
        return functorial.ChannelFunctor(qubits, vectors=vectors)
    if kind == "circuit":
        return functorial.CircuitFunctor(dict.fromkeys(types, qubits), vectors=vectors)
    if task in ("classify", "answer"):
        return functorial.TensorFunctor(dict.fromkeys(types, size) | {"n": max(4, size)})
    if task == "regress":
        network = EncodingNetwork(positive=True, vectors=vectors)
        return functorial.TensorFunctor(dict.fromkeys(types, 32), network)
    if task == "fill" and not grammar.entries:
        return functorial.TensorFunctor(dict.fromkeys(types, 128), EncodingNetwork(vectors=vectors))
    if task == "generate":
        return functorial.TensorFunctor(dict.fromkeys(types, 128))
    return None
