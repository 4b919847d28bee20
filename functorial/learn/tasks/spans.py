"""Labelled phrases: training on them, and showing what a classifier makes of each phrase."""

import re
from collections.abc import Callable, Iterable, Sequence, Sized
from dataclasses import dataclass
from itertools import accumulate
from operator import index
from typing import Any, Protocol, runtime_checkable

import numpy as np
import torch
from torch import Tensor, nn

from functorial.core import Functor, Meanings
from functorial.core.plan import Ints
from functorial.errors import FunctorialError, RowError, brief
from functorial.learn.examples import Example, Examples
from functorial.learn.tables import Table, Text, as_columns
from functorial.learn.tasks.labels import OneLabel, SeveralLabels
from functorial.phrase.reading import Reader
from functorial.syntax import Grammar, Parse
from functorial.syntax.drawing import Drawing
from functorial.syntax.process import has_dependencies

Span = tuple[int, int, object]
"""A phrase and its label. It is ``text.split()[start:stop]`` or, of a parse, those tokens."""

PHRASE_WEIGHT = 0.5  # of each phrase's label, beside that of its text
DROPOUT_SHARE = 0.5  # of the usual dropout: so many more labels leave less to overfit


@runtime_checkable
class HasSpans(Protocol):
    """`Meanings` that hold those of their phrases too."""

    def of_spans(self, spans: Ints) -> Meanings:
        """The meaning of each (row, start, stop) run of the words of the rows' processes."""


def with_spans(
    examples: Examples,
    X: Table,
    spans: Iterable[Iterable[Span]],
    grammar: Grammar,
    labels: OneLabel,
) -> list[Example[Any]]:
    """The examples of the rows ``X``, each with its own row's spans."""
    texts, *others = as_columns(X).texts
    if others or isinstance(labels, SeveralLabels):
        raise FunctorialError("spans are for one text and one label a row")
    if not isinstance(spans, Iterable):
        raise FunctorialError(f"spans has a list of spans for each text, not {brief(spans)}")
    rows = list(spans)
    if len(rows) != len(texts):
        raise FunctorialError(f"there are {len(texts)} texts but spans for {len(rows)}")
    results = []
    for example in examples:
        number, parse = example.number, example.parses[0]
        assert number is not None
        try:
            own = _located(rows[number], _word_places(texts[number], parse, grammar), labels)
        except FunctorialError as error:
            raise RowError(number, error) from None
        results.append(example._replace(spans=own))
    return results


def _located(spans: Iterable[Span], places: Sequence[int], labels: OneLabel) -> Ints:
    """[spans, 3]: where each starts and stops among the process's words, and its label's number."""
    if not isinstance(spans, Iterable):
        raise FunctorialError(f"expected a list of spans, not {brief(spans)}")
    rows = []
    for span in spans:
        try:
            start, stop, label = span
            start, stop = index(start), index(stop)
        except (TypeError, ValueError):
            raise FunctorialError(f"a span is (start, stop, label), not {brief(span)}") from None
        if not 0 <= start < stop < len(places):
            raise FunctorialError(
                f"the span {brief(span)} is not within the text's {len(places) - 1} words: start "
                "and stop count words between spaces, not characters"
            )
        rows.append((places[start], places[stop], labels.encode(label)))
    return np.array(rows, np.int64).reshape(-1, 3)


def _word_places(text: Text, parse: Parse, grammar: Grammar) -> Sequence[int]:
    """How many words of the process come before each of a text's, and then how many there are."""
    places = _token_places(text, parse, grammar)
    if has_dependencies(parse):
        return places
    kept = list(accumulate([box is not None for box in parse.alignment()], initial=0))
    return [kept[place] for place in places]  # a rewrite may have dropped some tokens


def _token_places(text: Text, parse: Parse, grammar: Grammar) -> Sequence[int]:
    """The same, counted in the parse's tokens."""
    count = len(parse.tokens)
    if not isinstance(text, str):
        return range(count + 1)
    words = text.split()
    if parse.analysis.offsets is not None:
        starts = [match.start() for match in re.finditer(r"\S+", text)]
        return [*np.searchsorted([start for start, _ in parse.offsets], starts).tolist(), count]
    tokens = ["".join(token.casefold().split()) for token in parse.tokens]  # some hold a space
    folded = [word.casefold() for word in words]
    if "".join(tokens) == "".join(folded):
        return np.searchsorted(_starts(tokens), _starts(folded)).tolist()
    places = _starts([grammar.tokenise(word) for word in words])
    if places[-1] != count:
        raise FunctorialError(
            "the grammar's tokens cannot be matched to this text's words: give its parse, with "
            "spans that count tokens"
        )
    return places


