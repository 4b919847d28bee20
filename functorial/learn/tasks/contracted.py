"""P(text) = Σ P(structure) P(words | structure), by contracting non-negative tensors."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from functorial.core.memory import widest_float
from functorial.errors import FunctorialError, brief
from functorial.learn.examples import Readings
from functorial.learn.explanation import Explanation, explain
from functorial.learn.ranking import Ranking
from functorial.learn.tasks.beam import beam_search
from functorial.learn.tasks.distribution import UNKNOWN
from functorial.syntax import HOLE, Box, Grammar, Lexicon, Parse, Type
from functorial.syntax.box import START
from functorial.syntax.structures import Structures, skeleton
from functorial.syntax.types import UNIT
from functorial.tensor import TensorFunctor
from functorial.tensor.positive import Emissions

CHAIN = Type("chain")
READINGS = 64  # of a lexicon's parses of a text are summed
ATTEMPTS = 1000  # at sampling a sentence that the lexicon accepts


class Reading(NamedTuple):
    """One structure of a text."""

    parse: Parse
    skeleton: Parse
    log_prior: float


@dataclass(frozen=True)
class Language:
    """The texts that a model knows: those of a grammar, in some words."""

    grammar: Grammar
    words: list[str]

    @cached_property
    def _known(self) -> set[str]:
        return {*self.words, HOLE}

    def parses_of(self, parse: Parse) -> list[Parse]:
        """Every parse of this one's text, at its type, in these words."""
        parses = [parse]
        if parse.analysis.others and isinstance(self.grammar, Lexicon):
            best = self.grammar.best(" ".join(parse.words), READINGS)
            parses = [own.coerced(parse.cod) for own, _ in best]
        if self._known.issuperset(parse.words):
            return parses
        words = [word if word in self._known else UNKNOWN for word in parse.words]
        return [own.worded(words) for own in parses]


