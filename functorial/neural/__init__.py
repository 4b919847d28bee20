"""The functor from processes to smooth maps, in which every box is a neural network."""

from functorial.neural.functor import NeuralFunctor
from functorial.neural.holes import NeuralFiller

__all__ = ["NeuralFiller", "NeuralFunctor"]
