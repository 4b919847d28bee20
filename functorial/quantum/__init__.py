"""Functors into quantum circuits."""

from functorial.quantum.attention import QuantumSelfAttention
from functorial.quantum.functor import CircuitFunctor
from functorial.quantum.hardware import Hardware

__all__ = ["CircuitFunctor", "Hardware", "QuantumSelfAttention"]
