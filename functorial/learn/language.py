"""A normalised language model: P(sentence) = Σ P(structure) P(words | structure)."""

import math
from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random
from typing import Any, NamedTuple, Self

import numpy as np
import regex
import torch
from numpy.typing import NDArray
from torch import Tensor

from functorial.core.settings import Configurable
from functorial.errors import FunctorialError, brief, check_chance, check_count, map_rows
from functorial.learn.corpus import shards
from functorial.learn.estimator import Estimator
from functorial.learn.explanation import Explanation, explain
from functorial.learn.fillers import pool
from functorial.learn.ranking import Ranking
from functorial.learn.settings import Defaults
from functorial.syntax import HOLE, Box, Lexicon, Parse, Type
from functorial.syntax.box import START
from functorial.syntax.grammar import check_rows, mark_hole
from functorial.syntax.structures import Structures, skeleton
from functorial.syntax.types import UNIT
from functorial.tensor import Positive, TensorFunctor

UNKNOWN, CHAIN = "<unk>", Type("chain")
READINGS = 64  # of a lexicon's parses of a text are summed
ATTEMPTS = 1000  # at sampling a sentence that the lexicon accepts


class Reading(NamedTuple):
    """One structure of a text."""

    parse: Parse
    skeleton: Parse
    log_prior: float


