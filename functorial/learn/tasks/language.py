"""A normalised language model, which scores texts, fills holes and samples."""

import math
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from random import Random
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from torch import Tensor

from functorial.core import Recipe
from functorial.core.randomness import seeded
from functorial.core.settings import Configurable
from functorial.errors import FunctorialError, brief, check_chance, check_count, map_rows
from functorial.learn.examples import Example, Row
from functorial.learn.explanation import Explanation
from functorial.learn.ranking import Ranking
from functorial.learn.tables import Text, Texts
from functorial.learn.task import JUDGED_ROWS, Examples, Task
from functorial.learn.tasks import adversarial
from functorial.learn.tasks.classifier import Classifier
from functorial.learn.tasks.contracted import Contracted, Language
from functorial.learn.tasks.derived import Derived
from functorial.learn.tasks.distribution import UNKNOWN, Distribution, vocabulary
from functorial.learn.training.corpus import Corpus, shards
from functorial.neural import NeuralFunctor
from functorial.neural.generator import Generator
from functorial.saved import saved
from functorial.syntax import HOLE, Parse, WordSequence
from functorial.syntax.grammar import check_rows
from functorial.syntax.holes import mark_holes
from functorial.syntax.process import has_dependencies
from functorial.tensor import TensorFunctor

NEURAL = Recipe(
    epochs=8, least_steps=100, batch_size=32, dropout=0.1, anneal=True, linear=True, warm_up=20
)


