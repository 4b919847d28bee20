"""From a user's rows and targets to the examples that a task trains on."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from functorial.errors import FunctorialError, brief, renumbered
from functorial.learn.distributed import sharded
from functorial.learn.estimator import Estimator
from functorial.learn.examples import Example, Examples
from functorial.learn.tables import Table, Text, as_columns, as_targets, as_weights
from functorial.syntax import Parse, Treebank
from functorial.syntax.adapters import Prepare, parse_or_skip, parse_rows
from functorial.syntax.languages import common_language
from functorial.syntax.types import SENTENCE

Validation = tuple[Table, Iterable[object] | None]
"""Rows to stop by, and their targets."""


class Intake(Estimator):
    """The part of a `Task` that parses its rows, and learns their shape from the first ones."""

    skipped_: list[int]
    """The training rows that did not parse."""
    language_: str | None
    """That of the training rows, where their parses say one."""

    def examples(self, rows: list[Example[Any]]) -> list[Example[Any]]:
        """What to train on, given the parsed rows with the user's targets, or None for them."""
        return rows

    def _learn_targets(self, rows: list[Example[Any]]) -> list[Example[Any]]:
        """Note what `examples` needs to know of the training targets, such as their classes."""
        return rows

    def _first_examples(
        self,
        X: Table,
        y: Iterable[object] | None,
        sample_weight: ArrayLike | None = None,
        prepare: Prepare = str,
    ) -> list[Example[Any]]:
        """The examples that a fit starts with, which settle the shape of its rows and targets."""
        texts, names = as_columns(X)
        self.columns_ = names or len(texts)
        rows, self.skipped_ = self._parsed(texts, y, sample_weight, prepare)
        if not any(row.weight for row in rows):
            raise FunctorialError(
                f"nothing to train on: {len(texts[0])} rows, and none with a parse and a weight"
            )
        self._learn_parses([parse for row in rows for parse in row.parses])
        rows = self._with_output_type(rows)
        with _naming_rows(rows):
            rows = self._learn_targets(rows)
        examples = self._encoded(rows)
        if not examples:
            raise FunctorialError("nothing to train on: no row has both words and a weight")
        return examples

    def _later_examples(self, texts: list[Text], first: int) -> list[Example[Any]]:
        """The examples of a further stretch of a corpus, whose rows are numbered from ``first``."""
        with renumbered(range(first, first + len(texts))):
            rows, skipped = self._parsed([texts], None)
            self.skipped_ += [first + number for number in skipped]
            return self._encoded(self._with_output_type(rows))

    def _validation(self, validation: Validation) -> list[Example[Any]]:
        if not isinstance(validation, Sequence) or len(validation) != 2:
            raise FunctorialError(f"validation is rows and their targets, not {brief(validation)}")
        if self.validation_fraction:
            raise FunctorialError("give either validation or a validation_fraction, not both")
        X, y = validation
        try:
            rows, _ = self._parsed(self._columns(X, self.columns_), y)
            return self._encoded(self._with_output_type(rows))
        except FunctorialError as error:
            raise FunctorialError(f"in the validation data, {error}") from None

    def _parsed(
        self,
        texts: list[list[Text]],
        y: Iterable[object] | None,
        sample_weight: ArrayLike | None = None,
        prepare: Prepare = str,
    ) -> tuple[list[Example[Any]], list[int]]:
        """The rows that parse, and the numbers of the others. Processes share the work."""
        targets = _targets(y, texts)
        weights = as_weights(sample_weight, len(targets)).tolist()
        read = parse_or_skip if self.on_error == "skip" else parse_rows
        columns = [sharded(partial(read, self.grammar_, prepare=prepare), own) for own in texts]
        rows, skipped = [], []
        for number, parses in enumerate(zip(*columns, strict=True)):
            if None in parses:
                skipped.append(number)
            else:
                rows.append(Example(parses, targets[number], weights[number], number))
        return rows, skipped

    def _learn_parses(self, parses: list[Parse]) -> None:
        """Diagrams that all have one type keep it; otherwise each is coerced to a sentence."""
        types = {parse.cod for parse in parses}
        self.output_ = types.pop() if len(types) == 1 else SENTENCE
        self.language_ = common_language(parse.language for parse in parses)
        if self.language_ is not None and self.grammar_.language not in (None, self.language_):
            self.grammar_ = Treebank(self.language_)  # it refuses texts, and takes parses

    def _with_output_type(self, rows: Examples) -> list[Example[Any]]:
        return [row._replace(parses=self._coerced(row.parses)) for row in rows]

    def _encoded(self, rows: Examples) -> list[Example[Any]]:
        """The `examples` of parsed rows, with a mean weight of 1 and none of 0."""
        with _naming_rows(rows):
            examples = self.examples(list(rows))
        return _with_unit_weight([example for example in examples if example.weight])


def _targets(y: Iterable[object] | None, texts: list[list[Text]]) -> list[object]:
    rows = len(texts[0])
    targets = [None] * rows if y is None else as_targets(y)
    if len(targets) != rows:
        raise FunctorialError(f"there are {rows} texts but {len(targets)} values for them")
    if len(texts) > 1 and rows and isinstance(targets[0], str) and targets in texts:
        raise FunctorialError("the targets are also a column of the texts; give the texts alone")
    return targets


def _naming_rows(rows: Examples) -> AbstractContextManager[None]:
    """Make an error about one of these rows count the skipped ones too."""
    return renumbered([row.number or 0 for row in rows])


def _with_unit_weight(examples: list[Example[Any]]) -> list[Example[Any]]:
    mean = sum(example.weight for example in examples) / max(1, len(examples))
    if mean == 1:
        return examples
    return [example._replace(weight=example.weight / mean) for example in examples]
