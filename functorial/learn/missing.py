"""Missing-word prediction."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from tempfile import TemporaryFile
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from functorial.core import Functor, noise
from functorial.core.filler import ContextFiller
from functorial.core.plan import Ints
from functorial.errors import FunctorialError, RowError, map_rows
from functorial.learn.candidates import Candidates, Choice, list_candidates
from functorial.learn.corpus import put_aside, shards
from functorial.learn.estimator import FEW, PREDICTION_BATCH, Estimator
from functorial.learn.explanation import Explanation, log_odds
from functorial.learn.fillers import pool
from functorial.learn.questions import Example, Questions, divided
from functorial.learn.ranking import Ranking
from functorial.learn.settings import VALIDATE_FROM, Defaults
from functorial.phrase import PhraseFunctor
from functorial.syntax import HOLE, Box, Parse, Type
from functorial.syntax.grammar import check_rows, mark_hole
from functorial.tensor import EncodingNetwork, TensorFunctor
from functorial.tensor.matrices import EncodingMatrices
from functorial.tensor.networks import Encoded

TEMPERATURES = 1.0, 1.2, 1.45, 1.75, 2.1, 2.5
SAMPLED, SAMPLED_FOR_MASKS = 1024, 128  # candidates; a step of masks has far fewer holes
HOLES_A_PASS = 32  # the most that are predicted from one pass over a long text


class Block(NamedTuple):
    """The scores of some holes of one type."""

    questions: Ints
    type: Type
    choice: Choice
    scores: Tensor
    """[questions, candidates]"""


@dataclass(eq=False, repr=False, kw_only=True)
class MissingWord(Estimator):
    """Predicts the word in a hole, marked ``___``. `Settings` has the other arguments.

    One softmax runs over the words of every type that the grammar allows the hole.

    >>> from functorial import Grammar, TensorFunctor
    >>> tiny = Grammar({"cats": "n", "fish": "n", "krill": "n", "eat": "n.r s n.l"})
    >>> lm = MissingWord(TensorFunctor({"n": 4, "s": 1}), grammar=tiny, random_state=0)
    >>> lm = lm.fit(["cats eat fish", "fish eat krill"])
    >>> lm.predict(["? eat krill", "cats eat ___"]).tolist()
    ['fish', 'fish']
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train on sentences, each word a hole in turn; or on given holes and their answers.

        Sentences may also be the path of a file, which is read a part at a time.
        """
        with self._fitting() as random, TemporaryFile() as scratch:
            parts = shards(X) if y is None else iter([check_rows(X)])
            examples = self._first_examples(texts := next(parts), y)
            counts = Counter(dict.fromkeys(self.grammar_.entries, 0))
            counts.update(box for example in examples for box in example.parse.boxes)
            later, rows = [], len(examples)
            for part in self._later_examples(parts, len(texts)):
                counts.update(box for example in part for box in example.parse.boxes)
                later.append(put_aside(part, scratch))
                rows += len(part)
            words, self.candidates_ = list_candidates(counts, not self.grammar_.entries)
            self.words_ = np.array(words, object)
            listed = (Box.word(w, type) for type, own in self.candidates_.items() for w in own)
            self._copy_functor(list(map(Parse.of, dict.fromkeys(chain(counts, listed)))))
            head = self.functor_.filler(examples[0].parse, self.backend)
            training, held_out = map(self._for_training, self._split(examples, random))
            self.temperature_ = 1.0
            rows = len(training) * rows // len(examples)
            reads = [lambda read=read: self._for_training(read()) for read in later]
            self._loop(head, [lambda: training, *reads], rows, training, held_out, random)
            if held_out:
                self.temperature_ = TEMPERATURES[self._tempered(held_out).argmin()]
        return self

    def _first_examples(self, texts: list[Any], y: Any) -> list[Example]:
        if y is None:
            parses, _ = self._read(texts)
            if all(HOLE in parse.words for parse in parses):
                raise FunctorialError(
                    "every row has a hole; give the answers as well, as by fit(*files.read(path))"
                )
            return self._questions.of_sentences(parses)
        answers, examples = check_rows(y, "answers"), []
        for parse, row in zip(*self._read(texts, answers, prepare=mark_hole), strict=True):
            try:
                examples.append(self._questions.answered(parse, answers[row]))
            except FunctorialError as error:
                raise RowError(row, error) from None
        return examples

    def _later_examples(self, parts: Iterator[list[Any]], first: int) -> Iterator[list[Example]]:
        for texts in parts:
            parses = self._parse_together(texts, first=first)
            self.skipped_ += [row for row, parse in enumerate(parses, first) if parse is None]
            first += len(texts)
            yield self._questions.of_sentences(p.coerced(self.output_) for p in parses if p)

    @property
    def _masks(self) -> bool:
        """Whether the text is read anew for each hole, as by a Transformer."""
        return isinstance(self.functor_, PhraseFunctor)

    def _for_training(self, examples: list[Example]) -> list[Example]:
        return divided(examples, 1) if self._masks else examples

    def _default_functor(self) -> Functor:
        if self.grammar_.entries:
            return TensorFunctor({leg.name: 8 for box in self.grammar_.entries for leg in box.legs})
        return TensorFunctor({"n": 128, "s": 128, "p": 128}, EncodingNetwork())

    def _defaults(self, examples: Sequence[Any]) -> Defaults:
        arrows = getattr(self.functor_, "ar", None)
        if isinstance(arrows, EncodingMatrices):
            holes = self._weight(examples)
            return Defaults(
                0.1 if holes < VALIDATE_FROM else 0.05, l2=0.25 / holes, noise=0.15, steps=600
            )
        if isinstance(arrows, Encoded):
            return Defaults(0.003, dropout=0.35, anneal=True, epochs=14)
        if self._masks and len(examples) >= FEW:
            return Defaults(rate=0.003)
        return super()._defaults(examples)

    @cached_property
    def _questions(self) -> Questions:
        return Questions(self.grammar_, self.output_)

    @cached_property
    def _candidates(self) -> Candidates:
        return Candidates(self.candidates_, self.words_.tolist())

    def _answers(self, examples: Sequence[Example]) -> list[str]:
        return [self._candidates.spelling(a) for example in examples for a in example.answers]

    def _scores(self, examples: Sequence[Example], sample: bool = False) -> Iterator[Block]:
        """The candidates' scores for the examples' questions, which are numbered in turn."""
        parses: list[Parse] = []
        holes, questions, weights, question = [], [], [], 0
        for parse, positions, _, rivals in examples:
            own = len(parses)
            parses.append(parse)
            for position in positions:
                others = rivals.get(position, ())
                holes += [
                    (row, position) for row in (own, *range(len(parses), len(parses) + len(others)))
                ]
                questions += [question] * (1 + len(others))
                weights += [1.0, *[other.analysis.weight for other in others]]
                parses += others
                question += 1
        types = dict.fromkeys(parses[row].boxes[position].cod for row, position in holes)
        choices = {type: self._candidates[type] for type in types}
        if sample:
            answers, seed = self._answers(examples), noise.draw()
            size = SAMPLED_FOR_MASKS if self._masks else SAMPLED
            choices = {type: choice.sample(size, answers, seed) for type, choice in choices.items()}
        scored = self.backend_(
            self.functor_, parses, holes, {t: c.boxes for t, c in choices.items()}
        )
        numbers, log_weights = np.array(questions), np.log(weights)
        for type, (which, scores) in scored.items():
            if log_weights[which].any():
                scores = scores + scores.new_tensor(log_weights[which, None])
            yield Block(numbers[which], type, choices[type], scores)

    def _loss(self, batch: Sequence[Any]) -> Tensor:
        return self._losses(batch, [1.0])[0]

    def _losses(self, batch: Sequence[Any], temperatures: Sequence[float]) -> Tensor:
        """The summed loss at each temperature."""
        answers = self._answers(batch)
        asked, blocks, answered, rights = [], [], [], []
        for questions, _, choice, scores in self._scores(batch, sample=self.functor_.training):
            columns = np.array(
                [choice.columns.get(answers[question], -1) for question in questions]
            )
            rows = np.flatnonzero(columns >= 0)
            blocks.append(choice.corrected(scores, rows, columns[rows]))
            asked.append(questions)
            answered.append(questions[rows])
            rights.append(blocks[-1][rows, columns[rows]])
        losses = []
        for t in temperatures:
            totals = torch.cat(
                [(block / t if t != 1 else block).logsumexp(dim=1) for block in blocks]
            )
            whole = pool(totals, np.concatenate(asked), len(answers))
            losses.append(
                (whole - pool(torch.cat(rights) / t, np.concatenate(answered), len(answers))).sum()
            )
        return torch.stack(losses)

    def _judge(self, held_out: Sequence[Any]) -> Tensor:
        # A model grows overconfident well before it grows worse, and a temperature undoes that.
        return self._tempered(held_out).min() / self._weight(held_out)

    @torch.no_grad()
    def _tempered(self, examples: Sequence[Any]) -> Tensor:
        size = PREDICTION_BATCH if self._masks else self.batch_size
        batches = self._batches([example.parse for example in examples], size)
        parts = [self._losses([examples[row] for row in rows], TEMPERATURES) for rows in batches]
        return torch.stack(parts).sum(dim=0)

    def _weight(self, batch: Sequence[Any]) -> float:
        return sum(len(example.answers) for example in batch)

    @torch.no_grad()
    def _logits(self, examples: Sequence[Example]) -> NDArray[np.float64]:
        """[holes, words_]"""
        logits = np.full((int(self._weight(examples)), len(self.words_)), -np.inf)
        ambiguous = any(example.rivals for example in examples)
        for questions, type, _, scores in self._scores(examples):
            cells = np.ix_(questions, self._candidates.numbers(type))
            if ambiguous:
                np.logaddexp.at(logits, cells, scores.cpu().numpy())
            else:
                logits[cells] = scores.cpu().numpy()
        logits /= self.temperature_
        return logits

    def _each(self, X: Any, function: Callable[[NDArray[np.float64]], Any]) -> list[Any]:
        """A function of each hole's distribution over ``words_``, found a batch at a time."""

        def of_part(parses: list[Parse]) -> list[Any]:
            examples = map_rows(self._questions.asked, parses)
            results: list[Any] = [None] * len(examples)
            for rows in self._batches(parses):
                logits = torch.from_numpy(self._logits([examples[row] for row in rows]))
                for row, chances in zip(rows.tolist(), logits.softmax(dim=1).numpy(), strict=True):
                    results[row] = function(chances)
            return results

        return list(chain(*self._in_parts(X, of_part, mark_hole)))

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """For each text with a hole, the probability of each of ``words_``."""
        return np.reshape(self._each(X, np.asarray), (-1, len(self.words_)))

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest word for each text's hole."""
        best = self._each(X, np.argmax)
        return self.words_[best]

    def top(self, text: Any, k: int = 5) -> Ranking:
        """The ``k`` likeliest words for one text's hole, with their probabilities."""
        return self.top_all([text], k)[0]

    def top_all(self, X: Any, k: int = 5) -> list[Ranking]:
        """The same for each of many texts."""
        return self._each(X, lambda chances: Ranking.of(self.words_, chances, k))

    def score(self, X: Any, y: Any = None) -> float:
        """The share of holes whose answer is predicted.

        Without answers, each word of whole sentences is a hole in turn, of the type that it has.
        """
        if y is None:
            return self._score_sentences(self._parses(X))
        predicted, answers = self.predict(X), check_rows(y, "answers")
        if len(answers) != len(predicted) or not answers:
            raise FunctorialError(f"there are {len(predicted)} texts and {len(answers)} answers")
        words = map(self._candidates.spelling, map_rows(self._questions.word, answers))
        return float(np.mean(predicted == list(words)))

    def _score_sentences(self, parses: list[Parse]) -> float:
        most = 1 if self._masks else HOLES_A_PASS
        examples, right = divided(self._questions.of_sentences(parses), most), 0
        if not examples:
            raise FunctorialError("there are no words to score")
        for rows in self._batches([e.parse for e in examples], PREDICTION_BATCH // most):
            batch = [examples[row] for row in rows]
            right += np.sum(self.words_[self._logits(batch).argmax(axis=1)] == self._answers(batch))
        return float(right / self._weight(examples))

    def transform(self, X: Any) -> NDArray[Any]:
        """A vector for each sentence; see `embed`."""
        return self.embed(X)

    def fit_transform(self, X: Any, y: Any = None) -> NDArray[Any]:
        """Train on sentences and return their vectors. ``y`` is for a pipeline's later steps."""
        X = check_rows(X)
        return self.fit(X).transform(X)

    def explain(self, text: Any) -> Explanation:
        """What each word and phrase contributes to the word that is predicted for the hole."""
        (parse,) = self._parses([text], mark_hole)

        def logits(parses: list[Parse]) -> NDArray[np.float64]:
            return self._logits(list(map(self._questions.asked, parses)))

        best = int(logits([parse]).argmax())
        return self._explain(parse, self.words_[best], lambda rows: log_odds(logits(rows), best))

    def diagram(self, text: Any) -> Parse:
        """The model for one hole, as bubbles: the context, an encoding matrix and a softmax.

        ``functor_`` evaluates it to the probabilities of the ``candidates_`` of the hole's type.
        """
        (parse,) = self._parses([text], mark_hole)
        (position,) = self._questions.asked(parse).positions
        if not isinstance(self.backend_, ContextFiller):
            raise FunctorialError("only the model of a TensorFunctor is drawn as a diagram")
        words = self._candidates[parse.boxes[position].cod].boxes
        return self.backend_.diagram(self.functor_, parse, position, words, self.temperature_)
