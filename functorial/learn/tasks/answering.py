"""Answering questions about stories."""

from collections.abc import Hashable, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn
from torch.nn.functional import pad

from functorial.core import Functor, Recipe
from functorial.errors import FunctorialError, brief, map_rows
from functorial.learn.examples import Example, Row
from functorial.learn.explanation import Explanation
from functorial.learn.heads.answers import NEVER, Answers
from functorial.learn.heads.choice import choose_head
from functorial.learn.ranking import Ranking
from functorial.learn.settings import GrammarLike
from functorial.learn.tables import Table, Text, as_targets, as_weights
from functorial.learn.task import Examples, Task, weighted_sum
from functorial.learn.tasks.classifier import TEMPERATURES
from functorial.learn.tasks.evidence import Evidence, weigh_sentences
from functorial.learn.training.corpus import Corpus
from functorial.learn.training.run import Run
from functorial.neural import NeuralFunctor
from functorial.saved import saved
from functorial.syntax import Parse
from functorial.syntax.adapters import parse_rows
from functorial.syntax.languages import ENGLISH
from functorial.text import Question, Story
from functorial.text.boxes import anonymous
from functorial.text.mentions import singular

ARTICLES = "the", "a", "an"
DIM = 32
SOLVED = 0.003  # a loss on both training and held-out rows after which there is nothing to learn
EPOCHS, BATCH_SIZE, BOXES_A_BATCH = 35, 32, 1 << 16
# Opposites such as "left" and "right" have nearly one pretrained vector. Unless they start apart
# and move slowly, they merge before the sentences' actions have learnt to need the difference.
WORD_SPREAD, NEURAL_RATE = 0.3, 0.002
NEURAL_L2 = 1.5e-4  # or those actions memorise the stories
LogChances = dict[Hashable, float]
"""The logarithm of the probability of each answer to a question."""


