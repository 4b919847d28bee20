"""Grammars that list each word's types."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from functools import lru_cache
from typing import Any
from unicodedata import normalize

from functorial.errors import FunctorialError, brief, listing
from functorial.syntax.categorial import derive
from functorial.syntax.ccg import Category, Derivation
from functorial.syntax.grammar import Grammar
from functorial.syntax.parse import HOLE, Box, Parse
from functorial.syntax.pregroup import Reduction, reduce, remainder
from functorial.syntax.types import Type

MAX_WORDS = {"pregroup": 2000, "ccg": 250}
Entries = tuple[Any, ...]  # one word's types, or its categories


class Lexicon(Grammar):
    r"""A pregroup grammar, or a CCG if any entry has a slash.

    ``words`` gives each word one entry or several, and a text must reduce to ``sentence``:
    one type or category, or the first of several that fits.

    >>> ccg = Grammar({"cats": "NP", "fish": "NP", "eat": [r"(S\NP)/NP", r"S\NP"]})
    >>> ccg.parse("Cats eat fish.").types
    ('n', 'n.r s n.l', 'n')
    """

    def __init__(
        self, words: Mapping[str, str | Sequence[str]], sentence: str | Sequence[str] | None = None
    ) -> None:
        if not isinstance(words, Mapping) or not words:
            raise FunctorialError(f"a lexicon maps words to their types; got {brief(words)}")
        listed = {word: _strings(word, entries) for word, entries in words.items()}
        ccg = any("/" in entry or "\\" in entry for row in listed.values() for entry in row)
        self.formalism = "ccg" if ccg else "pregroup"
        read: Callable[[str], Any] = Category.parse if ccg else Type
        self.words: dict[str, Entries] = {}
        for word, entries in listed.items():
            if not isinstance(word, str) or word.split() != [word] or word == HOLE:
                raise FunctorialError(f"{brief(word)} cannot be a word: use a string, no spaces")
            try:
                self.words[normalize("NFC", word)] = tuple(dict.fromkeys(map(read, entries)))
            except FunctorialError as error:
                raise FunctorialError(f"the entry for {word!r}: {error}") from None
        self._all = tuple(dict.fromkeys(entry for row in self.words.values() for entry in row))
        if sentence is None:
            sentence = "S" if any("S" in str(entry) for entry in self._all if ccg) else "s"
        self.sentence: Entries = tuple(map(read, _strings("sentence", sentence)))
        self._spelling = {word.casefold(): word for word in reversed(self.words)}
        self._spelling |= {word: word for word in (*self.words, HOLE)}

    def tokenise(self, text: str) -> list[str]:
        """The lexicon's words, in any letter case. Punctuation that it does not list is dropped."""
        tokens = []
        for chunk in normalize("NFC", text).split():
            word = self._word(chunk) or self._word(chunk.rstrip(".,;:!?"))
            pieces = [word, *chunk[len(word) :]] if word else super().tokenise(chunk)
            tokens += [p for p in pieces if p in self.words or p not in ".,;:!?。、"]
        return tokens

    def spelling(self, word: str) -> str:
        return self._word(normalize("NFC", word)) or word

    def _word(self, token: str) -> str | None:
        return self._spelling.get(token) or self._spelling.get(token.casefold())

    def parse_tokens(self, tokens: Sequence[str]) -> Parse:
        if len(tokens) > (most := MAX_WORDS[self.formalism]):
            raise FunctorialError(f"a text of {len(tokens)} words is over the limit of {most}")
        words = [self._word(token) or self._refuse(token) for token in tokens]
        entries = self._choices(words)
        if structure := _structure(entries, self.sentence):
            return _fill(structure, words)
        firsts = [row[0] for row in entries]
        left = "" if self.formalism == "ccg" else f", which leave {brief(remainder(firsts))}"
        raise FunctorialError(
            f"{brief(' '.join(words))} does not reduce to {' or '.join(map(str, self.sentence))} "
            f"with any of its words' entries; the first are {listing(map(str, firsts), 12)}{left}"
        )

    def _refuse(self, token: str) -> str:
        close = get_close_matches(token[:100].casefold(), self.words, n=1)
        hint = f"; did you mean {close[0]!r}?" if close else ""
        raise FunctorialError(f"the word {brief(token)} is not in the lexicon{hint}")

    def _choices(self, words: Sequence[str]) -> tuple[Entries, ...]:
        return tuple(self._all if word == HOLE else self.words[word] for word in words)

    def rivals(self, parse: Parse) -> dict[int, list[Parse]]:
        words, types = parse.words, parse.types
        if len(words) != len(parse.boxes) or not self._spelling.keys() >= set(words):
            return {}  # another grammar's parse
        entries, rivals = self._choices(words), {}
        for i in [words.index(HOLE)] if HOLE in words else range(len(words)):
            options = _options(entries[:i], self._all, entries[i + 1 :], self.sentence)
            masked = (*words[:i], HOLE, *words[i + 1 :])
            if others := [_fill(s, masked) for type_, s in options if type_ != types[i]]:
                rivals[i] = others
        return rivals

    @property
    def entries(self) -> list[Box]:
        return [Box.word(word, _type(entry)) for word, row in self.words.items() for entry in row]

    def describe(self) -> dict[str, Any]:
        words = {word: list(map(str, entries)) for word, entries in self.words.items()}
        return {"kind": "lexicon", "words": words, "sentence": list(map(str, self.sentence))}

    def __repr__(self) -> str:
        return f"<Grammar: a {self.formalism} lexicon of {len(self.words)} words>"


def _type(entry: Type | Category) -> Type:
    return entry.type if isinstance(entry, Category) else entry


def _strings(owner: str, entries: Any) -> list[str]:
    row = list(entries) if isinstance(entries, list | tuple) else [entries]
    if not row or not all(isinstance(entry, str) and entry.strip(" \t\n@") for entry in row):
        raise FunctorialError(
            f"give {brief(owner)} a type such as 'n.r s', or a list of them, not {brief(entries)}"
        )
    return row


@lru_cache(maxsize=1 << 14)  # sentences with the same entries share their structure
def _structure(entries: tuple[Entries, ...], targets: Entries) -> Reduction | Derivation | None:
    search: Any = derive if isinstance(targets[0], Category) else reduce
    return next(filter(None, (search(entries, target) for target in targets)), None)


@lru_cache(maxsize=1 << 14)
def _options(
    before: tuple[Entries, ...], hole: Entries, after: tuple[Entries, ...], targets: Entries
) -> tuple[tuple[Type, Reduction | Derivation], ...]:
    """One structure for each type that the hole can have."""
    found: dict[Type, Reduction | Derivation] = {}
    for entry in hole:
        if structure := _structure((*before, (entry,), *after), targets):
            found.setdefault(_type(entry), structure)
    return tuple(found.items())


def _fill(structure: Reduction | Derivation, words: Sequence[str]) -> Parse:
    if isinstance(structure, Reduction):
        return Parse(words, *structure)
    names = iter(words)

    def name(node: Derivation, children: Sequence[Derivation]) -> Derivation:
        return node._replace(children=tuple(children), word="" if children else next(names))

    return structure.fold(name).to_parse()
