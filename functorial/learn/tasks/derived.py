"""P(text and its dependencies) = Π P(step | the steps before), under a neural functor."""

from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from random import Random

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import logsumexp, softmax
from torch import Tensor

from functorial.errors import FunctorialError, check_count
from functorial.learn.explanation import Explanation, explain
from functorial.learn.ranking import Ranking
from functorial.learn.tasks.distribution import UNKNOWN
from functorial.learn.training.batching import by_length, chunks
from functorial.neural import NeuralFunctor
from functorial.neural.boxes import total
from functorial.neural.derivations import ANY_WORD, JOINS, STOP, derivation, graph_of
from functorial.neural.generator import Generator, kinds_of
from functorial.syntax import HOLE, Box, Parse
from functorial.syntax.process import WIRE, Ints, has_dependencies

BEAM = 512  # fillings of a text's holes are followed at once
SAMPLES_A_BEAM = 16  # more would often be the same
SAMPLES_AT_ONCE = 256
Floats = NDArray[np.float64]
Select = Callable[[Floats], tuple[Ints, Floats]]
"""From the log weights of a beam's continuations, to those that are kept and their new ones."""


@dataclass(frozen=True)
class Derived:
    """A text is made by the steps of a `derivation`, each chosen by a `Generator`.

    Every choice is normalised, and the stop always has some chance, so the probabilities of all
    derivations add up to one. Holes are filled within the derivation of the text that has them.
    """

    functor: NeuralFunctor
    generator: Generator

    @staticmethod
    def start(functor: NeuralFunctor, words: list[str], parses: Sequence[Parse]) -> "Derived":
        """From a copy of the functor, with each word as likely as it is common in a corpus."""
        functor.embedding.check_language(parses)
        boxes = [*JOINS, *(Box.word(word, WIRE) for word in words)]
        functor = deepcopy(functor).extend(list(map(Parse.of, boxes))).eval()
        generator = Generator(functor.dim, words, joins=any(map(has_dependencies, parses)))
        model = Derived(functor, generator.to(functor.device, functor.dtype))
        numbers = [number for parse in parses for number in model._numbered(parse)]
        counts = torch.tensor(numbers, dtype=torch.int64).bincount(minlength=len(words)) + 1
        generator.softmax.start(functor.embed(words), counts)
        return model

    @staticmethod
    def words_of(parse: Parse) -> Sequence[str]:
        return parse.tokens

    def target(self, parse: Parse) -> Ints:
        """The derivation of a text."""
        heads = parse.analysis.heads if self.generator.joins else None
        return derivation(self._numbered(parse), heads)

    def log_joints(self, derivations: Sequence[Ints]) -> Tensor:
        """[derivations]. One that is far longer than the others is not padded beside them."""
        lengths, logs = np.array([len(steps) for steps in derivations]), []
        batches = list(by_length(lengths, len(lengths)))
        for rows in batches:
            of_steps = self.generator(self.functor, [derivations[row] for row in rows])
            logs.append(total(of_steps[:, None], lengths[rows])[:, 0])
        return torch.cat(logs)[np.argsort(np.concatenate(batches))]

    def without_holes(self, parse: Parse) -> Ints:
        """The derivation of a text, with `UNKNOWN` in any holes."""
        steps = self.target(parse)
        return np.where(steps == ANY_WORD, self._unknown, steps)

    def loss(self, targets: Sequence[Ints]) -> Tensor:
        return -self.log_joints(targets).sum()

    def log_probabilities(self, parses: Sequence[Parse]) -> Tensor:
        self.functor.embedding.check_language(parses)
        derivations = [self.target(parse) for parse in parses]
        logs, whole = np.empty(len(parses)), []
        for row, steps in enumerate(derivations):
            if ANY_WORD in steps:
                logs[row] = logsumexp(self._fill(steps, _likeliest)[1])
            else:
                whole.append(row)
        if whole:
            logs[whole] = (
                self.log_joints([derivations[row] for row in whole]).detach().cpu().numpy()
            )
        return torch.from_numpy(logs)

    def directions(self, parses: Sequence[Parse]) -> Tensor:
        derivations = [self.without_holes(parse) for parse in parses]
        graph, _ = graph_of(derivations, self.generator.words)
        return self.functor.read_graph(graph, self.functor.embed(graph.words)).directions

    @torch.no_grad()
    def explain(self, parse: Parse) -> Explanation:
        """A word has the log-probability of its own step, and of the joins just before it."""
        if HOLE in parse.tokens:
            raise FunctorialError("a neural language model explains whole texts, without holes")
        steps = self.target(parse)
        so_far = self.generator(self.functor, [steps]).cpu().double().cumsum(dim=0).numpy()
        of_words = np.diff(so_far[steps >= 0], prepend=0)

        def score(blanked: list[Parse]) -> Floats:
            return np.array([of_words[[w != HOLE for w in own.tokens]].sum() for own in blanked])

        return explain(parse, "this text", score, blank=HOLE)

    def top(self, template: Parse, k: int) -> Ranking:
        width = max(BEAM, 2 * check_count("k", k))
        fillings, logs = self._fill(self.target(template), lambda own: _likeliest(own, width))
        chances = softmax(logs) * (fillings != self._unknown).all(axis=1)
        return Ranking.of([self._text(filling) for filling in fillings], chances, k)

    def sample(self, n: int, template: Parse | None, random: Random) -> list[str]:
        numbers, texts = np.random.default_rng(random.getrandbits(64)), []
        for rows in chunks(range(n), SAMPLES_AT_ONCE if template is None else SAMPLES_A_BEAM):
            if template is None:
                texts += self._sample_freely(len(rows), numbers)
            else:
                texts += self._sample_fillings(len(rows), template, numbers)
        return texts

    @torch.no_grad()
    def _sample_freely(self, n: int, random: np.random.Generator) -> list[str]:
        generator, texts = self.generator, [list[int]() for _ in range(n)]
        prefixes, rows = generator.empty(n), np.arange(n)
        while True:
            steps = -_draw(generator.next_kinds(prefixes), random)
            wording = np.flatnonzero(steps == 0)
            of_words = generator.next_words(prefixes.take(wording))
            steps[wording] = _draw(of_words[:, : self._unknown], random)
            for row, word in zip(rows[wording], steps[wording], strict=True):
                texts[row].append(word)
            going = np.flatnonzero(steps != STOP)
            if not going.size:
                return [self._text(text) for text in texts]
            rows = rows[going]
            prefixes = generator.advance(self.functor, prefixes.take(going), steps[going])

    def _sample_fillings(self, n: int, template: Parse, random: np.random.Generator) -> list[str]:
        """By a particle filter: at each hole, the beam is drawn from its continuations."""

        def drawn(logs: Floats) -> tuple[Ints, Floats]:
            logs[:, self._unknown] = -np.inf
            return random.choice(logs.size, BEAM, p=softmax(logs).ravel()), np.zeros(BEAM)

        fillings, logs = self._fill(self.target(template), drawn)
        texts = []
        for filling in random.choice(fillings, n, p=softmax(logs)):
            words = (self.generator.words[number] for number in filling)
            texts.append(" ".join([next(words) if w == HOLE else w for w in template.tokens]))
        return texts

    @torch.no_grad()
    def _fill(self, steps: Ints, select: Select) -> tuple[Ints, Floats]:
        """Follow a derivation with holes. Returns [beam, holes] words, and their log weights."""
        generator, prefixes = self.generator, self.generator.empty(1)
        fillings, logs = np.empty((1, 0), np.int64), np.zeros(1)
        for step in steps.tolist():
            taken = np.full(len(logs), step)
            kind = 0 if step == ANY_WORD else kinds_of(taken)[0]
            logs = logs + generator.next_kinds(prefixes)[:, kind].detach().cpu().numpy()
            if step == ANY_WORD:
                of_words = generator.next_words(prefixes).detach().cpu().numpy()
                cells, logs = select(logs[:, None] + of_words)
                rows, taken = np.divmod(cells, len(generator.words))
                prefixes, fillings = prefixes.take(rows), np.column_stack([fillings[rows], taken])
            elif step >= 0:
                logs = logs + generator.next_word(prefixes, taken).detach().cpu().numpy()
            if step != STOP:
                prefixes = generator.advance(self.functor, prefixes, taken)
        return fillings, logs

    def _numbered(self, parse: Parse) -> list[int]:
        return [self._numbers.get(word, self._unknown) for word in parse.tokens]

    def _text(self, numbers: Iterable[int]) -> str:
        return " ".join([self.generator.words[number] for number in numbers])

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {word: i for i, word in enumerate(self.generator.words)} | {HOLE: ANY_WORD}

    @property
    def _unknown(self) -> int:
        """The number of `UNKNOWN`, which is the last."""
        return self._numbers[UNKNOWN]


def _likeliest(logs: Floats, width: int = BEAM) -> tuple[Ints, Floats]:
    kept = torch.from_numpy(logs).flatten().topk(min(width, logs.size))
    return kept.indices.numpy(), kept.values.numpy()


def _draw(logs: Tensor, random: np.random.Generator) -> Ints:
    """[rows]: a column of each row, in proportion to the exponentials."""
    bounds = logs.softmax(dim=1).cumsum(dim=1).detach().cpu().numpy()
    points = (1 - random.random((len(bounds), 1))) * bounds[:, -1:]
    return np.count_nonzero(bounds < points, axis=1)
