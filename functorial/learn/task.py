"""Fitting. A task says what its examples, its head and its loss are; the rest is shared."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from functorial.core import Functor, Recipe
from functorial.core.hints import FITTING
from functorial.core.randomness import seeded
from functorial.errors import FunctorialError, RowError, brief
from functorial.learn.distributed import sharded
from functorial.learn.estimator import Estimator, Prepare
from functorial.learn.examples import Example, Row
from functorial.learn.tables import Table, Text, as_columns, as_targets, as_weights
from functorial.learn.training.corpus import Corpus
from functorial.learn.training.loop import Loop, Objective
from functorial.learn.training.run import Run
from functorial.learn.training.splitting import hold_out
from functorial.neural import NeuralFunctor
from functorial.phrase import PhraseFunctor, Transformer
from functorial.syntax import Parse, Treebank
from functorial.syntax.adapters import as_grammar, parse_rows
from functorial.syntax.languages import ENGLISH, common_language
from functorial.syntax.types import SENTENCE

TOY_ROWS = 200  # a corpus of fewer is to be fitted exactly
JUDGED_ROWS = 256  # training rows that stand in for held-out ones, where there are none
Examples = Sequence[Example[Any]]


class Task(Estimator):
    """An estimator that trains a functor. `Settings` has its arguments.

    A task of your own is a subclass with `head` and `loss`, and `examples` if its targets are not
    numbers already.
    """

    skipped_: list[int]
    """The training rows that did not parse."""

    def examples(self, rows: list[Example[Any]]) -> list[Example[Any]]:
        """What to train on, given the parsed rows with the user's targets, or None for them."""
        return rows

    def head(self, example: Example[Any]) -> nn.Module:
        """A new module from the `Meanings` of each text of a batch's rows to their outputs.

        ``functor_`` is ready, so reading the example's parses tells the sizes.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a method `head`")

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """A loss for each row of a batch. Where there are no targets, they are zeros."""
        raise NotImplementedError(f"{type(self).__name__} needs a method `loss`")

    def fit(
        self,
        X: Table,
        y: Iterable[object] | None = None,
        sample_weight: ArrayLike | None = None,
        validation: tuple[Table, Iterable[object] | None] | None = None,
    ) -> Self:
        """Train on rows, each a text, a parse or a diagram, or a tuple of those.

        ``validation`` is a pair of rows and targets to stop by, so that no rows are held out.
        """
        with self._fitting() as run:
            examples = self._examples(X, y, sample_weight, learn=True)
            if validation is None:
                examples, held_out = self._split(examples, run)
            else:
                held_out = self._validation(validation)
            self._fit(examples, held_out, run)
        return self

    def outputs(self, X: Table) -> NDArray[np.inexact]:
        """The head's outputs for each row."""
        parts = self._map_parts(lambda rows: self._batched(self._outputs, rows), X)
        return torch.cat(parts).numpy() if parts else np.empty(0)

    # What the library's own tasks change, besides the three hooks.

    def _default_functor(self) -> Functor:
        if isinstance(self.backend, Transformer):
            return PhraseFunctor(vectors=self._default_vectors)
        return NeuralFunctor(vectors=self._default_vectors)

    @property
    def _default_vectors(self) -> str | None:
        """The bundled ones, unless the texts are in another language."""
        return "english" if self.language_ in (None, ENGLISH) else None

    def _learn_targets(self, rows: list[Example[Any]]) -> list[Example[Any]]:
        """Note what `examples` needs to know of the training targets, such as their classes."""
        return rows

    def _stratum(self, example: Example[Any]) -> int:
        """The group of examples whose share a split keeps."""
        return 0

    def _outputs(self, rows: Sequence[Row]) -> Tensor:
        return self.backend_(*self._read(rows))

    def _batch_loss(self, batch: Examples) -> Tensor:
        """The summed loss of some examples."""
        outputs = self._outputs([example.parses for example in batch])
        given = np.array([0.0 if example.target is None else example.target for example in batch])
        dtype = outputs.dtype if given.dtype.kind == "f" else None
        losses = self.loss(outputs, torch.as_tensor(given, dtype=dtype, device=outputs.device))
        return weighted_sum(losses, batch)

    def _count_targets(self, batch: Examples) -> float:
        """How many things that loss is a sum over."""
        return len(batch)

    def _mean_loss(self, examples: Examples) -> Tensor:
        """What held-out examples are judged by."""
        batches = self._batches([example.parses for example in examples])
        losses = [self._batch_loss([examples[row] for row in rows]) for rows in batches]
        return torch.stack(losses).sum() / self._count_targets(examples)

    def _penalty(self) -> Tensor | float:
        """What training adds to the mean loss."""
        return 0.0

    def _recipe(self, corpus: Corpus) -> Recipe:
        hints = self.functor_.hints
        if corpus.rows < TOY_ROWS:
            return hints.few_texts
        return hints.pairs if hints.pairs and len(corpus.first[0].parses) > 1 else hints.texts

    # The steps of a fit.

    @contextmanager
    def _fitting(self) -> Iterator[Run]:
        """Check the settings and forget the last fit, unless this one fails before it trains."""
        self._check_settings()
        run, before = Run.start(self.random_state, self.checkpoint), self.__dict__
        self.__dict__ = {
            name: value
            for name, value in before.items()
            if not name.endswith("_") and not self._is_cached(name)
        }
        outside = FITTING.set(True)
        try:
            self.grammar_ = as_grammar(self.grammar)
            yield run
            self._hand_on()
            if run.checkpoint:
                run.checkpoint.remove()
        except BaseException:
            if not hasattr(self, "history_"):
                self.__dict__ = before
            raise
        finally:
            FITTING.reset(outside)

    def _examples(
        self,
        X: Table,
        y: Iterable[object] | None,
        sample_weight: ArrayLike | None = None,
        prepare: Prepare = str,
        learn: bool = False,
        first: int = 0,
    ) -> list[Example[Any]]:
        """The examples of rows that are numbered from ``first``, with a mean weight of 1.

        With ``learn`` they are the first of a fit, and settle the shape of its rows and targets.
        """
        if learn:
            texts, names = as_columns(X)
            self.columns_, self.skipped_ = names or len(texts), []
        else:
            texts = self._columns(X, self.columns_)
        targets = _targets(y, texts)
        weights = as_weights(sample_weight, len(targets)).tolist()
        parsed = self._parse_training_rows(texts, prepare, first)
        if learn or first:
            self.skipped_ += [first + row for row in range(len(targets)) if row not in parsed]
        if learn:
            self._learn_parses([parse for row in parsed.values() for parse in row], len(targets))
        rows = [
            Example(self._coerced(parsed[i]), targets[i], weights[i], first + i) for i in parsed
        ]
        try:
            examples = self.examples(self._learn_targets(rows) if learn else rows)
        except RowError as error:
            raise RowError(first + list(parsed)[error.row], error.problem) from None
        if learn and not any(example.weight for example in examples):
            raise FunctorialError("nothing to train on: no row has both words and a weight")
        return _with_unit_weight([example for example in examples if example.weight])

    def _parse_training_rows(
        self, texts: list[list[Text]], prepare: Prepare, first: int
    ) -> dict[int, Row]:
        """The rows that parse, by their numbers. Processes share the work."""
        skip = self.on_error == "skip"

        def parse(part: Sequence[Text], start: int) -> list[Parse | None]:
            return parse_rows(self.grammar_, part, skip, prepare, first + start)

        rows: Iterable[Any] = zip(*[sharded(parse, column) for column in texts], strict=True)
        return {number: row for number, row in enumerate(rows) if None not in row}

    def _learn_parses(self, parses: list[Parse], given: int) -> None:
        """Diagrams that all have one type keep it; otherwise each is coerced to a sentence."""
        if not parses:
            raise FunctorialError(f"nothing to train on: {given} rows, and none with a parse")
        types = {parse.cod for parse in parses}
        self.output_ = types.pop() if len(types) == 1 else SENTENCE
        self.language_ = common_language(parse.language for parse in parses)
        if self.language_ is not None and self.grammar_.language not in (None, self.language_):
            self.grammar_ = Treebank(self.language_)  # it refuses texts, and takes parses

    def _validation(self, validation: tuple[Table, Iterable[object] | None]) -> list[Example[Any]]:
        if not isinstance(validation, Sequence) or len(validation) != 2:
            raise FunctorialError(f"validation is rows and their targets, not {brief(validation)}")
        if self.validation_fraction:
            raise FunctorialError("give either validation or a validation_fraction, not both")
        try:
            return self._examples(*validation)
        except FunctorialError as error:
            raise FunctorialError(f"in the validation data, {error}") from None

    def _split(self, examples: Examples, run: Run) -> tuple[list[Example[Any]], list[Example[Any]]]:
        """The examples to train on, and those to hold out."""
        fraction = self.validation_fraction
        if fraction is None and self._earlier:  # the model may have seen any of these rows
            fraction = 0
        return hold_out(examples, fraction, self._stratum, run.random)

    def _fit(self, examples: Examples, held_out: Examples, run: Run) -> None:
        # Words that only held-out rows have get no weights, as unseen words will not.
        texts = (parse for example in examples for parse in example.parses)
        parses = [own for parse in texts for own in (parse, *parse.analysis.others)]
        untouched = self.epochs == 0 and self.functor is not None and self.functor.vocabulary
        self._build([] if untouched else parses, examples[0], run)
        self._train(Corpus(examples), held_out, run)

    def _build(self, vocabulary: Sequence[Parse], example: Example[Any], run: Run) -> None:
        """Make ``functor_``, with weights for the words of these parses, and ``backend_``."""
        with seeded(run.seed):
            functor = self._default_functor() if self.functor is None else deepcopy(self.functor)
            self.functor_ = functor.extend(vocabulary).eval()
            with torch.no_grad():
                self.backend_ = self.head(example).to(self.functor_.dtype)

    def _train(self, corpus: Corpus, held_out: Examples, run: Run) -> None:
        model = nn.ModuleList([self.functor_, self.backend_]).to(
            self.device or self.functor_.device
        )
        targets = self._count_targets(corpus.first) * corpus.rows / len(corpus.first)
        recipe = self._settled(self._recipe(corpus), corpus, self.functor_)
        steps = math.ceil(corpus.rows / recipe.batch_size)
        if run.checkpoint:
            job = [self._job(), recipe, corpus.rows, *corpus.first, *held_out]
            run.checkpoint.claim(run.seed, job)

        def penalised_loss(batch: Examples) -> Tensor:
            return self._batch_loss(batch) + self._count_targets(batch) * self._penalty()

        def judge() -> Tensor:
            if held_out:
                return self._mean_loss(held_out)
            return self._mean_loss(corpus.first[:JUDGED_ROWS]) + self._penalty()

        loop = Loop(
            model=model,
            objective=Objective(penalised_loss, self._count_targets, judge),
            held_out=bool(held_out),
            batches=corpus.batcher(recipe.batch_size, self.functor_.hints.sequences),
            steps=steps,
            optimiser=self._optimiser(self.functor_, self.backend_, recipe, targets, steps),
            recipe=recipe,
            patience=self.patience,
            run=run,
            verbose=self.verbose,
            after_epoch=self._after_epoch,
        )
        self.history_ = loop.history
        loop.train()

    def _after_epoch(self, record: dict[str, float]) -> bool:
        """Call every callback, and say whether one asks to stop."""
        callbacks: Sequence[Callable[..., object]] = self.callbacks
        answers = [callback(self, record) for callback in callbacks]
        return any(answer is True or answer is np.True_ for answer in answers)

    def _job(self) -> list[object]:
        """All but the data that decides where a fit ends, by which a checkpoint is known."""
        parts = "functor", "backend", "grammar"  # the fitted ones and the parses stand for these
        incidental = "callbacks", "checkpoint", "device", "verbose", "random_state"
        settings = self.get_params(deep=False)
        own = {name: value for name, value in settings.items() if name not in parts + incidental}
        return [type(self).__name__, own, self.functor_, self.backend_]


