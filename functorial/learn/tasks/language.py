"""A normalised language model: P(sentence) = Σ P(structure) P(words | structure)."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from random import Random
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from functorial.core import Functor, Recipe
from functorial.core.memory import widest_float
from functorial.core.randomness import seeded
from functorial.core.settings import Configurable
from functorial.errors import FunctorialError, brief, check_chance, check_count, map_rows
from functorial.learn.examples import Example, Readings, Row
from functorial.learn.explanation import Explanation, explain
from functorial.learn.ranking import Ranking
from functorial.learn.tables import Text, Texts
from functorial.learn.task import Examples, Task
from functorial.learn.tasks.beam import beam_search
from functorial.learn.training.corpus import Corpus, shards
from functorial.saved import saved
from functorial.syntax import HOLE, Box, Lexicon, Parse, Type
from functorial.syntax.box import START
from functorial.syntax.grammar import check_rows
from functorial.syntax.holes import mark_holes
from functorial.syntax.structures import Structures, skeleton
from functorial.syntax.types import UNIT
from functorial.tensor import TensorFunctor

UNKNOWN, CHAIN = "<unk>", Type("chain")
READINGS = 64  # of a lexicon's parses of a text are summed
ATTEMPTS = 1000  # at sampling a sentence that the lexicon accepts


class Reading(NamedTuple):
    """One structure of a text."""

    parse: Parse
    skeleton: Parse
    log_prior: float


@runtime_checkable
class Normalisable(Protocol):
    """A functor that has a counterpart with non-negative values."""

    def positive(self, chain: Type, closed: bool) -> Functor: ...


@saved("LanguageModel")
@dataclass(eq=False, repr=False, kw_only=True)
class LanguageModel(Task):
    """Gives texts their probabilities, fills holes and samples. `Settings` has the other arguments.

    P(structure) is counted from the corpus. P(words | structure) is the diagram's value under a
    non-negative `TensorFunctor`, over that of the same diagram with every word summed out.

    Args:
        slack: The probability of the one structure that every text has, a plain chain of words. It
            covers structures that the corpus lacks. By default 0.001 for a lexicon, or else 0.2.
        min_count: A rarer word is read as "<unk>", as unseen ones are. Not for a lexicon.

    >>> from functorial import Grammar
    >>> tiny = Grammar({"cats": "n", "fish": "n", "krill": "n", "eat": "n.r s n.l"})
    >>> lm = LanguageModel(grammar=tiny, random_state=0).fit(["cats eat fish", "fish eat krill"])
    >>> lm.top("___ eat krill", k=1)[0][0], np.exp(lm.score_samples(["cats eat fish"])).round(1)
    ('fish', array([0.5]))
    """

    slack: float | None = None
    min_count: int = 2

    def fit(self, X: Texts | str | PathLike[str], y: None = None) -> Self:  # type: ignore[override]
        """Train on sentences, or on the path of a file of them."""
        with self._fitting() as run:
            texts = [text for part in shards(X) for text in part]
            split = self._split(self._first_examples(texts, None), run)
            training, held_out = (own.examples for own in split)
            with seeded(run.seed):
                self._count([example.parses[0] for example in training])
            self.backend_ = self.head(training[0])
            self._train(Corpus(self._structured(training)), self._structured(held_out), run)
        return self

    def examples(self, rows: list[Example[Any]]) -> list[Example[Any]]:
        if any(HOLE in row.parses[0].words for row in rows):
            raise FunctorialError("a language model trains on whole sentences, without holes")
        return rows

    def head(self, example: Example[Any]) -> nn.Module:
        """An empty one: a diagram's value is its probability, but for a constant."""
        return Configurable()

    def _check_settings(self) -> None:
        super()._check_settings()
        check_chance("slack", self.slack or 0)
        check_count("min_count", self.min_count)
        if self.backend is not None:
            raise FunctorialError("a language model has no backend; leave it out")
        if not isinstance(self.functor, Normalisable | None):
            raise FunctorialError(
                "a language model learns non-negative tensors, so it needs a TensorFunctor, "
                f"not a {type(self.functor).__name__}"
            )

    def _default_functor(self) -> Functor:
        return TensorFunctor({"n": 128, "s": 128, "p": 128})

    def _count(self, parses: list[Parse]) -> None:
        """Find the words and the structures, and start the functor from their counts."""
        listed = self.grammar_.entries
        if listed and self.min_count != LanguageModel.min_count:
            raise FunctorialError("min_count has no effect with a lexicon; leave it out")
        self.slack_ = (0.001 if listed else 0.2) if self.slack is None else self.slack
        counts = Counter(word for parse in parses for word in parse.words)
        common = [word for word, n in counts.most_common() if n >= self.min_count]
        self.words_ = list(dict.fromkeys(box.name for box in listed)) or [*common, UNKNOWN]
        by_text = [self._parses_of(parse) for parse in parses]
        every = [parse for own in by_text for parse in own]
        self.structures_ = Structures.fit([(parse, parse.analysis.weight) for parse in every])
        functor: Any = self._default_functor() if self.functor is None else self.functor
        self.functor_: Any = functor.positive(CHAIN, closed=bool(listed))
        fresh = not self.functor_.vocabulary
        self.functor_.extend([*every, *map(Parse.of, listed), _chain(self.words_)])
        if fresh:
            best = [p for own in by_text for p in (own[0], _chain(own[0].words))]
            self.functor_.ar.start(Counter(box for parse in best for box in parse.boxes))

    def _structured(self, examples: Examples) -> list[Example[list[Reading]]]:
        return [Example(parses, self._readings(parses[0])) for parses, *_ in examples]

    def _recipe(self, corpus: Corpus) -> Recipe:
        return Recipe()

    @cached_property
    def _known(self) -> set[str]:
        return {*self.words_, HOLE}

    def _parses_of(self, parse: Parse) -> list[Parse]:
        """Every parse of this one's text, in the model's words."""
        parses = [parse]
        if parse.analysis.others and isinstance(self.grammar_, Lexicon):
            parses = [
                p.coerced(self.output_)
                for p, _ in self.grammar_.best(" ".join(parse.words), READINGS)
            ]
        if self._known.issuperset(parse.words):
            return parses
        words = [word if word in self._known else UNKNOWN for word in parse.words]
        return [p.worded(words) for p in parses]

    def _readings(self, parse: Parse) -> list[Reading]:
        parses = self._parses_of(parse)
        priors = [math.log1p(-self.slack_) + self.structures_.log_probability(p) for p in parses]
        if self.slack_:
            parses.append(_chain(parses[0].words))
            priors.append(math.log(self.slack_) + self.structures_.log_length(len(parse.words)))
        pairs = zip(parses, priors, strict=True)
        return [Reading(p, skeleton(p), prior) for p, prior in pairs if prior > -math.inf]

    def _directions(self, rows: list[Row]) -> Tensor:
        return super()._directions([(self._parses_of(parse)[0],) for (parse,) in rows])

    def _log_mass(self, parses: Sequence[Parse]) -> Tensor:
        """The logarithm of each diagram's value, summed over its open wires."""
        device = self.functor_.device
        result = torch.empty(len(parses), dtype=widest_float(device), device=device)
        for type in dict.fromkeys(parse.cod for parse in parses):
            rows = [row for row, parse in enumerate(parses) if parse.cod == type]
            values, log_scale = self.functor_.scaled([parses[row] for row in rows])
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

    def _batch_loss(self, batch: Examples) -> Tensor:
        """The chain is trained on every text, as if it were a second model."""
        groups = [
            [reading for reading in example.target if (reading.parse.cod == CHAIN) == is_chain]
            for example in batch
            for is_chain in (False, True)
        ]
        return -self._log_totals(filter(None, groups)).sum()

    def _count_targets(self, batch: Examples) -> float:
        words = sum(len(example.parses[0].words) + 1 for example in batch)
        return words * (2 if self.slack_ else 1)

    def _log_probabilities(self, rows: list[Row]) -> NDArray[np.float64]:
        def of_batch(batch: list[Row]) -> Tensor:
            return self._log_totals(self._readings(parse) for (parse,) in batch)

        return self._batched(of_batch, rows).numpy()

    def score_samples(self, X: Texts) -> NDArray[np.float64]:
        """Each text's log-probability. A hole stands for any word.

        With a trained parser only its one parse is summed, so this is a lower bound.
        """
        return np.concatenate([[], *self._map_parts(self._log_probabilities, X)])

    def score(self, X: Texts, y: None = None) -> float:
        """The mean log-probability of a word, counting each text's end as one more."""
        total = words = 0.0
        for rows in self._parts(X):
            total += self._log_probabilities(rows).sum()
            words += sum(len(parse.words) + 1 for (parse,) in rows)
        if not words:
            raise FunctorialError("there are no texts to score")
        return float(total / words)

    def perplexity(self, X: Texts) -> float:
        return math.exp(-self.score(X))

    def explain(self, text: Text) -> Explanation:
        """Each word's and phrase's log-probability given the rest of the text."""
        return explain(self._row(text)[0], "this text", self.score_samples, blank=HOLE)

    def top(self, text: Text, k: int = 5) -> Ranking:
        """The likeliest fillings of all the holes together, with their joint probabilities.

        A filling is its words, with spaces between. Several holes are filled by a beam search.
        """
        words, readings = self._template(text)

        def chances(states: list[list[Reading]]) -> NDArray[np.float64]:
            return np.array([self._next(state) for state in states])

        return beam_search(readings, words.count(HOLE), self.words_, chances, _fill, k)

    def top_all(self, X: Texts, k: int = 5) -> list[Ranking]:
        """The same for each of many texts."""
        return map_rows(lambda text: self.top(text, k), check_rows(X))

    def sample(
        self, n: int = 1, template: Text | None = None, random_state: int | None = None
    ) -> list[str]:
        """Grammatical sentences, free or with a template's holes filled. None has an "<unk>"."""
        self._check_fitted()
        random, given, words = Random(random_state), None, list[str]()
        if template is not None:
            words, readings = self._template(template)
            # The chain is a last resort, where the corpus lacks the template's structure.
            given = [reading for reading in readings if reading.parse.cod != CHAIN] or readings
        return [self._sample(given, words, random) for _ in range(check_count("n", n, least=0))]

    def _sample(self, given: list[Reading] | None, own: Sequence[str], random: Random) -> str:
        for _ in range(ATTEMPTS):
            readings = given or [Reading(blank := self.structures_.sample(random), blank, 0.0)]
            while HOLE in readings[0].parse.words:
                (word,) = random.choices(self.words_, self._next(readings).tolist())
                readings = _fill(readings, word)
            words = readings[0].parse.words
            text = " ".join(own[i] if word == UNKNOWN else word for i, word in enumerate(words))
            if not isinstance(self.grammar_, Lexicon) or self.grammar_.accepts(text):
                return text
        raise FunctorialError(f"the grammar accepted none of {ATTEMPTS} samples")

    def _template(self, text: Text) -> tuple[list[str], list[Reading]]:
        """The words of a text with holes, and its readings."""
        (parse,) = self._row(text, mark_holes)
        if not (readings := self._readings(parse)):
            raise FunctorialError(f"the corpus has no structure for {brief(text)}")
        return list(parse.words), readings

    @torch.no_grad()
    def _next(self, readings: list[Reading]) -> NDArray[np.float64]:
        """Each word's chance in the first hole, with the other holes summed over; 0 for "<unk>"."""
        shares = [1.0]
        if len(readings) > 1:
            shares = self._log_totals([reading] for reading in readings).softmax(dim=0).tolist()
        chances = np.zeros(len(self.words_))
        for (parse, _, _), share in zip(readings, shares, strict=True):
            if share > 0:
                position = [box.name for box in parse.boxes].index(HOLE)
                ((_, (context, _)),) = self.functor_.contexts(parse, [(0, position)]).values()
                masses = self.functor_.ar.masses(parse.boxes[position], context[0])[self._rows]
                chances += share * (masses / masses.sum()).cpu().numpy()
        if self.words_[-1] == UNKNOWN:
            chances[-1] = 0
        if self.words_ == [UNKNOWN]:
            raise FunctorialError(f"no word came {self.min_count} times in the training texts")
        return chances

    @cached_property
    def _rows(self) -> list[int]:
        return [self.functor_.ar.names[word] for word in self.words_]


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
