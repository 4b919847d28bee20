"""Readers: grammars that accept any text, because they ignore its syntax."""

from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

from functorial.syntax.box import START, Box
from functorial.syntax.grammar import Grammar
from functorial.syntax.parse import Parse
from functorial.syntax.types import SENTENCE, UNIT, Type


class Reader(Grammar):
    """A grammar that needs only tokens. It reads them in lower case unless told otherwise."""

    kind: str

    def __init__(self, lowercase: bool = True) -> None:
        self.lowercase = lowercase

    def tokenise(self, text: str) -> list[str]:
        return super().tokenise(self.spelling(text))

    def spelling(self, word: str) -> str:
        return normalize("NFC", word.lower() if self.lowercase else word)

    def describe(self) -> dict[str, Any]:
        return {"kind": self.kind, "lowercase": self.lowercase}

    def __repr__(self) -> str:
        return f"{type(self).__name__}(lowercase={self.lowercase})"


class BagOfWords(Reader):
    """Every word has type ``s``, and one spider multiplies them all, so order is lost.

    >>> BagOfWords().parse("cats nap").types
    ('s', 's')
    """

    kind = "bag-of-words"

    def parse_tokens(self, tokens: Sequence[str]) -> Parse:
        n = len(tokens)
        words = [Box.word(token, "s") for token in tokens]
        spider = Box("", SENTENCE, Type("s " * n), "spider")
        joined = [leg for i in range(n) for leg in (i, n + i)]
        return Parse.unchecked((*words, spider), (2 * n, *joined), UNIT, SENTENCE)


class WordSequence(Reader):
    """Every word is a matrix ``s.r s``, applied in turn to a start state.

    >>> WordSequence().parse("cats nap").types
    ('s.r s', 's.r s')
    """

    kind = "word-sequence"

    def parse_tokens(self, tokens: Sequence[str]) -> Parse:
        boxes = Box(START, SENTENCE, kind="box"), *(Box.word(t, "s.r s") for t in tokens)
        last = 2 * len(tokens)
        return Parse.unchecked(boxes, (last, *range(last)), UNIT, SENTENCE)
