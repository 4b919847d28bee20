"""From words to the encoder's word pieces."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from tokenizers import BertWordPieceTokenizer

from functorial.english.tokens import is_break, is_face, is_link, plain
from functorial.syntax import HOLE

CASES = LOWER, TITLE, UPPER, CONTINUED = range(4)
"""The encoder is uncased, so a word's first piece carries its letter case as a feature."""

MAX_CHARACTERS = 100
"""Only so much of a word is read."""

_PLAIN = re.compile("[A-Za-z0-9]+")


class Encoded(NamedTuple):
    """A sentence between its two boundary marks, which count as words."""

    pieces: list[int]
    cases: list[int]  # of each piece
    firsts: list[int]  # the position of each word's first piece
    lasts: list[int]


class Pieces:
    """A WordPiece vocabulary, read from a file of one piece a line."""

    def __init__(self, path: Path) -> None:
        self._tokenizer = BertWordPieceTokenizer(str(path))
        self._start, self._stop, self._mask, self._unknown = (
            self._tokenizer.token_to_id(mark) for mark in ("[CLS]", "[SEP]", "[MASK]", "[UNK]")
        )
        self._read = lru_cache(maxsize=1 << 16)(self._for_syntax)

    def encode(self, words: Sequence[str]) -> Encoded:
        """The network's input for one sentence."""
        pieces, cases, firsts = [self._start], [LOWER], [0]
        for word in words:
            own_pieces, own_cases = self._read(word[:MAX_CHARACTERS])
            firsts.append(len(pieces))
            pieces += own_pieces
            cases += own_cases
        firsts.append(len(pieces))
        lasts = [first - 1 for first in firsts[1:]] + [len(pieces)]
        return Encoded([*pieces, self._stop], [*cases, LOWER], firsts, lasts)

    def for_meaning(self, word: str) -> list[int]:
        """All of a word's pieces. An emoji, which has none, is read by its Unicode name."""
        word = word[:MAX_CHARACTERS]
        if word == HOLE:
            return [self._mask]
        named = (f" {unicodedata.name(c)} " if unicodedata.category(c) == "So" else c for c in word)
        return self._split(plain("".join(named)))

    def _for_syntax(self, word: str) -> tuple[list[int], list[int]]:
        # All faces behave alike in a sentence, as do all links. The treebanks have no emoji
        # and no HTML.
        if is_face(word):
            word = ":)"
        elif is_link(word):
            word = "http://"
        else:
            word = "***" if is_break(word) else plain(word)
        pieces = [self._mask] if word == HOLE else self._split(word)
        if len(pieces) > 4:
            pieces = pieces[:2] + pieces[-2:]
        case = UPPER if word.isupper() else TITLE if word[:1].isupper() else LOWER
        return pieces, [case] + [CONTINUED] * (len(pieces) - 1)

    def _split(self, word: str) -> list[int]:
        whole = self._tokenizer.token_to_id(word.lower()) if _PLAIN.fullmatch(word) else None
        if whole is not None:  # most words are one piece, and looking it up is much quicker
            return [whole]
        # Lone surrogates, as in a tweet cut through an emoji, are not valid UTF-8.
        word = word.encode(errors="ignore").decode()
        return self._tokenizer.encode(word, add_special_tokens=False).ids or [self._unknown]
