"""What the tasks share: their settings, reading their input, and starting the training loop."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from functools import cached_property, partial
from os import PathLike
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn import exceptions
from sklearn.utils import check_random_state
from torch import Tensor, nn

from functorial.core import Functor
from functorial.core.plan import Ints
from functorial.core.settings import Configurable
from functorial.errors import FunctorialError, RowError
from functorial.learn.batching import by_length, shuffled
from functorial.learn.checkpoint import Checkpoint
from functorial.learn.distributed import gather, sharded
from functorial.learn.explanation import Explanation, explain
from functorial.learn.garbage import few_full_collections
from functorial.learn.loop import Loop
from functorial.learn.optimisers import Adam
from functorial.learn.settings import Defaults, Settings
from functorial.learn.spsa import Perturber
from functorial.phrase import PhraseFunctor
from functorial.syntax import Parse, Type
from functorial.syntax.adapters import as_grammar, parse_rows
from functorial.syntax.grammar import check_rows
from functorial.syntax.types import SENTENCE
from functorial.tensor.networks import Encoded

FEW = 200  # rows
PREDICTION_BATCH = 256
PART = 10_000  # rows that are parsed at once for prediction
T = TypeVar("T")


class NotFittedError(FunctorialError, exceptions.NotFittedError):
    """An estimator was used before `fit`."""


class Estimator(Settings):
    """The base of the tasks. Inputs are texts, parses or diagrams, in any mixture."""

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model to a folder, which `functorial.learn.load` reads."""
        from functorial.learn.saving import save

        self._check_fitted()
        save(self, path)

    def embed(self, X: Any) -> NDArray[Any]:
        """A vector of unit length for each text: its flat value, or its pooled phrases."""

        def vectors(functor: Any, parses: list[Parse]) -> Tensor:
            if isinstance(functor, PhraseFunctor):
                return self.backend_.features(functor.read(parses))
            return functor.scaled(parses).values.reshape(len(parses), -1)

        def units(parses: list[Parse]) -> Any:
            return (
                nn.functional.normalize(self._apply(vectors, parses))
                if parses
                else np.empty((0, 0))
            )

        return np.concatenate(self._in_parts(X, units))

    def similarity(self, one: Any, other: Any) -> float:
        """The cosine of two texts' vectors; for amplitudes, its modulus."""
        cosine = np.vdot(*self.embed([one, other]))
        return float(abs(cosine) if np.iscomplexobj(cosine) else cosine)

    def _explain(
        self, parse: Parse, outcome: Any, score: Callable[[list[Parse]], Any]
    ) -> Explanation:
        phrasing = getattr(self.functor_, "phrasing", "b2t")
        return explain(parse, outcome, score, phrasing if phrasing == "t2b" else "b2t")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.string = False, True
        return tags

    def _default_functor(self) -> Functor:
        return PhraseFunctor()

    def _defaults(self, examples: Sequence[Any]) -> Defaults:
        few, network = len(examples) < FEW, isinstance(getattr(self.functor_, "ar", None), Encoded)
        if few:  # a toy corpus, to be fitted exactly, which takes long steps
            return Defaults(least_rate=0.003 if network else 0.02)
        return Defaults(noise=0.25 if network else 0.12 * isinstance(self.functor_, PhraseFunctor))

    def _loss(self, batch: Sequence[Any]) -> Tensor:
        """The summed loss of some examples. An example is a tuple that starts with its parse."""
        raise NotImplementedError

    def _weight(self, batch: Sequence[Any]) -> float:
        """How many things that loss is a sum over."""
        return len(batch)

    def _objective(self) -> list[Any]:
        """The user's functions that the loss depends on."""
        return []

    def _judge(self, held_out: Sequence[Any]) -> Tensor:
        """The mean loss of the held-out examples."""
        batches = self._batches([example[0] for example in held_out], self.batch_size)
        losses = [self._loss([held_out[row] for row in rows]) for rows in batches]
        return torch.stack(losses).sum() / self._weight(held_out)

    @contextmanager
    def _fitting(self) -> Iterator[np.random.Generator]:
        """Check the settings, and seed torch for as long as the fit lasts.

        A fit that fails before it trains leaves the estimator as it was.
        """
        self._check_settings()
        checkpoint = None if self.checkpoint is None else Checkpoint(self.checkpoint)
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        if checkpoint and self.random_state is None:
            seed = checkpoint.data.get("seed", seed)
        seed = gather(int(seed))[0]
        before = self.__dict__
        self.__dict__ = {name: v for name, v in before.items() if not _is_fitted(self, name)}
        try:
            with torch.random.fork_rng(range(torch.cuda.device_count())), few_full_collections():
                torch.manual_seed(seed)
                self.grammar_, self._run = as_grammar(self.grammar), (seed, checkpoint)
                yield np.random.default_rng(seed)
        except BaseException:
            if not hasattr(self, "history_"):
                self.__dict__ = before
            raise
        finally:
            self.__dict__.pop("_run", None)

    def _read(
        self, X: Any, *columns: Sequence[Any], prepare: Callable[[str], str] = str
    ) -> tuple[list[Parse], list[int]]:
        """The parses of the training rows, and the numbers of the rows that have one."""
        X = check_rows(X)
        for column in columns:
            if len(column) != len(X):
                raise FunctorialError(f"there are {len(X)} texts but {len(column)} values for them")
        parses = self._parse_together(X, prepare)
        self.skipped_ = [row for row, parse in enumerate(parses) if parse is None]
        rows = [row for row, parse in enumerate(parses) if parse is not None]
        if not rows:
            raise FunctorialError(f"nothing to train on: {len(X)} rows, and none with a parse")
        # Diagrams that all have one type keep it; otherwise each is coerced to a sentence.
        types = {parses[row].cod for row in rows}
        self.output_: Type = types.pop() if len(types) == 1 else SENTENCE
        return [parses[row].coerced(self.output_) for row in rows], rows

    def _parse_together(
        self, X: list[Any], prepare: Callable[[str], str] = str, first: int = 0
    ) -> list[Any]:
        """Parse training rows, sharing the work among the processes."""
        skip = self.on_error == "skip"
        return sharded(lambda part, i: parse_rows(self.grammar_, part, skip, prepare, first + i), X)

    def _parses(self, X: Any, prepare: Callable[[str], str] = str) -> list[Parse]:
        """The parses of rows to predict for."""
        self._check_fitted()
        return [p.coerced(self.output_) for p in parse_rows(self.grammar_, X, prepare=prepare)]

    @few_full_collections()
    def _in_parts(
        self, X: Any, function: Callable[[list[Parse]], T], prepare: Callable[[str], str] = str
    ) -> list[T]:
        """A function of each stretch of the rows' parses, so that few are held at once."""
        self._check_fitted()
        rows, results = check_rows(X), []
        for first in range(0, len(rows) or 1, PART):
            try:
                results.append(function(self._parses(rows[first : first + PART], prepare)))
            except RowError as error:
                raise RowError(first + error.row, error.problem) from None
        return results

    def _copy_functor(self, parses: Sequence[Parse]) -> None:
        functor = self._default_functor() if self.functor is None else deepcopy(self.functor)
        self.functor_: Any = functor.extend(parses)

    def _batches(self, parses: Sequence[Parse], size: int = PREDICTION_BATCH) -> Iterator[Ints]:
        return by_length(np.array([len(parse.boxes) for parse in parses]), size)

    @torch.no_grad()
    def _apply(
        self, function: Callable[[Any, list[Parse]], Tensor], parses: Sequence[Parse]
    ) -> Tensor:
        """``function(functor_, batch)`` for all the parses, with their rows in order."""
        batches = list(self._batches(parses))
        parts = [function(self.functor_, [parses[row] for row in rows]).cpu() for rows in batches]
        return torch.cat(parts)[np.argsort(np.concatenate(batches))]

    def _split(
        self, examples: Sequence[Any], random: np.random.Generator
    ) -> tuple[list[Any], list[Any]]:
        """The examples to train on, and those to hold out."""
        order = [examples[row] for row in random.permutation(len(examples))]
        spare = self._held_out(len(examples))
        return order[spare:], order[:spare]

    def _held_out_rows(self, X: list[Any], targets: Sequence[Any]) -> list[Any]:
        """The examples of a user's own validation texts."""
        try:
            pairs = zip(self._parse_together(X), targets, strict=True)
        except RowError as error:
            raise FunctorialError(f"validation {error}") from None
        return [(parse.coerced(self.output_), target, 1.0) for parse, target in pairs if parse]

    def _train(
        self, head: nn.Module, examples: list[Any], held_out: list[Any], random: np.random.Generator
    ) -> None:
        """Train ``functor_`` with a head, which becomes ``backend_``."""
        self._loop(head, [lambda: examples], len(examples), examples, held_out, random)

    def _loop(
        self,
        head: nn.Module,
        shards: Sequence[Callable[[], list[Any]]],
        rows: int,
        sample: list[Any],
        held_out: list[Any],
        random: np.random.Generator,
    ) -> None:
        """The same for ``rows`` examples that are read a shard at a time; ``sample`` is one."""
        self.backend_: Any = head.to(self.functor_.dtype)
        model = nn.ModuleList([self.functor_, head]).to(self.device or self.functor_.device)
        padded, defaults = isinstance(self.functor_, PhraseFunctor), self._defaults(sample)

        def batches(random: np.random.Generator) -> Iterator[list[Any]]:
            for shard in random.permutation(len(shards)):
                examples = shards[shard]()
                lengths = np.array([len(example[0].boxes) for example in examples])
                for batch in shuffled(lengths, self.batch_size, random, padded) if examples else ():
                    yield [examples[row] for row in batch.tolist()]

        steps = math.ceil(rows / self.batch_size)
        gains, moves = self._gains(self.functor_), self._rules(self.functor_, head, defaults)
        enough = max(defaults.epochs, math.ceil((2000 if gains else defaults.steps) / steps))
        epochs = enough if self.epochs is None else self.epochs
        noise = defaults.noise if self.noise is None else self.noise
        seed, checkpoint = self._run
        if checkpoint:
            settings = epochs, self.batch_size, self.patience, noise, gains, list(moves.values())
            described = [m.get_extra_state() for m in model if isinstance(m, Configurable)]
            checkpoint.claim(
                seed, [settings, described, self._objective(), rows, *sample, *held_out]
            )
        loop = Loop(
            model=model,
            batches=batches,
            steps=steps,
            loss=self._loss,
            weight=self._weight,
            judge=partial(self._judge, held_out) if held_out else None,
            optimiser=Perturber(moves, gains, epochs * steps, model) if gains else Adam(moves),
            epochs=epochs,
            patience=self.patience,
            anneal=defaults.anneal,
            noise=noise,
            dropout=defaults.dropout,
            random=random,
            verbose=self.verbose,
            after_epoch=lambda record: True in [call(self, record) for call in self.callbacks],
            checkpoint=checkpoint,
        )
        self.history_ = loop.history
        with torch.enable_grad():
            loop.run()

    def _check_fitted(self) -> None:
        if not hasattr(self, "history_"):
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")


def check_weights(weights: Sequence[Any], rows: list[int], factors: Any = 1) -> list[float]:
    """The weights of these rows, times some factors, with a mean of 1."""
    try:
        result = np.array(weights, dtype=float)[rows] * factors
    except (TypeError, ValueError) as error:
        raise FunctorialError(f"cannot use these weights: {error}") from None
    if result.ndim > 1 or not (np.isfinite(result).all() and result.min() >= 0 and result.any()):
        raise FunctorialError("weights must be finite numbers, not negative, and not all zero")
    return (result / result.mean()).tolist()


def _is_fitted(estimator: Estimator, name: str) -> bool:
    """Whether an attribute was learnt, or computed from what was."""
    return name.endswith("_") or isinstance(getattr(type(estimator), name, None), cached_property)
