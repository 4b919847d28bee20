"""The functor from processes to smooth maps, in which every box is a neural network."""

from functorial.neural.functor import NeuralFunctor

__all__ = ["NeuralFunctor"]