@saved("LanguageModel")
@dataclass(eq=False, repr=False, kw_only=True)
class LanguageModel(Task):
    """Gives texts their probabilities, fills holes and samples. `Settings` has the other arguments.

    A `NeuralFunctor` generates words and their dependencies from left to right. It is the default
    where the grammar gives dependencies, and for "word-sequence". Otherwise a `TensorFunctor`
    gives the words of a structure, which is drawn from counted rules.

    Args:
        slack: For tensors, which it makes the default: the probability of the one structure that
            every text has, a plain chain of words. It covers structures that the corpus lacks.
            By default 0.001 for a lexicon, or else 0.2.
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
                self._start([example.parses[0] for example in training])
            self._train(Corpus(self._with_targets(training)), self._with_targets(held_out), run)
        return self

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
            words += self._count_words(rows)
        if not words:
            raise FunctorialError("there are no texts to score")
        return float(total / words)

    def perplexity(self, X: Texts) -> float:
        """The exponential of the negative `score`."""
        return math.exp(-self.score(X))

    def explain(self, text: Text) -> Explanation:
        """Each word's and phrase's log-probability: under tensors given the rest of the text, and
        under a neural functor given what comes before it."""
        (parse,) = self._row(text)
        return self._distribution.explain(parse)

    def top(self, text: Text, k: int = 5) -> Ranking:
        """The likeliest fillings of all the holes together, with their joint probabilities.

        A filling is its words, with spaces between. They are found by a beam search.
        """
        self._check_has_words()
        (template,) = self._row(text, mark_holes)
        return self._distribution.top(template, k)

    def top_all(self, X: Texts, k: int = 5) -> list[Ranking]:
        """The same for each of many texts."""
        return map_rows(lambda text: self.top(text, k), check_rows(X))

    def sample(
        self,
        n: int = 1,
        template: Text | None = None,
        random_state: int | None = None,
        *,
        discriminator: Classifier | None = None,
        candidates: int | None = None,
    ) -> list[str]:
        """Texts, free or with a template's holes filled. None has an "<unk>".

        With a ``discriminator``, as `train_discriminator` gives, each is drawn from ``candidates``
        samples (by default 8), in proportion to their odds of being real.
        """
        self._check_has_words()
        n, random = check_count("n", n, least=0), Random(random_state)
        given = None if template is None else self._row(template, mark_holes)[0]

        def sampler(count: int) -> list[str]:
            return self._distribution.sample(count, given, random)

        if discriminator is None:
            if candidates is not None:
                raise FunctorialError("candidates has no effect without a discriminator")
            return sampler(n)
        candidates = adversarial.CANDIDATES if candidates is None else candidates
        candidates = check_count("candidates", candidates)
        return adversarial.resample(n, sampler, discriminator, candidates, random)

    def train_discriminator(
        self,
        X: Texts | str | PathLike[str],
        classifier: Classifier | None = None,
        random_state: int | None = None,
    ) -> Classifier:
        """A classifier that tells these texts, as "real", from as many samples, as "sample".

        It is a fitted copy of ``classifier``. By default its functor starts as a copy of this
        model, if that is neural, and otherwise is the usual one.
        """
        self._check_has_words()
        if not isinstance(classifier, Classifier | None):
            raise FunctorialError(f"give a Classifier to train, not {brief(classifier)}")
        parses = (row[0] for part in shards(X) for rows in self._parts(part) for row in rows)
        # Written as samples are, or their spacing would give them away.
        real = [" ".join(self._distribution.words_of(parse)) for parse in parses]
        samples = self.sample(len(real), random_state=random_state)
        if classifier is None:
            classifier = Classifier(grammar=self.grammar_, random_state=random_state)
            if isinstance(model := self._distribution, Derived):
                entropy = -self.score(real[:JUDGED_ROWS])
                classifier.set_params(**adversarial.starting_from(model, entropy))
        return adversarial.discriminate(clone(classifier), real, samples)

    def examples(self, rows: list[Example[Any]]) -> list[Example[Any]]:
        if any(HOLE in row.parses[0].tokens for row in rows):
            raise FunctorialError("a language model trains on whole sentences, without holes")
        return rows

    def _check_settings(self) -> None:
        super()._check_settings()
        check_chance("slack", self.slack or 0)
        check_count("min_count", self.min_count)
        if self.backend is not None:
            raise FunctorialError("a language model has no backend; leave it out")
        if not isinstance(self.functor, NeuralFunctor | TensorFunctor | None):
            raise FunctorialError(
                "a language model needs a TensorFunctor or a NeuralFunctor, "
                f"not a {type(self.functor).__name__}"
            )

    def _start(self, parses: list[Parse]) -> None:
        """Find the words, and make ``functor_`` and ``backend_``."""
        is_derivable = isinstance(self.grammar_, WordSequence) or all(map(has_dependencies, parses))
        if isinstance(self.functor, NeuralFunctor):
            if not is_derivable:
                raise FunctorialError(
                    "a NeuralFunctor generates dependencies, which these parses lack: "
                    "give a TensorFunctor, or grammar='word-sequence'"
                )
            self._start_neural(self.functor, parses)
        elif isinstance(self.functor, TensorFunctor):
            self._start_tensors(self.functor, parses)
        elif is_derivable and self.slack is None:
            self._start_neural(NeuralFunctor(vectors=self._default_vectors), parses)
        else:
            self._start_tensors(TensorFunctor({"n": 128, "s": 128, "p": 128}), parses)

    def _start_neural(self, functor: NeuralFunctor, parses: list[Parse]) -> None:
        if self.slack is not None:
            raise FunctorialError("slack has no effect with a NeuralFunctor; leave it out")
        if functor.meanings is not None:
            raise FunctorialError("a language model cannot use meanings, which see later words")
        self.words_ = vocabulary(map(Derived.words_of, parses), self.min_count)
        started = Derived.start(functor, self.words_, parses)
        self.functor_, self.backend_ = started.functor, started.generator

    def _start_tensors(self, functor: TensorFunctor, parses: list[Parse]) -> None:
        listed = list(dict.fromkeys(box.name for box in self.grammar_.entries))
        if listed and self.min_count != LanguageModel.min_count:
            raise FunctorialError("min_count has no effect with a lexicon; leave it out")
        self.slack_ = (0.001 if listed else 0.2) if self.slack is None else self.slack
        self.words_ = listed or vocabulary(map(Contracted.words_of, parses), self.min_count)
        language = Language(self.grammar_, self.words_)
        started = Contracted.start(functor, language, parses, self.slack_)
        self.functor_, self.structures_ = started.functor, started.structures
        self.backend_ = Configurable()  # a diagram's value is its probability, but for a constant

    @cached_property
    def _distribution(self) -> Distribution[Any]:
        functor, head = self.functor_, self.backend_
        if isinstance(functor, NeuralFunctor) and isinstance(head, Generator):
            return Derived(functor, head)
        assert isinstance(functor, TensorFunctor)
        language = Language(self.grammar_, self.words_)
        return Contracted(functor, language, self.structures_, self.slack_)

    def _with_targets(self, examples: Examples) -> list[Example[Any]]:
        return [Example(parses, self._distribution.target(parses[0])) for parses, *_ in examples]

    def _recipe(self, corpus: Corpus) -> Recipe:
        return NEURAL if isinstance(self.functor_, NeuralFunctor) else Recipe()

    def _batch_loss(self, batch: Examples) -> Tensor:
        return self._distribution.loss([example.target for example in batch])

    def _count_targets(self, batch: Examples) -> float:
        return self._count_words([example.parses for example in batch])

    def _count_words(self, rows: list[Row]) -> int:
        return sum(len(self._distribution.words_of(parse)) + 1 for (parse,) in rows)

    def _directions(self, rows: list[Row]) -> Tensor:
        return self._distribution.directions([parse for (parse,) in rows])

    def _log_probabilities(self, rows: list[Row]) -> NDArray[np.float64]:
        def of_batch(batch: list[Row]) -> Tensor:
            return self._distribution.log_probabilities([parse for (parse,) in batch])

        return self._batched(of_batch, rows).numpy()

    def _check_has_words(self) -> None:
        self._check_fitted()
        if self.words_ == [UNKNOWN]:
            raise FunctorialError(f"no word came {self.min_count} times in the training texts")