def weighted_sum(losses: Tensor, batch: Examples) -> Tensor:
    """The sum over a batch, from a loss for each row or entry, or from the batch's mean loss."""
    if not torch.is_tensor(losses):
        raise FunctorialError(f"the loss must return a torch tensor, not {brief(losses)}")
    weights = [example.weight for example in batch]
    if losses.shape[:1] == (len(batch),):
        return losses.reshape(len(batch), -1).mean(dim=1) @ losses.new_tensor(weights)
    if len(set(weights)) > 1:
        raise FunctorialError("sample weights need a loss for each row, as by reduction='none'")
    return losses.mean() * sum(weights)


def _targets(y: Iterable[object] | None, texts: list[list[Text]]) -> list[object]:
    rows = len(texts[0])
    targets = [None] * rows if y is None else as_targets(y)
    if len(targets) != rows:
        raise FunctorialError(f"there are {rows} texts but {len(targets)} values for them")
    if len(texts) > 1 and rows and isinstance(targets[0], str) and targets in texts:
        raise FunctorialError("the targets are also a column of the texts; give the texts alone")
    return targets


def _with_unit_weight(examples: list[Example[Any]]) -> list[Example[Any]]:
    mean = sum(example.weight for example in examples) / max(1, len(examples))
    if mean == 1:
        return examples
    return [example._replace(weight=example.weight / mean) for example in examples]
