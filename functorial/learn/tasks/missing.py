"""Missing-word prediction."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from os import PathLike
from tempfile import TemporaryFile
from typing import IO, Any, Self, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import softmax
from torch import Tensor, nn

from functorial.core import Functor, Recipe
from functorial.core.filler import ContextFiller
from functorial.core.holes import ANY_TYPE
from functorial.errors import FunctorialError, listing, map_rows
from functorial.learn.estimator import PREDICTION_BATCH
from functorial.learn.examples import Example, Row
from functorial.learn.explanation import Explanation, log_odds
from functorial.learn.ranking import Ranking
from functorial.learn.tables import Text, Texts, as_targets
from functorial.learn.task import Examples, Task
from functorial.learn.tasks.beam import beam_search
from functorial.learn.tasks.candidates import Candidates, commonest, list_candidates
from functorial.learn.tasks.pretraining import RECIPE, TreeScorer, check_pretraining, vocabulary
from functorial.learn.tasks.questions import Examiner, Quiz, divided, holes_of
from functorial.learn.tasks.scoring import Scorer
from functorial.learn.training.corpus import Corpus, shards
from functorial.learn.training.parsed import ParsedCorpus
from functorial.learn.training.run import Run
from functorial.process.trees import Trees
from functorial.saved import saved
from functorial.syntax import HOLE, Box, Parse
from functorial.syntax.grammar import check_rows
from functorial.syntax.holes import mark_holes
from functorial.tensor import EncodingNetwork, TensorFunctor

TEMPERATURES = 1.0, 1.1, 1.2, 1.45, 1.75, 2.1, 2.5
HOLES_A_PASS = 32  # the most that are predicted from one pass over a long text
TOY_HOLES = 1000  # a corpus with fewer is to be fitted exactly
MAX_HOLES = 100  # in a text that is to be filled
T = TypeVar("T")
Chances = NDArray[np.floating]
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
        words, chances_of = self._chances(candidates)

        def of_part(rows: list[Row]) -> Chances:
            map_rows(_check_one_hole, rows)
            return np.array(self._each(rows, chances_of, np.asarray))

        return np.concatenate([np.empty((0, len(words))), *self._map_parts(of_part, X, mark_holes)])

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
        words, chances_of = self._chances(candidates)

        def of_part(rows: list[Row]) -> list[Ranking]:
            counts = map_rows(_count_holes, rows)
            rankings = self._each(rows, chances_of, lambda chances: Ranking.of(words, chances, k))
            for row in np.flatnonzero(np.array(counts) > 1):
                (parse,) = rows[row]
                rankings[row] = beam_search(parse, counts[row], words, chances_of, self._filled, k)
            return rankings

        return list(chain(*self._map_parts(of_part, X, mark_holes)))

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
        (parse,) = _check_one_hole(self._row(text, mark_holes))
        parse = parse if self.grammar_.entries else _alone(parse)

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
        (parse,) = _check_one_hole(self._row(text, mark_holes))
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
        examples = self._examples(first, y, prepare=str if y is None else mark_holes, learn=True)
        counts = Counter(dict.fromkeys(self.grammar_.entries, 0))
        counts.update(box for example in examples for box in example.parses[0].boxes)
        training, held_out = map(self._for_training, self._split(examples, run))
        corpus, seen = Corpus(training), len(first)
        for texts in parts:
            later = self._examples(texts, None, first=seen)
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
        return corpus, corpus.held_out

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
        return Scorer(self.functor_, self.backend_, candidates, joint=bool(self.grammar_.entries))

    @cached_property
    def _tree_scorer(self) -> TreeScorer:
        return TreeScorer(self.functor_, self.backend_)

    def _chances(self, given: Words) -> tuple[Sequence[str], Callable[[list[Parse]], Chances]]:
        """The words to choose among, and what gives their chances in each parse's first hole."""
        self._check_fitted()
        scorer, columns = self._scorer, slice(None)
        words = scorer.candidates.words
        if given is not None:
            words = list(dict.fromkeys(check_rows(given, "candidates")))
            scorer, columns = self._offering(words)

        def chances_of(parses: list[Parse]) -> Chances:
            logits = scorer.logits(list(map(self._examiner.first_hole, parses)), self.temperature_)
            logits = logits[:, columns].astype(float)
            hopeless = np.flatnonzero(np.isneginf(logits).all(axis=1))
            if hopeless.size:
                raise FunctorialError(f"none of {listing(words)} fits {parses[hopeless[0]]!r}")
            return softmax(logits, axis=1)

        return words, chances_of

    def _offering(self, words: list[str]) -> tuple[Scorer, Any]:
        """A scorer for which these words are candidates, and their columns in its logits."""
        if not words:
            raise FunctorialError("there are no candidates to choose among")
        known = self._scorer.candidates
        spelt = [known.spelling(self._examiner.word(word)) for word in words]
        if not self.grammar_.entries:
            known = known.including(spelt)
        elif unknown := [word for word in spelt if word not in known.words]:
            raise FunctorialError(f"the lexicon lacks {listing(unknown)}")
        return replace(self._scorer, candidates=known), [known.number(word) for word in spelt]

    def _each(
        self,
        rows: list[Row],
        chances_of: Callable[[list[Parse]], Chances],
        function: Callable[[Chances], T],
    ) -> list[T]:
        """A function of the chances in each row's first hole, found a batch at a time."""
        results: dict[int, T] = {}
        for batch in map(np.ndarray.tolist, self._batches(rows)):
            chances = chances_of([rows[row][0] for row in batch])
            results.update(zip(batch, map(function, chances), strict=True))
        return [results[row] for row in range(len(rows))]

    def _filled(self, parse: Parse, word: str) -> Parse:
        """A text with this word in its first hole. A lexicon parses it again, for its type."""
        filled = parse.replaced(holes_of(parse)[0], self._scorer.candidates.spelling(word))
        if self.grammar_.entries:
            return self.grammar_.parse_tokens(filled.tokens).coerced(self.output_)
        return _alone(filled)

    def _filling(self, answer: object) -> str:
        """An answer of one word or more, as `predict` would spell it."""
        words = answer.split() if isinstance(answer, str) and answer.strip() else [answer]
        return " ".join(self._scorer.candidates.spelling(self._examiner.word(w)) for w in words)

    def _count_right(self, rows: list[Row]) -> tuple[int, int]:
        """How many of these sentences' words are predicted, and how many there are."""
        most = 1 if self.functor_.hints.masks_holes else HOLES_A_PASS
        quizzes = list(divided((self._examiner.every_word(parse) for (parse,) in rows), most))
        right = 0
        for batch in self._batches([quiz.parses for quiz in quizzes], PREDICTION_BATCH // most):
            own = [quizzes[row] for row in batch]
            best = self._scorer.logits(own, self.temperature_).argmax(axis=1)
            right += int(np.sum(self.words_[best] == self._scorer.answers(own)))
        return right, int(self._count_targets(quizzes))


def _alone(parse: Parse) -> Parse:
    """A parse without its text's other readings."""
    return parse.replaced(holes_of(parse)[0], HOLE) if parse.analysis.others else parse


def _count_holes(row: Row) -> int:
    count = len(holes_of(row[0]))
    if not 1 <= count <= MAX_HOLES:
        raise FunctorialError(f"{row[0]!r} has {count} holes; mark 1 to {MAX_HOLES} with {HOLE}")
    return count


def _check_one_hole(row: Row) -> Row:
    if (count := _count_holes(row)) > 1:
        raise FunctorialError(
            f"{row[0]!r} has {count} holes; only `top` and `predict` take several"
        )
    return row
