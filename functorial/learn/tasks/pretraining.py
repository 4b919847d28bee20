"""Missing-word training on a `ParsedCorpus`, whose batches are arrays from disk to loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cosine_similarity, cross_entropy, linear

from functorial.core import Recipe, noise
from functorial.core.holes import ANY_TYPE
from functorial.errors import FunctorialError
from functorial.learn.task import Task
from functorial.learn.tasks.candidates import Choice
from functorial.learn.training.parsed import ParsedCorpus
from functorial.neural import NeuralFiller, NeuralFunctor
from functorial.neural.meanings import NeuralMeanings
from functorial.process.trees import Trees
from functorial.syntax import HOLE, Box, Parse
from functorial.syntax.process import LEFT, NEXT, RIGHT, WIRE, Ints, join_box

RECIPE = Recipe(
    epochs=1, least_steps=0, batch_size=256, rate=0.002, anneal=True, linear=True, warm_up=100
)
HIDDEN_WEIGHT = 3.0
"""Of a word that the parser did not see, against one whose parse gives some of it away."""
TEACHER_WEIGHT = 2.0  # of a text's distance from its teacher's meaning, for each of its words
BLANKS = 0.03  # the share of words that their neighbours see as holes, as in a text with several
SAMPLED = 512  # the common candidates that a step scores on a CPU, beside as many rare ones
NO_ANSWER = -100  # what `cross_entropy` ignores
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
        self._choice = Choice([Box(word, ANY_TYPE) for word in self.filler.words])

    def training_loss(self, trees: Trees) -> Tensor:
        """The weighted sum over all words, and over the texts that have a teacher's meaning."""
        blank = np.random.default_rng(noise.draw()).random(len(trees.words)) < BLANKS
        meanings = self._read(trees, np.where(blank, HOLE, trees.words))
        scores, answers = self._scores(trees, meanings, np.arange(len(trees.words)))
        weights = np.where(trees.hidden, HIDDEN_WEIGHT, 1)
        losses = cross_entropy(scores, answers, reduction="none").to(self.functor.dtype)
        loss = losses @ losses.new_tensor(weights / weights.mean())
        if trees.meanings.size:
            taught = torch.as_tensor(trees.meanings).to(losses)
            distances = 1 - cosine_similarity(meanings.features, taught)
            loss = loss + TEACHER_WEIGHT * distances @ losses.new_tensor(trees.lengths)
        return loss

    @torch.no_grad()
    def mean_losses(self, trees: Trees, temperatures: Sequence[float]) -> Tensor:
        """The cross-entropy at each temperature, of the words that prediction's holes are like."""
        sums, count = torch.zeros(len(temperatures)), 0
        for first in range(0, len(trees), TEXTS_AT_ONCE):
            part = trees[first : first + TEXTS_AT_ONCE]
            meanings = self._read(part, part.words)
            scores, answers = self._scores(part, meanings, np.flatnonzero(part.hidden))
            losses = [
                cross_entropy(scores.float() / t, answers, reduction="sum") for t in temperatures
            ]
            sums += torch.stack(losses).cpu()
            count += int((answers != NO_ANSWER).sum())
        return sums / max(count, 1)

    def _read(self, trees: Trees, words: NDArray[np.object_]) -> NeuralMeanings:
        return self.functor.read_graph(trees.graph, self.functor.embed(words.tolist()))

    def _scores(self, trees: Trees, meanings: NeuralMeanings, holes: Ints) -> tuple[Tensor, Tensor]:
        """[holes, candidates], and the column of each hole's word if it has one."""
        contexts = self.filler.read_words(meanings, holes, trees.hidden[holes])
        columns = map(self._columns.get, trees.words[holes], repeat(NO_ANSWER))
        answers: Ints = np.fromiter(columns, np.int64)
        if self.filler.training and contexts.is_cpu:
            scores, answers = self._sampled_scores(contexts, answers)
        else:
            # These scores are most of the memory and of the work, which a GPU halves.
            with torch.autocast("cuda", torch.bfloat16, enabled=contexts.is_cuda):
                scores = linear(contexts, *self.filler.candidates(self.functor, self.filler.words))
        return scores, torch.as_tensor(answers, device=scores.device)

    def _sampled_scores(self, contexts: Tensor, answers: Ints) -> tuple[Tensor, Ints]:
        """The same for a sample of the candidates, and the answers' columns in it."""
        rows, columns = np.flatnonzero(answers != NO_ANSWER), answers.copy()
        words = [self.filler.words[column] for column in answers[rows].tolist()]
        sample = self._choice.sample(SAMPLED, words, noise.draw())
        columns[rows] = [sample.columns[word] for word in words]
        scores = linear(contexts, *self.filler.candidates(self.functor, list(sample.columns)))
        return sample.corrected(scores, rows, columns[rows]), columns
