"""Missing-word training on a `ParsedCorpus`, whose batches are arrays from disk to loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, cross_entropy, linear

from functorial.core import Recipe, noise
from functorial.core.precision import half, halved
from functorial.core.table import MISSING
from functorial.errors import FunctorialError
from functorial.learn.task import Task
from functorial.learn.tasks.candidates import bands
from functorial.learn.training.parsed import ParsedCorpus
from functorial.neural import NeuralFiller, NeuralFunctor
from functorial.neural.meanings import NeuralMeanings
from functorial.process.trees import Trees
from functorial.syntax import HOLE, Box, Parse
from functorial.syntax.process import LEFT, NEXT, RIGHT, WIRE, Ints, join_box

RECIPE = Recipe(
    epochs=1,
    least_steps=0,
    batch_size=512,
    boxes_a_batch=10_000,
    rate=0.005,
    muon=True,
    anneal=True,
    linear=True,
    warm_up=30,
)
HIDDEN_WEIGHT = 3.0
"""Of a word that the parser did not see, against one whose parse gives some of it away."""
TEACHER_WEIGHT = 8.0  # of a text's distance from its teacher's meaning, for each of its words
BLANKS = 0.03  # the share of words that their neighbours see as holes, as in a text with several
BANDS = 1600  # of candidates, of which a step scores one each
TEXTS_AT_ONCE = 256  # when judging


def check_pretraining(task: Task, corpus: ParsedCorpus, answers: object) -> None:
    """Refuse what a parsed corpus cannot serve."""
    functor, kind = task.functor, task.grammar_.describe()["kind"]
    if not isinstance(functor, NeuralFunctor) or functor.meanings is not None:
        raise FunctorialError("a parsed corpus trains a NeuralFunctor, without meanings=")
    if answers is not None or task.validation_fraction is not None:
        raise FunctorialError("a parsed corpus has its own answers, and its own held-out texts")
    if kind != corpus.grammar["kind"]:
        raise FunctorialError(f"the corpus is parsed by {corpus.grammar['kind']}, not by {kind}")
    if (width := corpus.first.meanings.shape[1]) not in (0, functor.dim):
        raise FunctorialError(f"the teacher's meanings have size {width}, but dim={functor.dim}")


def vocabulary(corpus: ParsedCorpus, words: Sequence[str]) -> list[Parse]:
    """Diagrams of these words, and of every box that joins the corpus's words."""
    boxes = [join_box(name, side) for name in corpus.relations for side in (LEFT, RIGHT, NEXT)]
    return [Parse.of(box) for box in [*boxes, *(Box.word(word, WIRE) for word in words)]]


@dataclass
class TreeScorer:
    """The losses of trees, each word being a hole in turn."""

    functor: NeuralFunctor
    filler: NeuralFiller

    def __post_init__(self) -> None:
        self._columns = {word.lower(): column for column, word in enumerate(self.filler.words)}

    def training_loss(self, trees: Trees) -> Tensor:
        """The weighted sum over all words, and over the texts that have a teacher's meaning."""
        random = np.random.default_rng(noise.draw())
        blank = random.random(len(trees.words)) < BLANKS
        leaves = self.functor.embed(np.where(blank, HOLE, trees.words).tolist())
        with halved(leaves.device):
            meanings = self.functor.read_graph(trees.graph, half(leaves))
            holes, contexts, answers = self._contexts(trees, meanings, np.arange(len(leaves)))
            losses = self._sampled_losses(contexts, answers, random).to(leaves)
        weights = np.where(trees.hidden, HIDDEN_WEIGHT, 1)
        loss = losses @ losses.new_tensor(weights[holes] / weights.mean())
        if trees.meanings.size:
            taught = torch.as_tensor(trees.meanings).to(leaves)
            agreements = cosine_similarity(meanings.features.to(leaves), taught)
            weights = TEACHER_WEIGHT * trees.lengths * trees.meanings.any(axis=1)
            loss = loss + (1 - agreements) @ losses.new_tensor(weights)
        return loss

    @torch.no_grad()
    def mean_losses(self, trees: Trees, temperatures: Sequence[float]) -> Tensor:
        """The cross-entropy at each temperature, of the words that prediction's holes are like."""
        sums, count = torch.zeros(len(temperatures)), 0
        for first in range(0, len(trees), TEXTS_AT_ONCE):
            part = trees[first : first + TEXTS_AT_ONCE]
            meanings = self.functor.read_graph(part.graph, self.functor.embed(part.words.tolist()))
            _, contexts, answers = self._contexts(part, meanings, np.flatnonzero(part.hidden))
            scores = linear(contexts, *self.filler.candidates(self.functor, self.filler.words))
            targets = torch.as_tensor(answers, device=scores.device)
            losses = [cross_entropy(scores / t, targets, reduction="sum") for t in temperatures]
            sums += torch.stack(losses).cpu()
            count += len(answers)
        return sums / max(count, 1)

    def _contexts(
        self, trees: Trees, meanings: NeuralMeanings, holes: Ints
    ) -> tuple[Ints, Tensor, Ints]:
        """The holes whose words are candidates, their vectors, and those words' columns."""
        columns = map(self._columns.get, trees.words[holes], repeat(MISSING))
        answers: Ints = np.fromiter(columns, np.int64)
        holes, answers = holes[answers != MISSING], answers[answers != MISSING]
        return holes, self.filler.read_words(meanings, holes, trees.hidden[holes]), answers

    def _sampled_losses(
        self, contexts: Tensor, answers: Ints, random: np.random.Generator
    ) -> Tensor:
        """[holes]: the cross-entropy, with one random candidate standing for each band.

        The answer takes the place of its own band.
        """
        drawn, sizes = bands(len(self.filler.words), BANDS, random)
        vectors, biases = self.filler.vectors(drawn), self.filler.biases(drawn)[:, 0]
        scores = linear(contexts, vectors, biases + biases.new_tensor(np.log(sizes)))
        own = (contexts * self.filler.vectors(answers)).sum(dim=1, keepdim=True)
        columns = torch.as_tensor(
            sizes.cumsum().searchsorted(answers, "right"), device=scores.device
        )
        scores.scatter_(1, columns[:, None], (own + self.filler.biases(answers)).to(scores))
        return cross_entropy(scores, columns, reduction="none")
