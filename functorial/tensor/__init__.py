"""Functors into vector spaces, and into other categories of matrices."""

from functorial.core.interpreter import Semiring
from functorial.tensor.density import DensityFunctor
from functorial.tensor.functor import TensorFunctor
from functorial.tensor.networks import EncodingNetwork
from functorial.tensor.positive import Positive

__all__ = ["DensityFunctor", "EncodingNetwork", "Positive", "Semiring", "TensorFunctor"]