@dataclass(eq=False, repr=False, kw_only=True)
class LanguageModel(Estimator):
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

    def fit(self, X: Any, y: None = None) -> Self:
        """Train on sentences, or on the path of a file of them."""
        with self._fitting() as random:
            parses, _ = self._read([text for part in shards(X) for text in part])
            if any(HOLE in parse.words for parse in parses):
                raise FunctorialError("a language model trains on whole sentences, without holes")
            listed = self.grammar_.entries
            self.slack_ = (0.001 if listed else 0.2) if self.slack is None else self.slack
            check_chance("slack", self.slack_)
            training, held_out = self._split(parses, random)
            counts = Counter(word for parse in training for word in parse.words)
            common = [word for word, n in counts.most_common() if n >= self.min_count]
            self.words_ = list(dict.fromkeys(box.name for box in listed)) or [*common, UNKNOWN]
            readings = [self._parses_of(parse) for parse in training]
            weighted = [(p, p.analysis.weight) for own in readings for p in own]
            self.structures_ = Structures.fit(weighted)
            own = [p for parses in readings for p in (parses[0], _chain(parses[0].words))]
            self.functor_ = self._positive(bool(listed))
            fresh = not self.functor_.vocabulary
            self.functor_.extend(
                [*(p for p, _ in weighted), *map(Parse.of, listed), _chain(self.words_)]
            )
            if fresh:
                self.functor_.ar.start(Counter(box for parse in own for box in parse.boxes))
            examples = [(p, self._readings(p)) for p in training + held_out]
            self._train(
                Configurable(), examples[: len(training)], examples[len(training) :], random
            )
        return self

    def _positive(self, closed: bool) -> TensorFunctor:
        functor = self.functor or TensorFunctor({"n": 128, "s": 128, "p": 128})
        settings = functor.get_params(deep=False)
        if not isinstance(functor, TensorFunctor) or not isinstance(
            settings["ar"], Positive | None
        ):
            raise FunctorialError(
                "a language model learns non-negative tensors, so it needs a TensorFunctor whose "
                f"ar is not given, and cannot use a {type(functor).__name__} like this"
            )
        if CHAIN in settings["ob"]:
            return deepcopy(functor)
        ob = settings["ob"] | {str(CHAIN): max(map(int, map(np.prod, settings["ob"].values())))}
        return TensorFunctor(ob, replace(settings["ar"] or Positive(), closed=closed))

    def _defaults(self, examples: Sequence[Any]) -> Defaults:
        return Defaults()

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

    def _log_mass(self, parses: Sequence[Parse]) -> Tensor:
        """The logarithm of each diagram's value, summed over its open wires."""
        result = torch.empty(len(parses), dtype=torch.float64, device=self.functor_.device)
        for type in dict.fromkeys(parse.cod for parse in parses):
            rows = [row for row, parse in enumerate(parses) if parse.cod == type]
            values, log_scale = self.functor_.scaled([parses[row] for row in rows])
            result[rows] = values.reshape(len(rows), -1).sum(dim=1).log() + log_scale
        return result

    def _joint(self, readings: Sequence[Reading]) -> Tensor:
        """log P(structure) + log P(words | structure), with any holes summed over."""
        distinct = {p: i for i, p in enumerate(dict.fromkeys(p for r in readings for p in r[:2]))}
        mass = self._log_mass(list(distinct))
        ratio = (
            mass[[distinct[r.parse] for r in readings]]
            - mass[[distinct[r.skeleton] for r in readings]]
        )
        return ratio + mass.new_tensor([reading.log_prior for reading in readings])

    def _loss(self, batch: Sequence[Any]) -> Tensor:
        """The chain is trained on every text, as if it were a second model."""
        readings = [reading for _, own in batch for reading in own]
        owners = [(i, r.parse.cod == CHAIN) for i, (_, own) in enumerate(batch) for r in own]
        numbers = {owner: i for i, owner in enumerate(dict.fromkeys(owners))}
        if not readings:
            return torch.zeros(())
        return -pool(
            self._joint(readings), np.array([numbers[o] for o in owners]), len(numbers)
        ).sum()

    def _weight(self, batch: Sequence[Any]) -> float:
        return sum(len(parse.words) + 1 for parse, _ in batch) * (2 if self.slack_ else 1)

    def _log_probabilities(self, parses: Sequence[Parse]) -> Tensor:
        readings = list(map(self._readings, parses))
        flat, owners = [r for own in readings for r in own], np.arange(len(parses))
        joint = self._joint(flat) if flat else torch.zeros(0, dtype=torch.float64)
        return pool(joint, owners.repeat(list(map(len, readings))), len(parses))

    def score_samples(self, X: Any) -> NDArray[np.float64]:
        """Each text's log-probability. A hole stands for any word.

        With a trained parser only its one parse is summed, so this is a lower bound.
        """

        def scores(parses: list[Parse]) -> Any:
            return (
                self._apply(lambda _, part: self._log_probabilities(part), parses) if parses else []
            )

        return np.concatenate(self._in_parts(X, scores))

    def score(self, X: Any, y: None = None) -> float:
        """The mean log-probability of a word, counting each text's end as one more."""
        if not (parses := self._parses(X)):
            raise FunctorialError("there are no texts to score")
        return float(self.score_samples(parses).sum() / sum(len(p.words) + 1 for p in parses))

    def perplexity(self, X: Any) -> float:
        return math.exp(-self.score(X))

    def explain(self, text: Any) -> Explanation:
        """Each word's and phrase's log-probability given the rest of the text."""
        return explain(self._parses([text])[0], "this text", self.score_samples, blank=HOLE)

    def top(self, text: Any, k: int = 5) -> Ranking:
        """The likeliest fillings of all the holes together, with their joint probabilities.

        A filling is its words, with spaces between. Several holes are filled by a beam search.
        """
        width, beam = max(8 * check_count("k", k), 32), [((), 1.0, self._template(text)[1])]
        for _ in range(beam[0][2][0].parse.words.count(HOLE)):
            options = []
            for words, chance, readings in beam:
                chances = self._next(readings)
                best = [i for i in np.argsort(-chances)[:width] if chances[i] > 0]
                options += [((*words, self.words_[i]), chance * chances[i], readings) for i in best]
            options.sort(key=lambda option: -option[1])
            beam = [
                (words, p, _fill(readings, words[-1])) for words, p, readings in options[:width]
            ]
        return Ranking((" ".join(words), float(chance)) for words, chance, _ in beam[:k])

    def top_all(self, X: Any, k: int = 5) -> list[Ranking]:
        """The same for each of many texts."""
        return map_rows(lambda text: self.top(text, k), check_rows(X))

    def sample(self, n: int = 1, template: Any = None, random_state: Any = None) -> list[str]:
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

    def _template(self, text: Any) -> tuple[list[str], list[Reading]]:
        """The words of a text with holes, and its readings."""

        def marked(text: str) -> str:
            return (
                regex.sub("_{3,}", f" {HOLE} ", text) if text.count(HOLE) > 1 else mark_hole(text)
            )

        (parse,) = self._parses([text], marked)
        if not (readings := self._readings(parse)):
            raise FunctorialError(f"the corpus has no structure for {brief(text)}")
        return list(parse.words), readings

    @torch.no_grad()
    def _next(self, readings: list[Reading]) -> NDArray[np.float64]:
        """Each word's chance in the first hole, with the other holes summed over; 0 for "<unk>"."""
        shares = self._joint(readings).softmax(dim=0).tolist() if len(readings) > 1 else [1.0]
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