@saved("QuestionAnswering")
@dataclass(eq=False, repr=False, kw_only=True)
class QuestionAnswering(Task):
    """Learns from (story, question) rows and their answers. `Settings` has the arguments.

    With the neural functor, an answer is one of ``labels_`` or an entity of the story, whatever
    its name. Other functors and grammars choose among the answers that training saw. Held-out
    rows, if there are any, set ``temperature_``, which calibrates the probabilities.

    >>> rows = [("Ada went to the park.", "Where is Ada?")]
    >>> model = QuestionAnswering(epochs=20, random_state=0).fit(rows, ["park"])
    >>> model.predict([("Eve went to the lighthouse.", "Where is Eve?")]).tolist()
    ['lighthouse']
    """

    grammar: GrammarLike = "discocirc"
    temperature_ = 1.0
    _handed_on = ("temperature_",)

    def fit(
        self,
        X: Table,
        y: Iterable[object] | None = None,
        sample_weight: ArrayLike | None = None,
        validation: tuple[Table, Iterable[object] | None] | None = None,
    ) -> Self:
        """Train on (story, question) rows, each a text or a parse, and an answer for each."""
        if y is None:
            raise FunctorialError("question answering needs answers: call fit(rows, answers)")
        return super().fit(X, y, sample_weight, validation)

    def predict(self, X: Table) -> NDArray[Any]:
        """The likeliest answer of each row."""
        answers = [max(own, key=own.__getitem__) for own in self._all_log_chances(X)]
        are_mixed = len(set(map(type, answers))) > 1
        return np.array(answers, dtype=object if are_mixed else None)

    def top(self, row: Sequence[Text], k: int = 5) -> Ranking:
        """The ``k`` likeliest answers of one (story, question), with their probabilities."""
        [logs] = self._all_log_chances([row])
        return Ranking.of(list(logs), np.exp(list(logs.values())), k)

    def score(self, X: Table, y: Iterable[object], sample_weight: ArrayLike | None = None) -> float:
        """The share of the rows, by weight, that are answered rightly."""
        given, answers = self.predict(X).tolist(), map_rows(_checked, as_targets(y, "answers"))
        if len(answers) != len(given) or not answers:
            raise FunctorialError(f"there are {len(given)} rows and {len(answers)} answers")
        right = [self._key(a) == self._key(b) for a, b in zip(given, answers, strict=True)]
        return float(np.average(right, weights=as_weights(sample_weight, len(right))))

    def explain(self, row: Sequence[Text]) -> Evidence | Explanation | tuple[Explanation, ...]:
        """What each sentence of the story contributes to the likeliest answer.

        With a grammar that makes no stories, it is what each word of the two texts does.
        """
        [answer] = self.predict([row]).tolist()

        def odds(rows: list[Row]) -> NDArray[np.float64]:
            return np.array([_log_odds(logs, answer) for logs in self._log_chances(rows)])

        if not self.reads_stories_:
            return self._explain(self._row(row), answer, odds)
        story, question = self._asked(*parse_rows(self.grammar_, row))
        return weigh_sentences(
            story, answer, lambda stories: odds([self._joined(own, question) for own in stories])
        )

    def outputs(self, X: Table) -> NDArray[np.inexact]:
        """For each row, the scores of ``labels_`` and then of its entities, padded to one width."""
        rows = [row for part in self._parts(X) for row in part]
        return self._scores(rows).numpy() if rows else np.empty(0)

    def examples(self, rows: list[Example[Any]]) -> list[Example[Any]]:
        """Each target becomes the columns that name the answer. A row with none is left out."""
        examples = []
        for row, answer in zip(rows, _answers(rows), strict=True):
            wanted, keys = self._key(answer), map(self._key, self._candidates(row.parses))
            right = tuple([column for column, key in enumerate(keys) if key == wanted])
            examples.append(row._replace(target=right, weight=row.weight if right else 0.0))
        return examples

    def head(self, example: Example[Any]) -> nn.Module:
        if not self.points_:
            size = len(self.labels_)
            return choose_head(self.functor_, self.backend, example.parses, size, "classes")
        meanings = self.functor_.read(example.parses[:1])
        assert meanings.wires is not None
        slots, content = meanings.wires.contents.shape[1:]
        new = Answers(meanings.features.shape[1], slots, content, self.roles_, len(self.labels_))
        if self.backend is None:
            return new
        if (
            not isinstance(self.backend, Answers)
            or self.backend.get_extra_state() != new.get_extra_state()
        ):
            raise FunctorialError(
                "the backend must be that of a QuestionAnswering with the same sizes, kinds of "
                f"question and labels, not {brief(self.backend)}"
            )
        return deepcopy(self.backend)

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """``targets`` is true in each column that names a row's answer."""
        return -outputs.log_softmax(dim=1).masked_fill(~targets, NEVER).logsumexp(dim=1)

    # Rows. They are (story, question) where answers point at wires, and otherwise one closed
    # diagram; with a grammar that makes no stories, they stay pairs of texts.

    def _learn_parses(self, parses: list[Parse]) -> None:
        texts = self.columns_ if isinstance(self.columns_, int) else len(self.columns_)
        if texts != 2:
            raise FunctorialError("each row must be two texts: a story, and then a question")
        super()._learn_parses(parses)
        self.reads_stories_ = any(isinstance(parse, Story) for parse in parses)
        self.points_ = self.reads_stories_ and (self.functor is None or self.functor.hints.wires)

    def _coerced(self, row: Sequence[Parse]) -> Row:
        if not self.reads_stories_:
            return super()._coerced(row)
        return self._joined(*self._asked(*row)) if len(row) == 2 else tuple(row)

    def _asked(self, story: Parse, question: Parse) -> tuple[Story, Question]:
        story = story if isinstance(story, Story) else Story.from_parses(story)
        return story, story.question(question)

    def _joined(self, story: Story, question: Question) -> Row:
        return (story, question) if self.points_ else (story >> question,)

    def _entities(self, row: Row) -> Sequence[str]:
        return row[0].entities if self.points_ and isinstance(row[0], Story) else ()

    # Answers.

    def _candidates(self, row: Row) -> list[Hashable]:
        """The answer that each column of a row's scores stands for."""
        return [*self.labels_, *self._entities(row)]

    def _learn_targets(self, rows: list[Example[Any]]) -> list[Example[Any]]:
        answers = _answers(rows)
        self.answers_ = list(dict.fromkeys(answers))
        """Those of the training rows, whose spelling predictions take."""
        labels = {
            self._key(answer): answer
            for answer, row in zip(answers, rows, strict=True)
            if self._key(answer) not in map(self._key, self._entities(row.parses))
        }
        self.labels_ = sorted(labels.values(), key=str)
        questions = [row.parses[-1] for row in rows]
        roles = [role for q in questions if isinstance(q, Question) for role in q.act.roles]
        self.roles_ = sorted({word for role in roles for word in role.split()})
        return rows

    def _key(self, answer: Hashable) -> Hashable:
        """What answers share that differ only in case, an English article or number."""
        if not isinstance(answer, str):
            return answer
        words = answer.lower().split()
        if self.language_ not in (None, ENGLISH):
            return " ".join(words)
        if len(words) > 1 and words[0] in ARTICLES:
            del words[0]
        return " ".join(map(singular, words))

    @cached_property
    def _spellings(self) -> dict[Hashable, Hashable]:
        return {self._key(answer): answer for answer in reversed(self.answers_)}

    def _all_log_chances(self, X: Table) -> list[LogChances]:
        return [own for part in self._map_parts(self._log_chances, X) for own in part]

    def _log_chances(self, rows: list[Row]) -> list[LogChances]:
        """Those of each row. Candidates that are one answer add up."""
        by_column = (self._scores(rows).double() / self.temperature_).log_softmax(dim=1)
        found = []
        for row, columns in zip(rows, by_column.tolist(), strict=True):
            logs: LogChances = {}
            for name, log in zip(self._candidates(row), columns, strict=False):  # some are padding
                answer = self._spellings.get(self._key(name), name)
                logs[answer] = float(np.logaddexp(logs.get(answer, -np.inf), log))
            found.append(logs)
        return found

    def _scores(self, rows: Sequence[Row]) -> Tensor:
        width = max(len(self._candidates(row)) for row in rows)

        def padded(batch: list[Row]) -> Tensor:
            outputs = self._outputs(batch)
            return pad(outputs, (0, width - outputs.shape[1]), value=NEVER)

        return self._batched(padded, rows)

    # Training.

    def _default_functor(self) -> Functor:
        functor = NeuralFunctor(DIM, vectors=self._default_vectors)
        functor.embedding.spread = WORD_SPREAD
        return functor

    def _fit(self, examples: Examples, held_out: Examples, run: Run) -> None:
        self.temperature_ = self._earlier.get("temperature_", 1.0)
        super()._fit(examples, held_out, run)
        if held_out:
            self.temperature_ = TEMPERATURES[self._tempered_losses(held_out).argmin()]

    def _build(self, vocabulary: Sequence[Parse], example: Example[Any], run: Run) -> None:
        read = [anonymous(p.act.process) if isinstance(p, Question) else p for p in vocabulary]
        super()._build(read, example, run)

    def _recipe(self, corpus: Corpus) -> Recipe:
        if not self.reads_stories_:
            return super()._recipe(corpus)
        recipe = self.functor_.hints.few_texts  # a story's logic is to be fitted exactly too
        if self.points_:
            recipe = Recipe(rate=NEURAL_RATE, prior=NEURAL_L2 * corpus.rows)
        return replace(
            recipe, epochs=EPOCHS, batch_size=BATCH_SIZE, boxes_a_batch=BOXES_A_BATCH, anneal=True
        )

    def _after_epoch(self, record: dict[str, float]) -> bool:
        is_solved = max(record["loss"], record.get("validation_loss", np.inf)) < SOLVED
        return super()._after_epoch(record) or (is_solved and self.epochs is None)

    def _outputs(self, rows: Sequence[Row]) -> Tensor:
        if not self.points_:
            return super()._outputs(rows)
        stories, questions = zip(*rows, strict=True)
        asked = [question.act for question in questions if isinstance(question, Question)]
        vectors = self.functor_.read([anonymous(act.process) for act in asked]).features
        return self.backend_(self.functor_.read(stories).wires, vectors, asked)

    def _batch_loss(self, batch: Examples) -> Tensor:
        return self._summed_loss(self._outputs([example.parses for example in batch]), batch)

    def _mean_loss(self, examples: Examples) -> Tensor:
        return self._tempered_losses(examples).min()

    def _tempered_losses(self, examples: Examples) -> Tensor:
        """The mean loss at each of the `TEMPERATURES`."""
        scores = self._scores([example.parses for example in examples])
        losses = [self._summed_loss(scores / t, examples) for t in TEMPERATURES]
        return torch.stack(losses) / len(examples)

    def _summed_loss(self, scores: Tensor, examples: Examples) -> Tensor:
        is_right = np.zeros(scores.shape, bool)
        for row, example in zip(is_right, examples, strict=True):
            row[list(example.target)] = True
        losses = self.loss(scores, torch.as_tensor(is_right, device=scores.device))
        return weighted_sum(losses, examples)


def _log_odds(logs: LogChances, answer: Hashable) -> float:
    others = [log for other, log in logs.items() if other != answer]
    return logs[answer] - np.logaddexp.reduce([NEVER, *others])


def _answers(rows: Examples) -> list[Hashable]:
    return map_rows(_checked, [row.target for row in rows])


def _checked(answer: object) -> Hashable:
    answer = answer.item() if isinstance(answer, np.generic) else answer
    is_blank = isinstance(answer, str) and not answer.strip()
    if not isinstance(answer, str | int | float) or answer != answer or is_blank:
        raise FunctorialError(
            f"an answer is a text, a number or a truth value, not {brief(answer)}"
        )
    return answer
