"""Readers: grammars that accept any text, because they ignore its syntax."""

from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

from functorial.syntax.box import START, Box
from functorial.syntax.grammar import Grammar
from functorial.syntax.languages import language_code
from functorial.syntax.parse import Analysis, Parse
from functorial.syntax.types import SENTENCE, UNIT, Type


class Reader(Grammar):
    """A grammar that needs only tokens. It reads them in lower case unless told otherwise.

    ``language`` is a code such as "fr", which keeps English word vectors from another language.
    """

    kind: str

    def __init__(self, lowercase: bool = True, language: str | None = None) -> None:
        self.lowercase = lowercase
        self.language = None if language is None else language_code(language)
        self._analysis = Analysis(language=self.language)

    def tokenise(self, text: str) -> list[str]:
        return super().tokenise(self.spelling(text))

    def spelling(self, word: str) -> str:
        return normalize("NFC", word.lower() if self.lowercase else word)

    def describe(self) -> dict[str, Any]:
        return {"kind": self.kind, "lowercase": self.lowercase, "language": self.language}

    def __repr__(self) -> str:
        language = f", language={self.language!r}" if self.language else ""
        return f"{type(self).__name__}(lowercase={self.lowercase}{language})"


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
        return Parse.unchecked((*words, spider), (2 * n, *joined), UNIT, SENTENCE, self._analysis)


class WordSequence(Reader):
    """Every word is a matrix ``s.r s``, applied in turn to a start state.

    >>> WordSequence().parse("cats nap").types
    ('s.r s', 's.r s')
    """

    kind = "word-sequence"

    def parse_tokens(self, tokens: Sequence[str]) -> Parse:
        boxes = Box(START, SENTENCE, kind="box"), *(Box.word(t, "s.r s") for t in tokens)
        last = 2 * len(tokens)
        return Parse.unchecked(boxes, (last, *range(last)), UNIT, SENTENCE, self._analysis)
