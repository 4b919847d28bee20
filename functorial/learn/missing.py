"""Missing-word prediction."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from functorial.core import Functor, noise
from functorial.errors import FunctorialError, brief, listing
from functorial.learn.batching import chunks
from functorial.learn.candidates import Candidates, Choice
from functorial.learn.corpus import SHARD, shards
from functorial.learn.estimator import PREDICTION_BATCH, Estimator
from functorial.learn.explanation import Explanation, log_odds
from functorial.learn.fillers import ContextFiller, pool
from functorial.learn.heads import make_filler
from functorial.learn.ranking import Ranking
from functorial.learn.settings import VALIDATE_FROM, Defaults
from functorial.phrase import PhraseFunctor
from functorial.syntax import HOLE, Box, Parse, Type
from functorial.syntax.grammar import check_rows, mark_hole
from functorial.tensor import EncodingNetwork, TensorFunctor
from functorial.tensor.matrices import EncodingMatrices
from functorial.tensor.networks import Encoded

TEMPERATURES = 1.0, 1.2, 1.45, 1.75, 2.1, 2.5


class Example(NamedTuple):
    """A diagram and its questions: the boxes at ``positions``, each a hole in turn."""

    parse: Parse
    positions: Sequence[int]
    answers: Sequence[str]
    rivals: dict[int, list[Parse]]
    """By position, the other parses of the text with that hole, weighed against this one."""


class Block(NamedTuple):
    """The scores of some holes of one type."""

    questions: NDArray[np.int64]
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

        Sentences may also be the path of a file with one a line, which is read a part at a time.
        """
        with self._fitting() as random:
            first, *later = shards(X) if y is None else [check_rows(X).copy]
            examples = (
                self._sentences(self._read(first())[0]) if y is None else self._given(first(), y)
            )
            if examples and all(HOLE in example.parse.words for example in examples):
                raise FunctorialError("every row has a hole; give the answers as well")
            rest = [partial(self._shard, read, SHARD * i) for i, read in enumerate(later, start=1)]
            rows, counts = 0, Counter(dict.fromkeys(self.grammar_.entries, 0))
            for part in chain([examples], (read() for read in rest)):
                counts.update(box for example in part for box in example.parse.boxes)
                rows += len(part)
            self._list_candidates(counts)
            self._copy_functor(list(map(Parse.of, counts)))
            head = make_filler(self.functor_, self.backend, examples[0].parse)
            training, held_out = map(self._unpack, self._split(examples, random))
            parts = [lambda: training, *(lambda read=read: self._unpack(read()) for read in rest)]
            self.temperature_ = 1.0
            self._loop(
                head, parts, len(training) * rows // len(examples), training, held_out, random
            )
            if held_out:
                self.temperature_ = TEMPERATURES[self._tempered(held_out).argmin()]
        return self

    def _list_candidates(self, counts: Counter[Box]) -> None:
        words = [box for box, _ in counts.most_common() if box.kind == "word" and box.name != HOLE]
        self.words_ = np.array(list(dict.fromkeys(box.name for box in words)), object)
        self.candidates_: dict[str, list[str]] = {}
        for box in words:
            self.candidates_.setdefault(str(box.cod), []).append(box.name)
        if not words:
            raise FunctorialError("nothing to train on: the texts have no words")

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
        return super()._defaults(examples)

    def _shard(self, read: Callable[[], list[str]], first: int) -> list[Example]:
        parses = self._parse_together(read(), first=first)
        return self._sentences([p.coerced(self.output_) for p in parses if p is not None])

    def _sentences(self, parses: list[Parse]) -> list[Example]:
        """Real text has a blank now and then: it stays as context, and is never an answer."""
        examples = []
        for parse in parses:
            words = {
                i: box.name
                for i, box in enumerate(parse.boxes)
                if box.kind == "word" and box.name != HOLE
            }
            if words:
                examples.append(Example(parse, [*words], [*words.values()], self._rivals(parse)))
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
            # The example's own parse counts as weight 1, so the others are weighed against it.
            weights = [1.0, *(option.analysis.weight for option in options[1:])]
            filled, own = options.pop(fits[0]).replaced(position, answer), weights.pop(fits[0])
            options = [
                option.analysed(replace(option.analysis, weight=weight / own))
                for option, weight in zip(options, weights, strict=True)
            ]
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
    def _candidates(self) -> Candidates:
        return Candidates(self.candidates_, self.words_.tolist())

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
            answers, seed = [a for example in examples for a in example.answers], noise.draw()
            choices = {type: choice.sample(answers, seed) for type, choice in choices.items()}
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
        answers = [answer for example in batch for answer in example.answers]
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
        parts = [self._losses(batch, TEMPERATURES) for batch in chunks(examples, self.batch_size)]
        return torch.stack(parts).sum(dim=0)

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
    def _logits(self, parses: Sequence[Parse], first: int = 0) -> NDArray[np.float64]:
        """[holes, words_]"""
        examples = [self._question(parse, row) for row, parse in enumerate(parses, start=first)]
        logits = np.full((len(examples), len(self.words_)), -np.inf)
        for questions, type, _, scores in self._scores(examples):
            cells = np.ix_(questions, self._candidates.numbers(type))
            if len(set(questions)) < len(questions):  # an ambiguous text, parsed twice at this type
                np.logaddexp.at(logits, cells, scores.cpu().numpy())
            else:
                logits[cells] = np.logaddexp(logits[cells], scores.cpu().numpy())
        return logits / self.temperature_

    def _probabilities(self, X: Any) -> Iterator[NDArray[np.float64]]:
        """Batch after batch, each hole's distribution over ``words_``."""
        for i, batch in enumerate(chunks(self._parses(X, mark_hole), PREDICTION_BATCH)):
            yield torch.from_numpy(self._logits(batch, i * PREDICTION_BATCH)).softmax(dim=1).numpy()

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """For each text with a hole, the probability of each of ``words_``."""
        parts = list(self._probabilities(X))
        return np.concatenate([np.empty((0, len(self.words_))), *parts])

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest word for each text's hole."""
        best = [column for part in self._probabilities(X) for column in part.argmax(axis=1)]
        return self.words_[best]

    def top(self, text: Any, k: int = 5) -> Ranking:
        """The ``k`` likeliest words for one text's hole, with their probabilities."""
        chances = self.predict_proba([text])[0]
        return Ranking.of(self.words_.tolist(), chances, k)

    def score(self, X: Any, y: Any) -> float:
        """The share of holes whose answer is predicted."""
        predicted, answers = self.predict(X), check_rows(y, "answers")
        if len(answers) != len(predicted):
            raise FunctorialError(f"there are {len(predicted)} texts but {len(answers)} answers")
        return float(np.mean(predicted == [self._answer(a, row) for row, a in enumerate(answers)]))

    def transform(self, X: Any) -> NDArray[Any]:
        """A vector for each sentence; see `embed`."""
        return self.embed(X)

    def explain(self, text: Any) -> Explanation:
        """What each word and phrase contributes to the word that is predicted for the hole."""
        (parse,) = self._parses([text], mark_hole)
        best = int(self._logits([parse]).argmax())
        return self._explain(
            parse, self.words_[best], lambda parses: log_odds(self._logits(parses), best)
        )

    def diagram(self, text: Any) -> Parse:
        """The model for one hole, as bubbles: the context, an encoding matrix and a softmax.

        ``functor_`` evaluates it to the probabilities of the ``candidates_`` of the hole's type.
        """
        parse, (position,), _, _ = self._question(self._parses([text], mark_hole)[0], 0)
        if not isinstance(self.backend_, ContextFiller):
            raise FunctorialError("only the model of a TensorFunctor is drawn as a diagram")
        words = self._candidates[parse.boxes[position].cod].boxes
        return self.backend_.diagram(self.functor_, parse, position, words, self.temperature_)
