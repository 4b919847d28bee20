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
from functorial.errors import FunctorialError, brief
from functorial.learn.examples import Example, Examples, Row
from functorial.learn.intake import Intake, Validation
from functorial.learn.tables import Table
from functorial.learn.training.corpus import Corpus
from functorial.learn.training.loop import Loop, Objective
from functorial.learn.training.run import Run
from functorial.learn.training.splitting import Copies
from functorial.neural import NeuralFunctor
from functorial.phrase import PhraseFunctor, Transformer
from functorial.syntax import Parse
from functorial.syntax.adapters import as_grammar
from functorial.syntax.languages import ENGLISH

TOY_ROWS = 200  # a corpus of fewer is to be fitted exactly
JUDGED_ROWS = 256  # training rows that stand in for held-out ones, where there are none


class Task(Intake):
    """An estimator that trains a functor. `Settings` has its arguments.

    A task of your own is a subclass with `head` and `loss`, and `examples` if its targets are not
    numbers already.
    """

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
        validation: Validation | None = None,
    ) -> Self:
        """Train on rows, each a text, a parse or a diagram, or a tuple of those.

        ``validation`` is a pair of rows and targets to stop by, so that no rows are held out.
        """
        with self._fitting() as run:
            examples = self._first_examples(X, y, sample_weight)
            training, held_out = self._split(examples, run, validation)
            self._fit(training.examples, held_out.examples, run)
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

    def _split(
        self, examples: Examples, run: Run, validation: Validation | None = None
    ) -> tuple[Copies, Copies]:
        """The examples to train on, and those to stop by."""
        if validation is not None:
            return Copies.of(examples), Copies.of(self._validation(validation))
        fraction = self.validation_fraction
        if fraction is None and self._earlier:  # the model may have seen any of these rows
            fraction = 0
        return Copies.of(examples).hold_out(fraction, self._stratum, run.random)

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
