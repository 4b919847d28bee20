"""Whether a stop ends its sentence: a logistic regression on the tokens around it.

`functorial.english.training.stops` learns the weights, and which words are abbreviations.
"""

import json
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import regex

from functorial.english.tokens import Offset, is_break, is_face, plain

PAUSES = {",", ";", ":"}

_CLOSERS = {")", "]", "}", "''", "”", "’", "»", "-RRB-", "-rrb-"}
_FOOTNOTE = regex.compile(r"\[ ?(?:\d{1,3}(?: ?[,–-] ?\d{1,3}){0,9}|[a-z]|\w{4,8} \w{1,6}) ?\]")


class Stop(NamedTuple):
    """A place where a sentence may end, in tokens: the "!" of `Run!" [3] She` is `mark`, and
    "She" is `after`."""

    mark: int
    after: int
    since: int
    """How many tokens lie between the mark and the last such place that follows no abbreviation."""


class Paragraph:
    """Tokens with no blank line or HTML break between them."""

    def __init__(self, text: str, offsets: Sequence[Offset]) -> None:
        self.text, self.offsets = text, offsets
        self.words = [text[start:stop] for start, stop in offsets]
        self.casing = _casing(text[offsets[0][0] : offsets[-1][1]])

    def spaced(self, i: int) -> bool:
        """Whether a space comes before this token."""
        return i == 0 or self.offsets[i - 1][1] < self.offsets[i][0]

    def stops(self, abbreviations: Container[str]) -> Iterator[Stop]:
        """Each ".", "!", "?" or ellipsis with more text to come, after a space."""
        words, last, after, quoted = self.words, 0, 0, False
        for mark, word in enumerate(words):
            quoted ^= word == '"'
            if mark < after or not _has_stop(word):
                continue
            after = self._past_trail(mark + 1, quoted)
            if after < len(words) and self.spaced(after) and words[after] not in PAUSES:
                if mark > 0 or word[0].isalpha():
                    yield Stop(mark, after, mark - last)
                if words[mark - 1] not in abbreviations:
                    last = after

    def _past_trail(self, i: int, quoted: bool) -> int:
        """Skip what stays with a stop: more stops, closing marks, footnotes and emoticons."""
        while i < len(self.words):
            word = self.words[i]
            if footnote := _FOOTNOTE.match(self.text, self.offsets[i][0]):
                while i < len(self.words) and self.offsets[i][0] < footnote.end():
                    i += 1
            elif word == '"' and quoted:
                i, quoted = i + 1, False
            elif self._trails(i):
                i += 1
            else:
                break
        return i

    def _trails(self, i: int) -> bool:
        word = self.words[i]
        if word[0] in ".!?…" or word in _CLOSERS or is_face(word) or is_break(word):
            return True
        return not self.spaced(i) and not word[0].isalnum() and word not in PAUSES


def _casing(text: str) -> str:
    """How much capitals say here: a writer who starts with one mostly starts each sentence so."""
    if text.islower():
        return "lower"
    return "casual" if text[0].islower() else "careful"


def _has_stop(word: str) -> bool:
    return word[-1] in ".!?…"


class StopModel(NamedTuple):
    abbreviations: Mapping[str, str]
    """What each is mostly followed by: a "name", as "Mr" is, a "number", or anything "else"."""
    openers: frozenset[str]
    """Common words that often open a sentence."""
    weights: Mapping[str, float]

    def ends(self, paragraph: Paragraph, stop: Stop) -> bool:
        return sum(self.weights.get(name, 0) for name in self.features(paragraph, stop)) > 0

    def features(self, paragraph: Paragraph, stop: Stop) -> list[str]:
        words, casing = paragraph.words, paragraph.casing
        marked, following = words[stop.mark], words[stop.after]
        if marked[0].isalnum():  # "U.S."
            previous, mark = marked, "inner"
        else:
            previous, mark = words[stop.mark - 1], _kind_of_mark(words[stop.mark : stop.after])
        # Only a full stop can belong to the word before it.
        before = self.kind_of_word(previous) if mark in (".", "inner") else mark
        after = _shape(following) + ("-opener" if following.lower() in self.openers else "")
        closer = plain(words[stop.after - 1])
        trail = closer if closer in ('"', "'", ")", "]") else ""
        style = f"{casing} {'apart' if paragraph.spaced(stop.mark) else 'joined'}"
        return [
            "bias",
            f"before {before}",
            f"after {_shape(following)} {casing}",
            f"around {before} {after}",
            f"opener {after} {casing}",
            f"shapes {before} {_shape(following)}",
            f"style {style} {before}",
            f"all {style} {before} {after}",
            f"case {before} {_shape(previous)} {casing}",
            f"trail {trail} {mark} {_shape(following)} {casing}",
            f"since {min(stop.since, 3)} {before}",
            f"previous {mark} {previous.lower()}",
            f"following {mark} {following.lower()}",
            f"quoted {trail} {following.lower()}" if trail else "unquoted",
        ]

    def kind_of_word(self, word: str) -> str:
        if word.endswith("."):
            return "dotted"
        if word in self.abbreviations:
            return self.abbreviations[word]
        for other in word.lower(), word.title():  # "fed." may be "Fed.", but seldom is
            if other in self.abbreviations:
                return f"recased-{self.abbreviations[other]}"
        if word.isdigit():
            return "digits"
        if not word[0].isalpha():
            return "symbol"
        if len(word) == 1:
            return "word" if word in "Ii" else "letter"
        return "short" if len(word) <= 4 and word.istitle() else "word"


def _kind_of_mark(trail: Sequence[str]) -> str:
    written = plain("".join(trail))
    return next((mark for mark in ("?", "!", "..") if mark in written), ".")


def _shape(word: str) -> str:
    first = (plain(word).lstrip("#@") or word)[0]
    if first.isalpha():
        return "upper" if first.isupper() else "lower"
    if first.isdigit():
        return "digit"
    return first if first in "\"'([-" else "symbol"


@cache
def load_stops() -> StopModel:
    path = files("functorial.grammars") / "english" / "stops.json"
    data = json.loads(path.read_text(encoding="utf-8"))
    return StopModel(data["abbreviations"], frozenset(data["openers"]), data["weights"])
