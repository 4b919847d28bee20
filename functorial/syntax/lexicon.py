"""Grammars that list each word's types."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import lru_cache
from itertools import product
from math import exp, inf, log
from typing import Any, cast
from unicodedata import normalize

from functorial.errors import FunctorialError, brief, check_count, listing
from functorial.syntax.box import HOLE, Box
from functorial.syntax.categorial import derivations, with_conjunctions
from functorial.syntax.category import Category
from functorial.syntax.grammar import Grammar, check_text
from functorial.syntax.languages import language_code
from functorial.syntax.parse import Parse
from functorial.syntax.pregroup import Weighted, reductions, remainder
from functorial.syntax.types import Type

MAX_WORDS = {"pregroup": 2000, "ccg": 250}
READINGS, READINGS_UP_TO = 4, 30  # how many parses `parse` keeps, of a text of so many words
Listed = str | Sequence[str] | Mapping[str, float]  # a word's entry, or several, or with weights
Entry = Type | Category  # those of one lexicon are all of one kind
Entries = tuple[tuple[Entry, float], ...]  # one word's, with their log weights
Structures = list[tuple[float, Parse]]  # log weights, and parses whose words are blank


class Lexicon(Grammar):
    r"""A pregroup grammar, or a CCG if any entry has a slash.

    ``words`` gives each word an entry, a list of them, or a dict of them with positive weights.
    A text must reduce to ``sentence``: one type or category, or the first of several that fits.
    A parse weighs the product of its entries' weights, and `parse` gives the heaviest.
    ``language`` is a code such as "it", which keeps English word vectors from another language.

    >>> ccg = Grammar({"cats": "NP", "fish": "NP", "eat": [r"(S\NP)/NP", r"S\NP"]})
    >>> ccg.parse("Cats eat fish.").types
    ('n', 'n.r s n.l', 'n')
    """

    def __init__(
        self,
        words: Mapping[str, Listed],
        sentence: str | Sequence[str] | None = None,
        language: str | None = None,
    ) -> None:
        if not isinstance(words, Mapping) or not words:
            raise FunctorialError(f"a lexicon maps words to their types; got {brief(words)}")
        self.language = None if language is None else language_code(language)
        listed = {word: _weighted(word, entries) for word, entries in words.items()}
        ccg = any("/" in entry or "\\" in entry for row in listed.values() for entry in row)
        self.formalism = "ccg" if ccg else "pregroup"
        read: Callable[[str], Entry] = Category if ccg else Type
        self.words: dict[str, dict[Entry, float]] = {}
        """Each word's entries, with their weights."""
        for word, entries in listed.items():
            if not isinstance(word, str) or word.split() != [word] or word == HOLE:
                raise FunctorialError(f"{brief(word)} cannot be a word: use a string, no spaces")
            try:
                self.words[normalize("NFC", word)] = {read(e): w for e, w in entries.items()}
            except FunctorialError as error:
                raise FunctorialError(f"the entry for {word!r}: {error}") from None
        if ccg:
            joined = with_conjunctions(cast(dict[str, dict[Category, float]], self.words))
            self.words = cast(dict[str, dict[Entry, float]], joined)
        self._choices = {
            word: tuple((entry, log(weight)) for entry, weight in row.items())
            for word, row in self.words.items()
        }
        everything = dict.fromkeys((entry for row in self.words.values() for entry in row), 0.0)
        self._choices[HOLE] = tuple(everything.items())
        if sentence is None:
            sentence = "S" if ccg and any("S" in entry for entry in everything) else "s"
        self.sentence = tuple(map(read, _weighted("sentence", sentence)))
        self._spelling = {word.casefold(): word for word in reversed(self.words)}
        self._spelling |= {word: word for word in self._choices}

    def tokenise(self, text: str) -> list[str]:
        """The lexicon's words, in any letter case. Punctuation that it does not list is dropped."""
        tokens = []
        for chunk in normalize("NFC", text).split():
            written = chunk if self._word(chunk) else chunk.rstrip(".,;:!?")
            word = self._word(written)
            pieces = [word, *chunk[len(written) :]] if word else super().tokenise(chunk)
            tokens += [p for p in pieces if p in self.words or p not in ".,;:!?。、"]
        return tokens

    def spelling(self, word: str) -> str:
        return self._word(normalize("NFC", word)) or word

    def _word(self, token: str) -> str | None:
        return self._spelling.get(token) or self._spelling.get(token.casefold())

    def parse_tokens(self, tokens: Sequence[str]) -> Parse:
        """The heaviest parse. That of a short ambiguous text keeps a few others, for the tasks."""
        first, *others = self._best(tokens, READINGS if len(tokens) <= READINGS_UP_TO else 1)
        return first.weighted(first.analysis.weight, others) if others else first

    def best(self, text: str, k: int = 5) -> list[tuple[Parse, float]]:
        """The ``k`` heaviest parses, with their probabilities among these.

        >>> either = Grammar({"time": {"n": 3, "s n.l": 1}, "flies": ["n.r s", "n"]})
        >>> [(parse.types, round(p, 2)) for parse, p in either.best("time flies")]
        [(('n', 'n.r s'), 0.75), (('s n.l', 'n'), 0.25)]
        """
        parses = self._best(self.tokenise(check_text(text)), check_count("k", k))
        return [(parse, parse.analysis.weight) for parse in parses]

    def accepts(self, text: str) -> bool:
        """Whether a text has a parse."""
        try:
            return bool(self._best(self.tokenise(text), 1))
        except FunctorialError:
            return False

    def _best(self, tokens: Sequence[str], k: int) -> list[Parse]:
        if len(tokens) > (most := MAX_WORDS[self.formalism]):
            raise FunctorialError(f"a text of {len(tokens)} words is over the limit of {most}")
        words = [self._word(token) or self._refuse(token) for token in tokens]
        entries = tuple(map(self._choices.__getitem__, words))
        if found := _structures(entries, self.sentence, k):
            total = found[0][0] + log(sum(exp(weight - found[0][0]) for weight, _ in found))
            return [self._fill(structure, words, weight - total) for weight, structure in found]
        firsts, left = [row[0][0] for row in entries], ""
        if self.formalism == "pregroup":
            left = f", which leave {brief(remainder(list(map(Type, firsts))))}"
        raise FunctorialError(
            f"{brief(' '.join(words))} does not reduce to {' or '.join(map(str, self.sentence))} "
            f"with any of its words' entries; the first are {listing(map(str, firsts), 12)}{left}"
        )

    def _refuse(self, token: str) -> str:
        close = get_close_matches(token[:100].casefold(), self.words, n=1)
        hint = f"; did you mean {close[0]!r}?" if close else ""
        raise FunctorialError(f"the word {brief(token)} is not in the lexicon{hint}")

    def fit(self, texts: Iterable[str], rounds: int = 10) -> Lexicon:
        """A lexicon whose weights are learnt from texts, by expectation maximisation.

        An entry's weight is its expected share of the word's uses, with a tenth of a use added.
        """
        grammar, sentences = self, Counter(parse.words for parse in self.parse_all(texts))
        for _ in range(check_count("rounds", rounds)):
            uses = {word: dict.fromkeys(row, 0.1) for word, row in self.words.items()}
            for words, count in sentences.items():
                for parse in grammar._best(words, 4 * READINGS):
                    for word, entry in zip(words, _entries_of(parse), strict=True):
                        if word != HOLE:
                            uses[word][entry] += count * parse.analysis.weight
            shares = {
                word: {str(entry): n / sum(row.values()) for entry, n in row.items()}
                for word, row in uses.items()
            }
            grammar = Lexicon(shares, list(map(str, self.sentence)), self.language)
        return grammar

    def rivals(self, parse: Parse) -> dict[int, list[Parse]]:
        words, rivals = parse.words, {}
        if len(words) != len(parse.boxes) or not self._choices.keys() >= set(words):
            return {}  # another grammar's parse
        entries = tuple(map(self._choices.__getitem__, words))
        k = READINGS if len(words) <= READINGS_UP_TO else 1
        holes = (words.index(HOLE),) if HOLE in words else range(len(words))
        for i, options in _options(entries, holes, self._choices[HOLE], self.sentence, k).items():
            masked = (*words[:i], HOLE, *words[i + 1 :])
            weights = {
                structure.worded(masked, structure.analysis): weight
                for weight, structure in options
            }
            base = weights.pop(parse.replaced(i, HOLE), options[0][0])
            rivals[i] = [self._fill(p, masked, weight - base) for p, weight in weights.items()]
        return rivals

    def _fill(self, structure: Parse, words: Sequence[str], log_weight: float) -> Parse:
        analysis = structure.analysis
        if log_weight or self.language:  # otherwise texts share their structure's analysis
            analysis = replace(analysis, weight=exp(log_weight), language=self.language)
        return structure.worded(words, analysis)

    @property
    def entries(self) -> list[Box]:
        return [
            Box.word(word, entry.type if isinstance(entry, Category) else entry)
            for word, row in self.words.items()
            for entry in row
        ]

    @classmethod
    def from_description(cls, data: Mapping[str, Any]) -> Grammar:
        if stray := data.keys() - {"kind", "words", "sentence", "language"}:
            raise FunctorialError(
                f"list words under [words], not above it: {listing(sorted(stray))}"
            )
        return cls(data.get("words", {}), data.get("sentence"), data.get("language"))

    def describe(self) -> dict[str, Any]:
        words = {word: {str(e): w for e, w in row.items()} for word, row in self.words.items()}
        sentence = list(map(str, self.sentence))
        return {"kind": "lexicon", "words": words, "sentence": sentence, "language": self.language}

    def __repr__(self) -> str:
        return f"<Grammar: a {self.formalism} lexicon of {len(self.words)} words>"


