"""The scores, losses and probabilities of candidate words, over all the readings of their holes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from functorial.core import Functor, noise
from functorial.core.holes import Holes
from functorial.core.plan import Ints
from functorial.learn.examples import Readings
from functorial.learn.tasks.candidates import Candidates, Choice
from functorial.learn.tasks.questions import Place, Quiz, readings
from functorial.neural import NeuralFiller, NeuralFunctor
from functorial.syntax import Parse, Type
from functorial.syntax.dependencies.document import Deferred


class Block(NamedTuple):
    """The scores of the readings whose hole has one type."""

    which: Ints
    type: Type
    choice: Choice
    scores: Tensor
    """[readings, candidates]"""


@dataclass(frozen=True)
class Scorer:
    """A functor and its filler, with the words that they choose among."""

    functor: Functor
    filler: nn.Module
    candidates: Candidates
    joint: bool
    """Whether one softmax runs over all of a hole's readings, as training with a lexicon has it.
    Otherwise each reading has its own, and they are mixed by the parser's probabilities."""

    def as_read(self, parse: Parse) -> Parse:
        """As much of a parse as the functor reads."""
        return parse

    def answers(self, quizzes: Sequence[Quiz]) -> list[str]:
        """The candidate that answers each question."""
        return [self.candidates.spelling(a) for quiz in quizzes for a in quiz.target.answers]

    def losses(self, quizzes: Sequence[Quiz], temperatures: Sequence[float]) -> Tensor:
        """The summed cross-entropy at each temperature. Training scores a sample of candidates."""
        places, answers = readings(quizzes), self.answers(quizzes)
        choices = self._choices(places)
        if self.functor.training:
            size, seed = self.functor.hints.sampled_candidates, noise.draw()
            asked: dict[Type, list[str]] = {type: [] for type in choices}
            for place, question in zip(places.items, places.owners.tolist(), strict=True):
                asked[self.candidates.type_of(place)].append(answers[question])
            choices = {type: own.sample(size, asked[type], seed) for type, own in choices.items()}
        return -self._log_chances(places, answers, choices, temperatures).sum(dim=1)

    @torch.no_grad()
    def log_chances(self, quizzes: Sequence[Quiz], temperature: float) -> NDArray[np.floating]:
        """[questions]: that of each answer, among the candidates and itself."""
        places, answers = readings(quizzes), self.answers(quizzes)
        choices = self._choices(places)
        if not self.joint:
            choices = {type: own.with_answers(answers, type) for type, own in choices.items()}
        (found,) = self._log_chances(places, answers, choices, [temperature])
        return found.cpu().numpy()

    @torch.no_grad()
    def logits(self, quizzes: Sequence[Quiz], temperature: float) -> NDArray[np.floating]:
        """[questions, words]"""
        places = readings(quizzes)
        blocks = list(self._blocks(places, self._choices(places)))
        if not self.candidates.typed and len(places.items) == places.rows:
            return blocks[0].scores.cpu().float().div_(temperature).numpy()
        logits = torch.full((len(places.items), len(self.candidates.words)), -torch.inf)
        for which, type, _, scores in blocks:
            scores = scores.cpu().float()
            scores = scores if self.joint else (scores / temperature).log_softmax(dim=1)
            logits.numpy()[np.ix_(which, self.candidates.numbers(type))] = scores.numpy()
        total = places.total(logits)
        return (total / temperature if self.joint else total).numpy()

    def _log_chances(
        self,
        places: Readings[Place],
        answers: list[str],
        choices: dict[Type, Choice],
        temperatures: Sequence[float],
    ) -> Tensor:
        """[temperatures, questions]: the log probability of each answer."""
        asked, blocks, answered, rights = [], [], [], []
        for which, _, choice, scores in self._blocks(places, choices):
            columns = np.array([choice.columns.get(answers[q], -1) for q in places.owners[which]])
            rows = np.flatnonzero(columns >= 0)
            asked.append(which)
            blocks.append(choice.corrected(scores, rows, columns[rows]))
            answered.append(which[rows])
            rights.append(blocks[-1][rows, columns[rows]])
        found = []
        for t in temperatures:
            totals = [(block if t == 1 else block / t).logsumexp(dim=1) for block in blocks]
            whole = places.total(torch.cat(totals), np.concatenate(asked))
            found.append(places.total(torch.cat(rights) / t, np.concatenate(answered)) - whole)
        return torch.stack(found)

    def _choices(self, places: Readings[Place]) -> dict[Type, Choice]:
        types = dict.fromkeys(map(self.candidates.type_of, places.items))
        return {type: self.candidates[type] for type in types}

    def _blocks(self, places: Readings[Place], choices: dict[Type, Choice]) -> Iterator[Block]:
        boxes = {type: choice.boxes for type, choice in choices.items()}
        for type, (which, scores) in self.filler(self.functor, *_holes(places), boxes).items():
            yield Block(which, type, choices[type], scores)


@dataclass(frozen=True)
class NeuralScorer(Scorer):
    """The same for a `NeuralFiller` whose holes all have all the words as their candidates.

    It needs no types, and so neither a box for each candidate nor the diagram of a text.
    """

    functor: NeuralFunctor
    filler: NeuralFiller

    def as_read(self, parse: Parse) -> Parse:
        if isinstance(parse, Deferred) and self.functor.meanings is None:
            return parse.unwired()
        return parse

    @torch.no_grad()
    def log_chances(self, quizzes: Sequence[Quiz], temperature: float) -> NDArray[np.floating]:
        contexts = self.filler.read_holes(self.functor, *_holes(readings(quizzes)))
        words, answers = self.candidates.words, self.answers(quizzes)
        found = self.filler.log_chances(self.functor, contexts, words, answers, temperature)
        return found.cpu().numpy()

    @torch.no_grad()
    def logits(self, quizzes: Sequence[Quiz], temperature: float) -> NDArray[np.floating]:
        places = readings(quizzes)
        contexts = self.filler.read_holes(self.functor, *_holes(places))
        scores = self.filler.scores(self.functor, contexts, self.candidates.words)
        logits = scores.cpu().float().div_(temperature)
        if len(places.items) > places.rows:
            logits = places.total(logits.log_softmax(dim=1))
        return logits.numpy()


def _holes(places: Readings[Place]) -> tuple[list[Parse], Holes]:
    """The distinct parses, and the row and the position of each place among them."""
    parses = list({id(parse): parse for parse, _ in places.items}.values())
    rows = {id(parse): row for row, parse in enumerate(parses)}
    return parses, [(rows[id(parse)], position) for parse, position in places.items]
