"""Functors into vector spaces."""

from functorial.tensor.functor import TensorFunctor

__all__ = ["TensorFunctor"]