def _weighted(owner: str, entries: Listed) -> dict[str, float]:
    names: list[Any] = list(entries) if isinstance(entries, list | tuple | Mapping) else [entries]
    if not names or not all(
        isinstance(name, str) and name.replace("@", " ").split() for name in names
    ):
        raise FunctorialError(
            f"give {brief(owner)} a type such as 'n.r s', or a list of them, not {brief(entries)}"
        )
    weights = dict(entries) if isinstance(entries, Mapping) else dict.fromkeys(names, 1.0)
    if not all(isinstance(weight, int | float) and 0 < weight < inf for weight in weights.values()):
        raise FunctorialError(f"the weights of {brief(owner)} must be positive: {brief(entries)}")
    return weights


@lru_cache(maxsize=1 << 14)  # sentences with the same entries share their structures
def _structures(entries: tuple[Entries, ...], targets: tuple[Entry, ...], k: int) -> Structures:
    """The heaviest structures of the first target that has any."""
    for target in targets:
        if isinstance(target, Category):
            trees = derivations(
                cast(Sequence[Sequence[tuple[Category, float]]], entries), target, k
            )
            found = [(weight, tree.to_parse()) for weight, tree in trees]
        else:
            ways = reductions(cast(Sequence[Weighted], entries), target, k)
            found = [(weight, Parse([""] * len(entries), *way)) for weight, way in ways]
        if found:
            return found
    return []


@lru_cache(maxsize=1 << 12)
def _options(
    entries: tuple[Entries, ...],
    holes: Sequence[int],
    possible: Entries,
    targets: tuple[Entry, ...],
    k: int,
) -> dict[int, Structures]:
    """By hole, the best structures for each entry that it can have, where there are several."""
    options: dict[int, Structures] = {i: [] for i in holes}
    for i, entry in product(holes, possible):
        options[i] += _structures((*entries[:i], (entry,), *entries[i + 1 :]), targets, k)
    return {i: found for i, found in options.items() if len(found) > 1}


def _entries_of(parse: Parse) -> Sequence[Entry]:
    if (derivation := parse.analysis.derivation) is None:
        return parse.types
    return [node.category for node in derivation.postorder() if not node.children]
