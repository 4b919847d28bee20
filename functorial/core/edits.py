"""Edits: copies of one text in which a few tokens are another word. Explanations read thousands.

>>> from functorial import Grammar
>>> edits = Edits.of(Grammar.load("bag-of-words").parse("a fine film"), [[1], [0, 2]], "x")
>>> [parse.words for parse in edits.parses], [part.tolist() for part in edits.changed_tokens()]
([('a', 'x', 'film'), ('x', 'fine', 'x')], [[0, 1, 1], [1, 0, 2]])
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from functorial.core.plan import Ints
from functorial.syntax import Analysis, Box, Parse

_KEPT_LAYERS = "offsets", "tags", "heads", "relations", "constituents", "language"


@dataclass(frozen=True, kw_only=True)
class Edited(Analysis):
    """The analysis of an edit. It is its original's, but for the tokens."""

    original: Parse
    changed: Sequence[int]
    """The positions of the tokens that are now ``word``."""
    word: str


class Edits(NamedTuple):
    """A batch of parses that all have the wiring, the types and the trees of one ``original``."""

    original: Parse
    parses: Sequence[Parse]
    groups: Sequence[Sequence[int]]
    """For each, the positions of the tokens that are now ``word``."""
    word: str

    @staticmethod
    def of(original: Parse, groups: Sequence[Sequence[int]], word: str) -> Edits:
        """An edit for each group of tokens."""
        layers = {name: getattr(original.analysis, name) for name in _KEPT_LAYERS}
        places, own_tokens, parses = original.alignment(), original.tokens, []
        for group in groups:
            boxes, tokens = list(original.boxes), list(own_tokens)
            for token in group:
                tokens[token] = word
                if (place := places[token]) is not None:
                    boxes[place] = Box.word(word, boxes[place].cod)
            analysis = Edited(tuple(tokens), **layers, original=original, changed=group, word=word)
            wiring = original.ends, original.dom, original.cod
            parses.append(Parse.unchecked(tuple(boxes), *wiring, analysis))
        return Edits(original, parses, groups, word)

    @staticmethod
    def among(parses: Sequence[Parse]) -> Edits | None:
        """A batch as edits, if that is what it is. Copies of one parse are edits of nothing."""
        first = parses[0].analysis
        if not isinstance(first, Edited):
            copies = len(parses) > 1 and all(parse is parses[0] for parse in parses)
            return Edits(parses[0], parses, [()] * len(parses), "") if copies else None
        groups = []
        for parse in parses:
            own = parse.analysis
            if not isinstance(own, Edited) or own.original is not first.original:
                return None
            if own.word != first.word or parse.ends is not first.original.ends:
                return None
            groups.append(own.changed)
        return Edits(first.original, parses, groups, first.word)

    def changed_tokens(self) -> tuple[Ints, Ints]:
        """For each token that changed: the number of its edit, in order, and its position."""
        rows = np.arange(len(self.groups)).repeat([len(group) for group in self.groups])
        return rows, np.array([token for group in self.groups for token in group], np.int64)

    def changed_boxes(self) -> list[tuple[int, int]]:
        """The same pairs for the boxes of those tokens that are in the diagram."""
        places = self.original.alignment()
        return [
            (row, place)
            for row, group in enumerate(self.groups)
            for token in group
            if (place := places[token]) is not None
        ]
