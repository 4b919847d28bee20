"""Functors into quantum circuits and channels."""

from functorial.quantum.attention import QuantumSelfAttention
from functorial.quantum.channel import ChannelFunctor
from functorial.quantum.functor import CircuitFunctor
from functorial.quantum.hardware import Hardware
from functorial.quantum.noise import Noise

__all__ = ["ChannelFunctor", "CircuitFunctor", "Hardware", "Noise", "QuantumSelfAttention"]
