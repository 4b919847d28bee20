"""Missing-word prediction."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from functorial.core import Functor
from functorial.errors import FunctorialError, brief, check_count, listing
from functorial.learn.estimator import PREDICTION_BATCH, VALIDATE_FROM, Defaults, Estimator
from functorial.learn.heads import make_filler
from functorial.learn.batching import chunks
from functorial.phrase import PhraseFunctor
from functorial.syntax import HOLE, Box, Parse, Type
from functorial.syntax.grammar import check_rows, mark_hole
from functorial.tensor import TensorFunctor

STAND_INS = 1000  # the commonest words are the candidates for a type that training never saw


class Example(NamedTuple):
    """A diagram and its questions: the boxes at ``positions``, each a hole in turn."""

    parse: Parse
    positions: Sequence[int]
    answers: Sequence[str]
    rivals: dict[int, list[Parse]]
    """By position, the diagrams in which that hole has another type."""


class Block(NamedTuple):
    """The scores of some holes of one type."""

    questions: NDArray[np.int64]
    type: Type
    scores: Tensor
    """[questions, candidates]"""


@dataclass(eq=False, repr=False, kw_only=True)
class MissingWord(Estimator):
    """Predicts the word in a hole, marked ``___``. See `Estimator` for the settings.

    One softmax runs over the words of every type that the grammar allows the hole.

    >>> from functorial import Grammar, TensorFunctor
    >>> tiny = Grammar({"cats": "n", "fish": "n", "krill": "n", "eat": "n.r s n.l"})
    >>> lm = MissingWord(TensorFunctor({"n": 4, "s": 1}), grammar=tiny, random_state=0)
    >>> lm.fit(["cats eat fish", "fish eat krill"]).predict(["? eat krill", "cats eat ___"]).tolist()
    ['fish', 'fish']
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train on sentences, each word a hole in turn; or on given holes and their answers."""
        with self._fitting() as random:
            examples = self._sentences(X) if y is None else self._given(X, y)
            counts = Counter(dict.fromkeys(self.grammar_.entries, 0))
            for example in examples:
                boxes = example.parse.boxes
                counts.update(box for box in boxes if box.kind == "word" and box.name != HOLE)
            listed = [Parse([box.name], [box.cod]) for box in self.grammar_.entries]
            self._copy_functor([example.parse for example in examples] + listed)
            self.candidates_: dict[str, list[str]] = {}
            for box, _ in counts.most_common():
                self.candidates_.setdefault(str(box.cod), []).append(box.name)
            self.words_ = np.array(
                list(dict.fromkeys(b.name for b, _ in counts.most_common())), object
            )
            head = make_filler(self.functor_, self.backend, examples[0].parse)
            self._train(head, *self._split(examples, random), random)
        return self

    def _default_functor(self) -> Functor:
        return TensorFunctor({"n": 16, "s": 16, "p": 16})

    def _defaults(self, examples: Sequence[Any]) -> Defaults:
        if not isinstance(self.functor_, TensorFunctor):
            return super()._defaults(examples)
        holes = sum(len(example.positions) for example in examples)
        rate = 0.1 if holes < VALIDATE_FROM else 0.05
        return Defaults(rate, l2=0.25 / holes, noise=0.15, steps=600)

    def _sentences(self, X: Any) -> list[Example]:
        examples = []
        for parse, row in zip(*self._read(X), strict=True):
            if HOLE in (words := parse.words):
                raise FunctorialError(
                    f"row {row} has a hole; give the answers as a second argument"
                )
            positions = [i for i, box in enumerate(parse.boxes) if box.kind == "word"]
            if words:
                examples.append(Example(parse, positions, words, self._rivals(parse)))
        if not examples:
            raise FunctorialError("nothing to train on: the texts have no words")
        return examples

    def _given(self, X: Any, y: Any) -> list[Example]:
        answers, examples = check_rows(y, "answers"), []
        listed = set(self.grammar_.entries)
        for parse, row in zip(*self._read(X, answers, prepare=mark_hole), strict=True):
            _, (position,), _, rivals = self._question(parse, row)
            answer, options = self._answer(answers[row], row), [parse, *rivals.get(position, [])]
            types = [option.boxes[position].cod for option in options]
            fits = [i for i, type in enumerate(types) if not listed or Box(answer, type) in listed]
            if not fits:
                raise FunctorialError(
                    f"row {row}: the hole needs a word of type {listing(types)}, "
                    f"and the lexicon has no such {answer!r}"
                )
            filled = options.pop(fits[0]).replaced(position, answer)
            examples.append(Example(filled, [position], [answer], {position: options}))
        return examples

    def _answer(self, answer: Any, row: int) -> str:
        if not isinstance(answer, str) or len(answer.split()) != 1 or answer.strip() == HOLE:
            raise FunctorialError(f"row {row}: the answer {brief(answer)} is not one word")
        return self.grammar_.spelling(answer.strip())

    def _question(self, parse: Parse, row: int) -> Example:
        positions = [i for i, box in enumerate(parse.boxes) if box.name == HOLE]
        if len(positions) != 1:
            raise FunctorialError(f"row {row}: {parse!r} has {len(positions)} holes, not one")
        return Example(parse, positions, [HOLE], self._rivals(parse))

    def _rivals(self, parse: Parse) -> dict[int, list[Parse]]:
        rivals = self.grammar_.rivals(parse)
        return {i: [rival.coerced(self.output_) for rival in row] for i, row in rivals.items()}

    @cached_property
    def _candidates(self) -> "_Candidates":
        return _Candidates(self.candidates_, self.words_.tolist())

    def _scores(self, examples: Sequence[Example]) -> Iterator[Block]:
        """The scores of every candidate for the examples' questions, numbered in turn."""
        parses: list[Parse] = []
        holes, questions, question = [], [], 0
        for parse, positions, _, rivals in examples:
            own = len(parses)
            parses.append(parse)
            for position in positions:
                others = rivals.get(position, ())
                for row in own, *range(len(parses), len(parses) + len(others)):
                    holes.append((row, position))
                    questions.append(question)
                parses += others
                question += 1
        numbers = np.array(questions)
        scored = self.backend_(self.functor_, parses, holes, self._candidates)
        return (Block(numbers[which], type, scores) for type, (which, scores) in scored.items())

    def _loss(self, batch: Sequence[Any]) -> Tensor:
        answers = [answer for example in batch for answer in example.answers]
        asked, totals, answered, rights = [], [], [], []
        for questions, type, scores in self._scores(batch):
            column = self._candidates.columns(type).get
            columns = np.array([column(answers[question], -1) for question in questions])
            rows = np.flatnonzero(columns >= 0)
            asked.append(questions)
            totals.append(scores.logsumexp(dim=1))
            answered.append(questions[rows])
            rights.append(scores[rows, columns[rows]])
        losses = _pool(totals, asked, len(answers)) - _pool(rights, answered, len(answers))
        return losses.sum()

    def _weight(self, batch: Sequence[Any]) -> float:
        return sum(len(example.answers) for example in batch)

    def _unpack(self, examples: list[Any]) -> list[Any]:
        if not isinstance(self.functor_, PhraseFunctor):
            return examples
        return [  # a Transformer reads the sentence anew for each hole
            Example(parse, [position], [answer], rivals)
            for parse, positions, answers, rivals in examples
            for position, answer in zip(positions, answers, strict=True)
        ]

    @torch.no_grad()
    def _probabilities(self, X: Any) -> Iterator[NDArray[np.float64]]:
        """Batch after batch, each hole's distribution over ``words_``."""
        examples = [self._question(p, row) for row, p in enumerate(self._parses(X, mark_hole))]
        for batch in chunks(examples, PREDICTION_BATCH):
            logits = np.full((len(batch), len(self.words_)), -np.inf)
            for questions, type, scores in self._scores(batch):
                cells = np.ix_(questions, self._candidates.numbers(type))
                logits[cells] = np.logaddexp(logits[cells], scores.cpu().numpy())
            yield torch.from_numpy(logits).softmax(dim=1).numpy()

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """For each text with a hole, the probability of each of ``words_``."""
        parts = list(self._probabilities(X))
        return np.concatenate([np.empty((0, len(self.words_))), *parts])

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest word for each text's hole."""
        best = [column for part in self._probabilities(X) for column in part.argmax(axis=1)]
        return self.words_[best]

    def top(self, text: Any, k: int = 5) -> list[tuple[str, float]]:
        """The ``k`` likeliest words for one text's hole, with their probabilities."""
        row = self.predict_proba([text])[0]
        best = np.argsort(-row, kind="stable")[: check_count("k", k)]
        return [(self.words_[i], float(row[i])) for i in best if row[i] > 0]

    def score(self, X: Any, y: Any) -> float:
        """The share of holes whose answer is predicted."""
        predicted, answers = self.predict(X), check_rows(y, "answers")
        if len(answers) != len(predicted):
            raise FunctorialError(f"there are {len(predicted)} texts but {len(answers)} answers")
        return float(np.mean(predicted == [self._answer(a, row) for row, a in enumerate(answers)]))


