"""The English grammar: any text to a parse that ends in `s`."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.resources import files
from itertools import accumulate
from os import PathLike
from pathlib import Path
from sys import intern
from typing import Any

import numpy as np
from joblib import Parallel, cpu_count, delayed
from numpy.typing import NDArray
from tqdm import tqdm

from functorial.english.cache import Cache, remove_files_with_words
from functorial.english.document import to_parse
from functorial.english.sentences import cuts, sentences
from functorial.english.tokens import mended
from functorial.english.vectors import load_vectors
from functorial.english.weights import Weights
from functorial.errors import FunctorialError, brief, check_count, map_rows
from functorial.syntax import Grammar, Parse
from functorial.syntax.dependencies.sentence import Sentence
from functorial.syntax.grammar import check_rows, check_text

REVISION = 2
"""Raise this whenever a change to the code changes a parse, so that caches and models notice."""

MAX_CHARACTERS = 2_000_000

CHUNK = 16_000
"""About how many characters of text a thread takes at a time, and writes to the cache together."""

MAX_DEFAULT_JOBS = 4
"""Threads run the network side by side but take turns at the rest, so more would mostly wait."""


class English(Grammar):
    """A trained parser: tags, dependencies, constituents, a CCG derivation and its diagram.

    `folder` holds the weights, by default the bundled ones. `parse_all` keeps its work on disk
    if `cache` is set, runs on `jobs` threads, and shows a bar on a long job if `progress` is set.
    The only `device` is the CPU.

    >>> parse = English().parse("The cat sat on the mat.")
    >>> parse.heads
    (2, 3, 0, 6, 6, 3, 3)
    >>> parse.types[:3]
    ('n n.l', 'n', 'n.r s')
    """

    folder: Path
    language = "en"

    def __init__(
        self,
        folder: str | PathLike[str] | None = None,
        *,
        cache: bool = True,
        jobs: int | None = None,
        progress: bool = True,
        device: str = "cpu",
    ) -> None:
        if device != "cpu":
            raise FunctorialError(
                f"the parser cannot run on {brief(device)}: ONNX Runtime computes its 8-bit "
                "network on the CPU alone. Leave out device, and set jobs to use more cores"
            )
        if jobs is not None:
            check_count("jobs", jobs)
        self.folder = _bundled() if folder is None else Path(folder).expanduser().resolve()
        self.cache, self.jobs, self.progress = cache, jobs, progress
        self._weights = Weights.find(self.folder)
        self.version = f"{REVISION}.{self._weights.digest}"

    def tokenise(self, text: str) -> list[str]:
        """The tokens of a text, each of which is a slice of it.

        >>> English().tokenise("@ada can't wait :)")
        ['@ada', 'ca', "n't", 'wait', ':)']
        """
        return [text[i:j] for offsets in sentences(_checked(text)) for i, j in offsets]

    def parse(self, text: str) -> Parse:
        """The parse of one text, of any number of sentences. It does not use the cache."""
        parser, found = self._parser(), sentences(_checked(text))
        return _diagram(text, [parser([intern(text[i:j]) for i, j in own]) for own in found])

    def parse_tokens(self, tokens: Sequence[str]) -> Parse:
        """The parse of these tokens as one sentence. Offsets count one space between tokens.

        >>> English().parse_tokens(["cats", "eat", "fish"]).relations
        ('nsubj', 'root', 'obj')
        """
        tokens = [check_text(token) for token in check_rows(tokens, "tokens")]
        if "" in tokens:
            raise FunctorialError(f"token {tokens.index('')} of {brief(tokens)} is empty")
        text, parser = _checked(" ".join(tokens)), self._parser()
        return _diagram(text, [parser(tokens[i:j]) for i, j in cuts(tokens)])

    def parse_all(self, texts: Iterable[str]) -> list[Parse]:
        """One parse for each text, in order. An error names its row, counted from 0.

        >>> [parse.cod for parse in English().parse_all(["Cats purr.", "so cute!", ""])]
        ['s', 's', 's']
        """
        rows = map_rows(_checked, check_rows(texts))
        distinct = list(dict.fromkeys(rows))
        chunks = _chunks(distinct)
        remove_files_with_words()
        jobs = min(self.jobs or min(cpu_count(), MAX_DEFAULT_JOBS), max(len(chunks), 1))
        threads = Parallel(jobs, backend="threading", return_as="generator")
        parses: dict[str, Parse] = {}
        with tqdm(
            desc="parsing", total=len(distinct), unit="text", delay=5, disable=not self.progress
        ) as bar:
            for done in threads(map(delayed(self._parse_chunk), chunks)):
                parses |= done
                bar.update(len(done))
        return [parses[text] for text in rows]

    def vectors(self, words: Sequence[str]) -> NDArray[np.float32]:
        """A pretrained vector for each string, whatever its case: the mean over its word pieces.

        >>> English().vectors(["cat", "Unfunctorially", "😀"]).shape
        (3, 384)
        """
        words = [check_text(word) for word in check_rows(words, "words")]
        return load_vectors(self._weights).of_words(words)

    def _parse_chunk(self, texts: Sequence[str]) -> dict[str, Parse]:
        cache = Cache(self.version) if self.cache else None
        known = cache.read(texts) if cache else {}
        found = {text: self.parse(text) for text in texts if text not in known}
        if cache and found:
            cache.write(found)
        return known | found

    def _parser(self) -> Callable[[Sequence[str]], Sentence]:
        # Word vectors and cached parses need neither the network's runtime nor Numba.
        from functorial.english.parser import load_parser

        return load_parser(self._weights)

    @classmethod
    def from_manifest(cls, folder: Path, manifest: Mapping[str, Any]) -> English:
        return cls(folder)

    def describe(self) -> dict[str, Any]:
        folder = None if self._weights.folder == _bundled() else str(self._weights.folder)
        settings = {"cache": self.cache, "jobs": self.jobs, "progress": self.progress}
        return {"kind": "english", "version": self.version, "folder": folder, **settings}

    @classmethod
    def from_description(cls, data: Mapping[str, Any]) -> Grammar:
        """The inverse of `describe`. It warns if the parser has changed since."""
        grammar = super().from_description({k: v for k, v in data.items() if k != "version"})
        if (now := grammar.describe()["version"]) != data.get("version", now):
            warnings.warn(
                f"this was saved with version {data['version']} of the English parser, which is "
                f"now at {now}: some texts may parse differently",
                stacklevel=2,
            )
        return grammar

    def __reduce__(self) -> tuple[Any, ...]:
        # The bundled weights lie elsewhere on another machine, so their path is not kept.
        return self.from_description, (self.describe(),)

    def __repr__(self) -> str:
        return f"<English {self.version}>"


def _diagram(text: str, annotated: Sequence[Sentence]) -> Parse:
    parse = to_parse(text, annotated)
    words = tuple(map(mended, parse.words))
    return parse if words == parse.words else parse.worded(words, parse.analysis)


def _chunks(texts: Sequence[str]) -> list[list[str]]:
    chunks: dict[int, list[str]] = {}
    for text, end in zip(texts, accumulate(map(len, texts)), strict=True):
        chunks.setdefault(end // CHUNK, []).append(text)
    return list(chunks.values())


def _bundled() -> Path:
    return (Path(str(files("functorial.grammars"))) / "english").resolve()


def _checked(text: object) -> str:
    text = check_text(text)
    if len(text) > MAX_CHARACTERS:
        raise FunctorialError(
            f"a text may have {MAX_CHARACTERS:,} characters, and this one has {len(text):,}: "
            "split it into several"
        )
    return text
