"""What every grammar does: turn texts into parses."""

from __future__ import annotations

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

import regex

from functorial.errors import FunctorialError, brief, check_choice, listing, map_rows
from functorial.files import Corpus, read
from functorial.syntax.box import Box
from functorial.syntax.parse import Parse

if TYPE_CHECKING:
    from spacy.language import Language

# The class behind each `kind` that a manifest or a saved model may name.
KINDS = {
    "lexicon": "functorial.syntax.Lexicon",
    "bag-of-words": "functorial.syntax.BagOfWords",
    "word-sequence": "functorial.syntax.WordSequence",
    "balanced-tree": "functorial.english.balanced.BalancedTree",
    "english": "functorial.english.English",
    "spacy": "functorial.syntax.pipelines.Spacy",
    "treebank": "functorial.syntax.Treebank",
    "discocirc": "functorial.text.DisCoCirc",
    "rewritten": "functorial.syntax.rewrites.Rewritten",
}
_TOKEN = regex.compile(r"\w+(?:['’]\w+)*|(?!\s)\X")
T = TypeVar("T")


class Grammar:
    """A way from texts to parses. ``Grammar(entries)`` makes a `Lexicon`.

    >>> Grammar({"cats": "n", "nap": "n.r s"}).parse("cats nap")
    <Parse 'cats nap': s>
    >>> Grammar.load("bag-of-words").parse("Any text at all").words
    ('any', 'text', 'at', 'all')

    A grammar of your own is a subclass with `parse_tokens`.
    """

    folder: Path | None = None
    """Where `load` found it."""
    language: str | None = None
    """The language of its parses, as a code such as "en", if it is for one language."""

    def __new__(cls, *args: object, **kwargs: object) -> Self:
        return super().__new__(cast(type[Self], _class_of("lexicon")) if cls is Grammar else cls)

    def tokenise(self, text: str) -> list[str]:
        """Words and single symbols."""
        return _TOKEN.findall(text)

    def spelling(self, word: str) -> str:
        """A word as this grammar's parses would have it."""
        return word

    def parse_tokens(self, tokens: Sequence[str]) -> Parse:
        """The parse of a text that is already cut into tokens."""
        raise NotImplementedError

    def parse(self, text: str) -> Parse:
        """The parse of one text."""
        return self.parse_tokens(self.tokenise(check_text(text)))

    def parse_all(self, texts: Iterable[str]) -> Sequence[Parse]:
        """One parse for each text, in order. An error names its row, counted from 0."""
        return map_rows(self.parse, check_rows(texts))

    def rivals(self, parse: Parse) -> dict[int, list[Parse]]:
        """By a word's position, the parses in which a hole there would have another type."""
        return {}

    @property
    def entries(self) -> list[Box]:
        """Every word at each of its types, where the grammar lists them."""
        return []

    @staticmethod
    def load(name: str | PathLike[str]) -> Grammar:
        """A bundled grammar by name, or a TOML file, or a folder with a ``grammar.toml``.

        ``"spacy:fr_core_news_sm"`` is that pipeline of spaCy's.
        """
        if isinstance(name, str) and name.startswith("spacy:"):
            return Grammar.from_spacy(name.removeprefix("spacy:"))
        bundled = {
            manifest.parent.name: manifest
            for manifest in Path(str(files("functorial.grammars"))).glob("*/grammar.toml")
        }
        is_bundled = isinstance(name, str) and name in bundled
        path = bundled[str(name)] if is_bundled else Path(name).expanduser()
        path = path / "grammar.toml" if path.is_dir() else path
        try:
            manifest = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            kind = _class_of(manifest.pop("kind", "lexicon"))
            grammar = kind.from_manifest(path.parent, manifest)
        except FileNotFoundError:
            raise FunctorialError(
                f"no grammar at {path}; the bundled ones are {listing(sorted(bundled), 12)}"
            ) from None
        except (OSError, ValueError, RecursionError) as error:
            is_backslash = "Unescaped" in str(error)
            hint = r"; write a category in single quotes, as 'S\NP'" if is_backslash else ""
            raise FunctorialError(f"{path}: {error}{hint}") from None
        grammar.folder = path.parent
        return grammar

    @staticmethod
    def from_spacy(nlp: Language | str) -> Grammar:
        """The grammar of a spaCy pipeline with a dependency parser, or of its name or folder.

        A saved model keeps the pipeline's name, and loads it again.
        """
        return _class_of("spacy")(nlp)

    @classmethod
    def from_manifest(cls, folder: Path, manifest: Mapping[str, Any]) -> Grammar:
        """The grammar that a ``grammar.toml`` in this folder describes."""
        return cls.from_description(manifest)

    @property
    def is_describable(self) -> bool:
        """Whether `describe` is enough to make it again. If not, it is saved as your own code."""
        return type(self).__module__.startswith("functorial.")

    def describe(self) -> dict[str, Any]:
        """The plain data that a saved model keeps, with the grammar's ``kind``."""
        raise NotImplementedError

    @classmethod
    def from_description(cls, data: Mapping[str, Any]) -> Grammar:
        """The inverse of `describe`."""
        if cls is Grammar:
            return _class_of(data["kind"]).from_description(data)
        try:
            return cls(**{key: value for key, value in data.items() if key != "kind"})
        except TypeError as error:
            raise FunctorialError(f"these are not the settings of a grammar: {error}") from None

    def corpus(self, name: str = "corpus") -> Corpus:
        """The texts and labels of ``name.tsv``, beside the grammar's file; labels may be none."""
        if self.folder is None or not (path := self.folder / f"{name}.tsv").is_file():
            raise FunctorialError(f"this grammar has no {name}.tsv beside it")
        return read(path)


def _class_of(kind: str) -> type[Grammar]:
    check_choice("the grammar's kind", kind, KINDS)
    module, _, name = KINDS[kind].rpartition(".")
    return getattr(import_module(module), name)


def check_text(text: object) -> str:
    """Refuse what is not a text, such as the NaN of an empty cell."""
    if not isinstance(text, str):
        raise FunctorialError(f"expected a text, not {brief(text)}")
    return text


def check_rows(rows: Iterable[T] | PathLike[str], name: str = "texts") -> list[T]:
    """The rows as a list. Refuses a path, and a text or a table, which iterate as other things."""
    if isinstance(rows, str | bytes | Mapping) or not isinstance(rows, Iterable):
        raise FunctorialError(f"expected a list of {name}, not {brief(rows)}")
    if hasattr(rows, "columns") or hasattr(rows, "column_names"):
        raise FunctorialError(f"expected one column of {name}, not a table")
    return list(rows)
