"""Choosing a head, by what a functor's meanings have."""

from copy import deepcopy
from typing import Literal

from torch import nn

from functorial.core import Functor, Meanings
from functorial.errors import FunctorialError, brief
from functorial.learn.examples import Row
from functorial.learn.heads.observable import Observable
from functorial.learn.heads.pairs import Comparison, Overlap
from functorial.learn.heads.single import Born, Custom, Linear, LogLinear, Value
from functorial.phrase import Transformer
from functorial.phrase.reading import Reader

Backend = nn.Module | Literal["overlap"] | None
Outputs = Literal["classes", "labels", "numbers"]
"""Scores of which one wins, scores that each stand alone, or the targets themselves."""


def choose_head(
    functor: Functor, backend: Backend, row: Row, size: int, kind: Outputs
) -> nn.Module:
    """The head from rows like this one to ``size`` outputs, given an estimator's ``backend``."""
    texts = [functor.read([parse]) for parse in row]
    if not isinstance(texts[0], Meanings):
        name = type(functor).__name__
        raise FunctorialError(f"{name}.read must return Meanings(features), not {brief(texts[0])}")
    if isinstance(backend, Born | Linear | Observable | Value | Custom | Comparison | Overlap):
        return _checked(deepcopy(backend), functor, texts, size)  # a fitted model's, to go on with
    if isinstance(backend, str):
        if len(row) == 1:
            raise FunctorialError("backend='overlap' compares texts, so a row needs two or more")
        return Overlap(len(row), size)
    if isinstance(backend, Transformer | Reader) or (backend is None and functor.hints.sequences):
        return _with_transformer(backend, texts, size, kind)
    if backend is not None:
        return _checked(Custom(deepcopy(backend)), functor, texts, size)
    meanings = texts[0]
    features = meanings.features.shape[1]
    if len(row) > 1:
        return Comparison(features, len(row), size, _token_size(meanings))
    if meanings.chances is not None:
        return Observable(features, size)
    if kind != "numbers" and meanings.log_weights is not None:
        too_many = kind == "labels" or size > features > 2  # for each to have an outcome
        return LogLinear(features, size) if too_many else Born(features, size)
    if kind == "numbers" and meanings.values is not None:
        return Value(meanings.values.shape[1], size)
    return Linear(features, size)


def _with_transformer(
    backend: nn.Module | None, texts: list[Meanings], size: int, kind: Outputs
) -> nn.Module:
    width = _token_size(texts[0])
    if not width:
        raise FunctorialError("a Transformer reads tokens' vectors, and this functor gives none")
    if len(texts) == 1:
        return Reader.using(backend, width, size, mean=kind == "numbers")
    return Comparison(width, len(texts), size, width, Reader.using(backend, width, width, True))


def _token_size(meanings: Meanings) -> int:
    return 0 if meanings.tokens is None else meanings.tokens.vectors.shape[1]


def _checked(head: nn.Module, functor: Functor, texts: list[Meanings], size: int) -> nn.Module:
    try:
        shape = head.to(functor.device, functor.dtype).eval()(*texts).shape
    except (RuntimeError, TypeError, AttributeError) as error:
        raise FunctorialError(
            f"the backend {brief(head)} cannot read {len(texts)} text(s) of "
            f"{texts[0].features.shape[1]} features: {error}"
        ) from error
    if shape != (1, size):
        raise FunctorialError(f"the backend gives {shape[1:].numel()} outputs, not {size}")
    return head
