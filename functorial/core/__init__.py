"""The functor base class, and the engine that evaluates batches of diagrams.

A diagram is lowered to a `network`, which the `planner` turns into a `plan` of pairwise
contractions. The plans of a batch make one `program`, which `execution` runs.
"""

from functorial.core.arrows import Arrows
from functorial.core.contraction import NetworkFunctor
from functorial.core.embedding import Embedding
from functorial.core.functor import Functor
from functorial.core.hints import Hints, Recipe
from functorial.core.holes import Fills
from functorial.core.meanings import Meanings, Tokens
from functorial.core.network import Network
from functorial.core.plan import Plan

__all__ = [
    "Arrows",
    "Embedding",
    "Fills",
    "Functor",
    "Hints",
    "Meanings",
    "Network",
    "NetworkFunctor",
    "Plan",
    "Recipe",
    "Tokens",
]
