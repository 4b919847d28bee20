"""Phrase compression, and the Transformer that reads the phrases."""

from functorial.phrase.encoder import Encoder
from functorial.phrase.functor import PhraseFunctor
from functorial.phrase.transformer import Transformer

__all__ = ["Encoder", "PhraseFunctor", "Transformer"]