@dataclass(frozen=True)
class Contracted:
    """P(structure) is counted from a corpus. P(words | structure) is the diagram's value, over
    that of the same diagram with every word summed out. A plain chain of words has the share
    ``slack`` of the probability."""

    functor: TensorFunctor
    language: Language
    structures: Structures
    slack: float

    @staticmethod
    def start(
        functor: TensorFunctor, language: Language, parses: Sequence[Parse], slack: float
    ) -> "Contracted":
        """Count the structures of a corpus, and start a copy of the functor from its words."""
        by_text = [language.parses_of(parse) for parse in parses]
        every = [parse for own in by_text for parse in own]
        structures = Structures.fit([(parse, parse.analysis.weight) for parse in every])
        listed = language.grammar.entries
        functor = functor.positive(CHAIN, closed=bool(listed))
        is_fresh = not functor.vocabulary
        functor.extend([*every, *map(Parse.of, listed), _chain(language.words)])
        model = Contracted(functor, language, structures, slack)
        if is_fresh:
            best = [parse for own in by_text for parse in (own[0], _chain(own[0].words))]
            model._emissions.start(Counter(box for parse in best for box in parse.boxes))
        return model

    @staticmethod
    def words_of(parse: Parse) -> Sequence[str]:
        return parse.words

    def target(self, parse: Parse) -> list[Reading]:
        """The readings of a text that have some probability."""
        parses = self.language.parses_of(parse)
        priors = [math.log1p(-self.slack) + self.structures.log_probability(p) for p in parses]
        if self.slack:
            parses.append(_chain(parses[0].words))
            priors.append(math.log(self.slack) + self.structures.log_length(len(parse.words)))
        pairs = zip(parses, priors, strict=True)
        return [Reading(p, skeleton(p), prior) for p, prior in pairs if prior > -math.inf]

    def loss(self, targets: Sequence[list[Reading]]) -> Tensor:
        """The chain is trained on every text, as if it were a second model: this is their mean."""
        groups = [
            [reading for reading in readings if (reading.parse.cod == CHAIN) == is_chain]
            for readings in targets
            for is_chain in (False, True)
        ]
        return -self._log_totals(filter(None, groups)).sum() / (2 if self.slack else 1)

    def log_probabilities(self, parses: Sequence[Parse]) -> Tensor:
        return self._log_totals(map(self.target, parses))

    def directions(self, parses: Sequence[Parse]) -> Tensor:
        return self.functor.read([self.language.parses_of(p)[0] for p in parses]).directions

    @torch.no_grad()
    def explain(self, parse: Parse) -> Explanation:
        def score(parses: list[Parse]) -> NDArray[np.floating]:
            return self.log_probabilities(parses).cpu().numpy()

        return explain(parse, "this text", score, blank=HOLE)

    def top(self, template: Parse, k: int) -> Ranking:
        def chances(states: list[list[Reading]]) -> NDArray[np.float64]:
            return np.array([self._next(state) for state in states])

        holes, words = template.words.count(HOLE), self.language.words
        return beam_search(self._readings(template), holes, words, chances, _fill, k)

    def sample(self, n: int, template: Parse | None, random: Random) -> list[str]:
        if template is None:
            return [self._sample(None, (), random) for _ in range(n)]
        readings = self._readings(template)
        # The chain is a last resort, where the corpus lacks the template's structure.
        given = [reading for reading in readings if reading.parse.cod != CHAIN] or readings
        return [self._sample(given, template.words, random) for _ in range(n)]

    def _sample(self, given: list[Reading] | None, own: Sequence[str], random: Random) -> str:
        grammar = self.language.grammar
        for _ in range(ATTEMPTS):
            readings = given or [Reading(blank := self.structures.sample(random), blank, 0.0)]
            while HOLE in readings[0].parse.words:
                (word,) = random.choices(self.language.words, self._next(readings).tolist())
                readings = _fill(readings, word)
            words = readings[0].parse.words
            text = " ".join(own[i] if word == UNKNOWN else word for i, word in enumerate(words))
            if not isinstance(grammar, Lexicon) or grammar.accepts(text):
                return text
        raise FunctorialError(f"the grammar accepted none of {ATTEMPTS} samples")

    def _readings(self, template: Parse) -> list[Reading]:
        if not (readings := self.target(template)):
            text = " ".join(template.words)
            raise FunctorialError(f"the corpus has no structure for {brief(text)}")
        return readings

    def _log_mass(self, parses: Sequence[Parse]) -> Tensor:
        """The logarithm of each diagram's value, summed over its open wires."""
        device = self.functor.device
        result = torch.empty(len(parses), dtype=widest_float(device), device=device)
        for type in dict.fromkeys(parse.cod for parse in parses):
            rows = [row for row, parse in enumerate(parses) if parse.cod == type]
            values, log_scale = self.functor.scaled([parses[row] for row in rows])
            result[rows] = values.reshape(len(rows), -1).sum(dim=1).log() + log_scale
        return result

    def _log_likelihoods(self, readings: Sequence[Reading]) -> Tensor:
        """log P(words | structure), with any holes summed over."""
        distinct = {p: i for i, p in enumerate(dict.fromkeys(p for r in readings for p in r[:2]))}
        mass = self._log_mass(list(distinct))
        worded = mass[[distinct[reading.parse] for reading in readings]]
        return worded - mass[[distinct[reading.skeleton] for reading in readings]]

    def _log_totals(self, groups: Iterable[list[Reading]]) -> Tensor:
        """The logarithm of each group's summed probability."""
        readings = Readings.of([(own, own.log_prior) for own in group] for group in groups)
        return readings.total(self._log_likelihoods(readings.items))

    @torch.no_grad()
    def _next(self, readings: list[Reading]) -> NDArray[np.float64]:
        """Each word's chance in the first hole, with the other holes summed over; 0 for "<unk>"."""
        shares = [1.0]
        if len(readings) > 1:
            shares = self._log_totals([reading] for reading in readings).softmax(dim=0).tolist()
        chances = np.zeros(len(self.language.words))
        for (parse, _, _), share in zip(readings, shares, strict=True):
            if share > 0:
                position = [box.name for box in parse.boxes].index(HOLE)
                ((_, (context, _)),) = self.functor.contexts(parse, [(0, position)]).values()
                masses = self._emissions.masses(parse.boxes[position], context[0])[self._rows]
                chances += share * (masses / masses.sum()).cpu().numpy()
        if self.language.words[-1] == UNKNOWN:
            chances[-1] = 0
        return chances

    @property
    def _emissions(self) -> Emissions:
        assert isinstance(self.functor.ar, Emissions)
        return self.functor.ar

    @cached_property
    def _rows(self) -> list[int]:
        return [self._emissions.names[word] for word in self.language.words]


def _chain(words: Sequence[str]) -> Parse:
    middle = (Box.word(word, CHAIN.r @ CHAIN) for word in words)
    boxes = Box(START, CHAIN, kind="box"), *middle, Box("<stop>", CHAIN, CHAIN, "box")
    last = 2 * len(words) + 2
    return Parse.unchecked(boxes, (last, *range(last)), UNIT, CHAIN)


def _fill(readings: list[Reading], word: str) -> list[Reading]:
    """The readings with this word in their first hole."""
    return [
        r._replace(parse=r.parse.replaced([box.name for box in r.parse.boxes].index(HOLE), word))
        for r in readings
    ]
