"""Missing-word prediction."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from os import PathLike
from tempfile import TemporaryFile
from typing import IO, Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from functorial.core import Functor, Recipe
from functorial.core.filler import ContextFiller
from functorial.core.holes import ANY_TYPE
from functorial.errors import FunctorialError, map_rows
from functorial.learn.estimator import PREDICTION_BATCH
from functorial.learn.examples import Example, Row
from functorial.learn.explanation import Explanation, log_odds
from functorial.learn.ranking import Ranking
from functorial.learn.tables import Text, Texts, as_targets
from functorial.learn.task import Examples, Task
from functorial.learn.tasks.candidates import Candidates, commonest, list_candidates
from functorial.learn.tasks.filling import Chances, Chooser, alone, check_one_hole
from functorial.learn.tasks.pretraining import RECIPE, TreeScorer, check_pretraining, vocabulary
from functorial.learn.tasks.questions import Examiner, Quiz, divided, holes_of
from functorial.learn.tasks.scoring import NeuralScorer, Scorer
from functorial.learn.training.corpus import Corpus, shards
from functorial.learn.training.parsed import ParsedCorpus
from functorial.learn.training.run import Run
from functorial.neural import NeuralFiller, NeuralFunctor
from functorial.process.trees import Trees
from functorial.saved import saved
from functorial.syntax import HOLE, Box, Parse
from functorial.syntax.grammar import check_rows
from functorial.syntax.holes import mark_holes
from functorial.tensor import EncodingNetwork, TensorFunctor

TEMPERATURES = 1.0, 1.1, 1.2, 1.45, 1.75, 2.1, 2.5
HOLES_A_PASS = 32  # the most that are predicted from one pass over a long text
LEAST_JUDGED = 100  # hidden words of a parsed corpus; fewer are too few to choose an epoch by
TOY_HOLES = 1000  # a corpus with fewer is to be fitted exactly
Words = Iterable[str] | None


@saved("MissingWord")
@dataclass(eq=False, repr=False, kw_only=True)
class MissingWord(Task):
    """Predicts the word in a hole, marked ``___``. `Settings` has the other arguments.

    The probabilities are summed over the types that the grammar finds for the hole.

    >>> from functorial import Grammar, TensorFunctor
    >>> tiny = Grammar({"cats": "n", "fish": "n", "krill": "n", "eat": "n.r s n.l"})
    >>> lm = MissingWord(TensorFunctor({"n": 4, "s": 1}), grammar=tiny, random_state=0)
    >>> lm = lm.fit(["cats eat fish", "fish eat krill"])
    >>> lm.predict(["? eat krill", "cats eat ___"]).tolist()
    ['fish', 'fish']
    """

    def fit(  # type: ignore[override]
        self, X: Texts | str | PathLike[str] | ParsedCorpus, y: Iterable[str] | None = None
    ) -> Self:
        """Train on sentences, each word a hole in turn; or on given holes and their answers.

        Sentences may also be the path of a file, which is read a part at a time, or for a
        `NeuralFunctor` a `ParsedCorpus`.
        """
        with self._fitting() as run, TemporaryFile() as scratch:
            if isinstance(X, ParsedCorpus):
                corpus, held_out = self._start_on_trees(X, y, run)
            else:
                corpus, held_out = self._start_on_texts(X, y, run, scratch)
            self.temperature_ = 1.0
            self._train(corpus, held_out, run)
            if held_out:
                self.temperature_ = TEMPERATURES[self._tempered(held_out).argmin()]
        return self

    def predict_proba(self, X: Texts, candidates: Words = None) -> NDArray[np.float64]:
        """For each text with one hole, the probability of each of ``words_`` or ``candidates``."""
        chooser = self._chooser(candidates)
        parts = self._map_parts(chooser.probabilities, X, mark_holes)
        return np.concatenate([np.empty((0, len(chooser.words))), *parts])

    def predict(self, X: Texts, candidates: Words = None) -> NDArray[np.object_]:
        """The likeliest word for each text's hole; for several, the words with spaces between."""
        return np.array([ranking[0][0] for ranking in self.top_all(X, 1, candidates)], object)

    def top(self, text: Text, k: int = 5, candidates: Words = None) -> Ranking:
        """The ``k`` likeliest words for a text's hole, with their probabilities.

        Several holes are filled together, by a beam search. With ``candidates``, which may be
        words that training never saw, the choice is among those alone.
        """
        return self.top_all([text], k, candidates)[0]

    def top_all(self, X: Texts, k: int = 5, candidates: Words = None) -> list[Ranking]:
        """The same for each of many texts."""
        rankings = partial(self._chooser(candidates).rankings, k=k)
        return list(chain(*self._map_parts(rankings, X, mark_holes)))

    def score_samples(self, X: Texts) -> NDArray[np.float64]:
        """Each text's pseudo-log-likelihood: the sum of its words' log probabilities, each word
        being a hole in turn. The parse stays the one that was found with all words in place.

        A word that is no candidate is scored as if it were one more.
        """
        return np.concatenate([np.empty(0), *self._map_parts(self._pseudo_likelihoods, X)])

    def score(self, X: Texts, y: Iterable[str] | None = None) -> float:
        """The share of texts whose answer is predicted.

        Without answers, each word of whole sentences is a hole in turn, of the type that it has.
        """
        if y is None:
            right, holes = np.sum([(0, 0), *self._map_parts(self._count_right, X)], axis=0)
            if not holes:
                raise FunctorialError("there are no words to score")
            return float(right / holes)
        predicted, answers = self.predict(X), as_targets(y, "answers")
        if len(answers) != len(predicted) or not answers:
            raise FunctorialError(f"there are {len(predicted)} texts and {len(answers)} answers")
        return float(np.mean(predicted == map_rows(self._filling, answers)))

    def transform(self, X: Texts) -> NDArray[np.inexact]:
        """A vector for each sentence; see `embed`."""
        return self.embed(X)

    def fit_transform(self, X: Texts, y: object = None) -> NDArray[np.inexact]:
        """Train on sentences and return their vectors. ``y`` is for a pipeline's later steps."""
        X = next(shards(X))
        return self.fit(X).transform(X)

    def explain(self, text: Text) -> Explanation:
        """What each word and phrase contributes to the word that is predicted for the hole."""
        (parse,) = check_one_hole(self._row(text, mark_holes))
        parse = parse if self.grammar_.entries else alone(parse)

        def logits(rows: list[Row]) -> Chances:
            quizzes = [self._examiner.first_hole(parse) for (parse,) in rows]
            return self._scorer.logits(quizzes, self.temperature_)

        word = self.predict([text])[0]
        best = self._scorer.candidates.number(word)
        explanation = self._explain((parse,), word, lambda rows: log_odds(logits(rows), best))
        assert isinstance(explanation, Explanation)
        return explanation

    def diagram(self, text: Text) -> Parse:
        """The model for one hole, as bubbles: the context, an encoding matrix and a softmax.

        ``functor_`` evaluates it to the probabilities of the ``candidates_`` of the hole's type.
        """
        (parse,) = check_one_hole(self._row(text, mark_holes))
        if not isinstance(self.backend_, ContextFiller):
            raise FunctorialError("only a model of encoding matrices is drawn as a diagram")
        (position,) = holes_of(parse)
        words = self._scorer.candidates[parse.boxes[position].cod].boxes
        functor: Any = self.functor_
        return self.backend_.diagram(functor, parse, position, words, self.temperature_)

    def examples(self, rows: list[Example[Any]]) -> list[Example[Any]]:
        def quiz(row: Example[Any]) -> Quiz:
            if row.target is None:
                return self._examiner.every_word(row.parses[0])
            return self._examiner.answered(row.parses[0], row.target)

        return [example for example in map_rows(quiz, rows) if example.target.positions]

    def head(self, example: Example[Any]) -> nn.Module:
        if isinstance(self.backend, str):
            raise FunctorialError(f"holes cannot be filled with backend={self.backend!r}")
        filler = self.functor_.filler(example.parses[0], self.backend)
        filler.extend(self.functor_, self.words_.tolist())
        return filler

    def _start_on_texts(
        self, X: Texts | str | PathLike[str], y: Iterable[str] | None, run: Run, scratch: IO[bytes]
    ) -> tuple[Corpus, Examples]:
        """Parse the texts, build the model, and return what to train on and to hold out."""
        parts = shards(X if y is None else check_rows(X))
        first = next(parts)
        examples = self._first_examples(first, y, prepare=str if y is None else mark_holes)
        counts = Counter(dict.fromkeys(self.grammar_.entries, 0))
        counts.update(box for example in examples for box in example.parses[0].boxes)
        split = self._split(examples, run)
        training, held_out = (self._for_training(own.examples) for own in split)
        corpus, seen = Corpus(training), len(first)
        for texts in parts:
            later = self._later_examples(texts, first=seen)
            counts.update(box for example in later for box in example.parses[0].boxes)
            corpus.put_aside(self._for_training(later), scratch)
            seen += len(texts)
        # A process has boxes that its parse lacks, so the functor is shown whole parses too.
        parses = [example.parses[0] for example in examples]
        self._build(self._list_candidates(counts) + parses, training[0], run)
        return corpus, held_out

    def _start_on_trees(self, corpus: ParsedCorpus, y: object, run: Run) -> tuple[Any, Any]:
        check_pretraining(self, corpus, y)
        self.columns_, self.skipped_, self.language_ = 1, [], self.grammar_.language
        self.output_ = self.grammar_.parse("").cod
        words = commonest(corpus.counts, corpus.max_words)
        self.words_, self.candidates_ = np.array(words, object), {str(ANY_TYPE): words}
        parses = vocabulary(corpus, words)
        self._build(parses, Example((parses[-1],), None), run)
        held_out = corpus.held_out
        return corpus, held_out if held_out.hidden.sum() >= LEAST_JUDGED else held_out[:0]

    def _learn_targets(self, rows: list[Example[Any]]) -> list[Example[Any]]:
        if all(row.target is None and HOLE in row.parses[0].words for row in rows):
            raise FunctorialError(
                "every row has a hole; give the answers as well, as by fit(*files.read(path))"
            )
        return rows

    def _default_functor(self) -> Functor:
        if self.grammar_.entries:
            return TensorFunctor({leg.name: 8 for box in self.grammar_.entries for leg in box.legs})
        return TensorFunctor(
            {"n": 128, "s": 128, "p": 128}, EncodingNetwork(vectors=self._default_vectors)
        )

    def _list_candidates(self, counts: Counter[Box]) -> list[Parse]:
        """Choose the candidates, and return all that the functor needs weights for."""
        listed = bool(self.grammar_.entries)
        typed = listed or self.functor is None or self.functor.hints.typed_holes
        words, self.candidates_ = list_candidates(counts, any_case=not listed, typed=typed)
        if isinstance(self.backend, NeuralFiller) and not listed:  # it keeps those that it knows
            known = set(map(str.lower, self.backend.words))
            words = [*self.backend.words, *(word for word in words if word.lower() not in known)]
            self.candidates_ = {str(ANY_TYPE): words}
        self.words_ = np.array(words, object)
        entries = (Box.word(word, type) for type, own in self.candidates_.items() for word in own)
        return list(map(Parse.of, dict.fromkeys(chain(counts, entries))))

    def _for_training(self, quizzes: list[Quiz]) -> list[Quiz]:
        masks = self.functor is not None and self.functor.hints.masks_holes
        return list(divided(quizzes, 1)) if masks else quizzes

    def _recipe(self, corpus: Corpus) -> Recipe:
        if isinstance(corpus, ParsedCorpus):
            return RECIPE
        hints = self.functor_.hints
        return hints.few_holes if self._count_targets(corpus.first) < TOY_HOLES else hints.holes

    def _count_targets(self, batch: Examples) -> float:
        if isinstance(batch, Trees):
            return len(batch.words)
        return sum(len(quiz.target.answers) for quiz in batch)

    def _batch_loss(self, batch: Examples) -> Tensor:
        if isinstance(batch, Trees):
            return self._tree_scorer.training_loss(batch)
        return self._scorer.losses(batch, [1.0])[0]

    def _mean_loss(self, examples: Examples) -> Tensor:
        # A model grows overconfident well before it grows worse, and a temperature undoes that.
        return self._tempered(examples).min()

    @torch.no_grad()
    def _tempered(self, quizzes: Examples) -> Tensor:
        """The mean loss at each of the `TEMPERATURES`."""
        if isinstance(quizzes, Trees):
            return self._tree_scorer.mean_losses(quizzes, TEMPERATURES)
        size = PREDICTION_BATCH if self.functor_.hints.masks_holes else PREDICTION_BATCH // 4
        batches = self._batches([quiz.parses for quiz in quizzes], size)
        parts = [self._scorer.losses([quizzes[i] for i in rows], TEMPERATURES) for rows in batches]
        return torch.stack(parts).sum(dim=0) / self._count_targets(quizzes)

    @cached_property
    def _examiner(self) -> Examiner:
        return Examiner(self.grammar_, self.output_)

    @cached_property
    def _scorer(self) -> Scorer:
        candidates = Candidates(self.candidates_, self.words_.tolist())
        if isinstance(self.backend_, NeuralFiller) and not candidates.typed:
            assert isinstance(self.functor_, NeuralFunctor)
            return NeuralScorer(self.functor_, self.backend_, candidates, joint=False)
        return Scorer(self.functor_, self.backend_, candidates, joint=bool(self.grammar_.entries))

    @cached_property
    def _tree_scorer(self) -> TreeScorer:
        assert isinstance(self.functor_, NeuralFunctor) and isinstance(self.backend_, NeuralFiller)
        return TreeScorer(self.functor_, self.backend_)

    def _chooser(self, candidates: Words) -> Chooser:
        self._check_fitted()
        return Chooser(self._scorer, self._examiner, self.temperature_, candidates)

    def _filling(self, answer: object) -> str:
        """An answer of one word or more, as `predict` would spell it."""
        words = answer.split() if isinstance(answer, str) and answer.strip() else [answer]
        return " ".join(self._scorer.candidates.spelling(self._examiner.word(w)) for w in words)

    def _every_word(self, rows: list[Row], most: int, size: int) -> Iterator[list[Quiz]]:
        """Batches of ``size`` passes in which each word is a hole, at ``most`` so many a pass."""
        if self.functor_.hints.masks_holes:
            most, size = 1, PREDICTION_BATCH
        whole = [self._examiner.every_word(self._scorer.as_read(parse)) for (parse,) in rows]
        quizzes = list(divided((q._replace(number=row) for row, q in enumerate(whole)), most))
        for batch in self._batches([quiz.parses for quiz in quizzes], size):
            yield [quizzes[row] for row in batch]

    def _count_right(self, rows: list[Row]) -> tuple[int, int]:
        """How many of these sentences' words are predicted, and how many there are."""
        right = holes = 0
        for quizzes in self._every_word(rows, HOLES_A_PASS, PREDICTION_BATCH // HOLES_A_PASS):
            best = self._scorer.logits(quizzes, self.temperature_).argmax(axis=1)
            right += int(np.sum(self.words_[best] == self._scorer.answers(quizzes)))
            holes += len(best)
        return right, holes

    def _pseudo_likelihoods(self, rows: list[Row]) -> NDArray[np.float64]:
        sums = np.zeros(len(rows))
        most, size = HOLES_A_PASS, PREDICTION_BATCH // HOLES_A_PASS
        if isinstance(self._scorer, NeuralScorer):  # it never holds all holes' scores at once
            most, size = sys.maxsize, PREDICTION_BATCH // 2
        for quizzes in self._every_word(rows, most, size):
            owners = np.array([quiz.number for quiz in quizzes for _ in quiz.target.answers])
            np.add.at(sums, owners, self._scorer.log_chances(quizzes, self.temperature_))
        return sums