class _Candidates(dict[Type, list[Box]]):
    """The words that may fill a hole of each type."""

    def __init__(self, by_type: dict[str, list[str]], words: list[str]) -> None:
        self._by_type, self._stand_ins = by_type, words[:STAND_INS]
        self._number = {word: number for number, word in enumerate(words)}
        self._columns: dict[Type, dict[str, int]] = {}
        self._numbers: dict[Type, NDArray[np.int64]] = {}

    def __missing__(self, type: Type) -> list[Box]:
        words = self._by_type.get(type, self._stand_ins)
        self._columns[type] = {word: column for column, word in enumerate(words)}
        self._numbers[type] = np.array([self._number[word] for word in words])
        return self.setdefault(type, [Box(word, type) for word in words])

    def columns(self, type: Type) -> dict[str, int]:
        """Each candidate's place among those of its type."""
        return self._columns[type]

    def numbers(self, type: Type) -> NDArray[np.int64]:
        """Each candidate's place among all words."""
        return self._numbers[type]


def _pool(parts: list[Tensor], owners: list[NDArray[np.int64]], count: int) -> Tensor:
    """The logarithm of the summed exponentials of each owner's values."""
    values = torch.cat(parts)
    index = torch.as_tensor(np.concatenate(owners), device=values.device)
    peaks = values.new_zeros(count).scatter_reduce(
        0, index, values.detach(), "amax", include_self=False
    )
    return peaks + values.new_zeros(count).index_add(0, index, (values - peaks[index]).exp()).log()
