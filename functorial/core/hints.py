"""What a functor tells the training loop about itself, so that the loop knows none by name."""

from contextvars import ContextVar
from dataclasses import dataclass

FITTING = ContextVar("fitting", default=False)
"""Whether this thread is within an estimator's `fit`, which one unreadable row should not end."""


@dataclass(frozen=True)
class Recipe:
    """How to train, wherever an estimator's own settings leave the choice open."""

    epochs: int = 20
    least_steps: int = 300
    """Small data get as many more epochs as it takes to reach this."""
    batch_size: int = 64
    boxes_a_batch: int = 2048
    """Long texts come in smaller batches, so that the steps follow the words."""
    rate: float | None = None
    """One learning rate for all weights. By default each module has its ``learning_rate``."""
    least_rate: float | None = None
    """The least learning rate of the words' weights."""
    muon: bool = False
    """Whether the matrices of networks move by Muon, which gets further on a large corpus."""
    prior: float = 0.0
    """The penalty on squared weights, which is divided by the number of targets."""
    noise: float = 0.0
    """The size of the Gaussian noise on the rows of each `Table`."""
    dropout: float = 0.0
    """The chance of dropping an entry of each `Embedding`."""
    first_stage: int = 0
    """For how many epochs each `Table` that is ``late`` is held still."""
    anneal: bool = False
    """Whether to run every epoch, where stopping early would leave the weights noisy."""
    linear: bool = False
    """Whether the rate falls with every step, to zero at the end, and not by epochs."""
    warm_up: int = 0
    """The number of steps over which a ``linear`` rate first rises."""


TOY = Recipe(least_rate=0.02)
"""A corpus of a few lines is to be fitted exactly, which takes long steps."""


@dataclass(frozen=True, kw_only=True)
class Hints:
    """A functor's recipes, and the facts about it that tasks act on.

    >>> Hints(texts=Recipe(rate=0.01)).texts.epochs
    20
    """

    texts: Recipe = Recipe()
    """For a target for each text, as in classification."""
    few_texts: Recipe = TOY
    pairs: Recipe | None = None
    """For rows of several texts, if those need another recipe than ``texts``."""
    holes: Recipe = Recipe()
    """For missing words."""
    few_holes: Recipe = TOY
    gradients: bool = True
    """Whether its values can be differentiated. Otherwise SPSA trains it."""
    sequences: bool = False
    """Whether its values are sequences, which a Transformer reads in batches of like length."""
    phrasing: str = "b2t"
    """The rule that cuts a text into the phrases of an explanation."""
    probe: bool = False
    """Whether it is a network on pretrained vectors, which a linear probe of them may join."""
    wires: bool = False
    """Whether its meanings of stories have `Wires`, so that an answer can point at one."""
    typed_holes: bool = True
    """Whether a hole's candidates are the words seen at its type, and not all words."""
    masks_holes: bool = False
    """Whether it reads a text anew for each hole, where others find all contexts in one pass."""
    sampled_candidates: int = 3072
    """The most candidates of a type that a training step scores, beside its answers."""