def _starts(parts: Sequence[Sized]) -> list[int]:
    return list(accumulate(map(len, parts), initial=0))


def loss_with_spans(
    batch: Examples,
    functor: Functor,
    head: nn.Module,
    loss: Callable[[Tensor, Tensor], Tensor],
) -> Tensor:
    """The summed loss of some texts and of their labelled phrases, from one reading of each."""
    meanings = functor.read([example.parses[0] for example in batch])
    own = [example.spans for example in batch if example.spans is not None]
    rows = np.arange(len(batch)).repeat([len(spans) for spans in own])
    starts, stops, labels = np.concatenate(own).T
    of_phrases = _scores(meanings, np.stack([rows, starts, stops], axis=1), head)
    scores = torch.cat([head(meanings), of_phrases])
    targets = np.concatenate([[example.target for example in batch], labels])
    weights = np.array([example.weight for example in batch])
    losses = loss(scores, torch.as_tensor(targets, device=scores.device)).flatten()
    return losses @ losses.new_tensor(np.concatenate([weights, PHRASE_WEIGHT * weights[rows]]))


def _scores(meanings: Meanings, spans: Ints, head: nn.Module) -> Tensor:
    if not isinstance(meanings, HasSpans):
        raise FunctorialError(
            "this functor gives no meanings to the phrases within a text; a NeuralFunctor does"
        )
    if isinstance(head, Reader):
        raise FunctorialError("a Transformer reads whole texts; for phrases leave out the backend")
    return head(meanings.of_spans(spans))


@dataclass(frozen=True, repr=False)
class PhraseScores:
    """The probability of a ``label`` for each phrase of a text, as if the phrase stood alone.

    It draws the text's process, each box blue where its phrase has the label and red where not.
    """

    process: Parse
    label: object
    phrases: list[tuple[str, float]]
    """For each box of the process, the words that lead into it and their probability."""
    chance: float
    """The probability at which a box is white: an even share among the classes."""

    @staticmethod
    @torch.no_grad()
    def of(
        parse: Parse,
        functor: Functor,
        head: nn.Module,
        temperature: float,
        labels: OneLabel,
        label: object,
    ) -> "PhraseScores":
        process, classes = parse.process, labels.classes.tolist()
        spans = [*_spans_of_boxes(process), (0, len(process.words))]
        scores = _scores(functor.read([parse]), np.array([(0, *span) for span in spans]), head)
        *chances, whole = (scores / temperature).softmax(dim=1).cpu()
        if label is None:
            label = classes[1 if len(classes) == 2 else int(whole.argmax())]
        words, column = process.words, labels.encode(label)
        texts = [" ".join(words[start:stop]) for start, stop in spans[:-1]]
        phrases = [(text, float(own[column])) for text, own in zip(texts, chances, strict=True)]
        return PhraseScores(process, label, phrases, 1 / len(classes))

    def draw(self) -> Drawing:
        excess = np.array([probability for _, probability in self.phrases]) - self.chance
        return self.process.draw(excess / np.where(excess > 0, 1 - self.chance, self.chance))

    def _repr_svg_(self) -> str:
        return self.draw().svg

    def __repr__(self) -> str:
        lines = [f"{probability:.2f} {words}" for words, probability in self.phrases]
        return "\n".join([f"probability of {self.label!r}", *lines])


def _spans_of_boxes(process: Parse) -> list[tuple[int, int]]:
    """For each box, the run of words from the first to the last that lead into it."""
    partners, firsts = process.partners, process.first_legs
    spans: list[tuple[int, int]] = []
    of_leg: dict[int, tuple[int, int]] = {}
    words = 0
    for box, first in zip(process.boxes, firsts, strict=False):
        legs = range(first, first + len(box.legs))
        above = [of_leg[partners[leg]] for leg in legs if partners.get(leg) in of_leg]
        if box.kind == "word":
            above, words = [(words, words + 1)], words + 1
        starts, stops = zip(*above or [(0, 0)], strict=True)
        spans.append((min(starts), max(stops)))
        if above:
            of_leg.update(dict.fromkeys(legs, spans[-1]))
    return spans
