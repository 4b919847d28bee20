"""The English grammar: any text to a parse that ends in `s`."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, chain
from os import PathLike
from pathlib import Path
from sys import intern
from typing import Any

import numpy as np
from joblib import Parallel, cpu_count, delayed
from numpy.typing import NDArray
from tqdm import tqdm

from functorial.english.cache import Cache, remove_files_with_words
from functorial.english.sentences import MAX_SENTENCE, Tokenised, cuts, sentences, tokens_of
from functorial.english.tags import Target
from functorial.english.vectors import load_vectors
from functorial.english.weights import Weights, bundled_folder
from functorial.errors import FunctorialError, brief, check_choice, check_count, map_rows
from functorial.syntax import Grammar, Parse
from functorial.syntax.grammar import check_rows, check_text

REVISION = 3
"""Raise this whenever a change to the code changes a parse, so that caches and models notice."""

TARGETS = None, "n", "s"

MAX_CHARACTERS = 2_000_000

CHUNK = 16_000
"""About how many characters of text a thread takes at a time, and writes to the cache together."""

MAX_DEFAULT_JOBS = 4
"""Threads run the network side by side but take turns at the rest, so more would mostly wait."""


class English(Grammar):
    """A trained parser: tags, dependencies, constituents, a CCG derivation and its diagram.

    `folder` holds the weights, by default the bundled ones. `parse_all` keeps its work on disk
    if `cache` is set, runs on `jobs` threads, and shows a bar on a long job if `progress` is set.
    `target` serves where a call gives none. A text with holes keeps up to `readings` parses.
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
        target: Target | None = None,
        readings: int = 12,
        device: str = "cpu",
    ) -> None:
        if device != "cpu":
            raise FunctorialError(
                f"the parser cannot run on {brief(device)}: ONNX Runtime computes its 8-bit "
                "network on the CPU alone. Leave out device, and set jobs to use more cores"
            )
        if jobs is not None:
            check_count("jobs", jobs)
        self.folder = bundled_folder() if folder is None else Path(folder).expanduser().resolve()
        self.cache, self.jobs, self.progress = cache, jobs, progress
        check_choice("target", target, TARGETS)
        self.target = target
        self.readings = check_count("readings", readings)
        self._weights = Weights.find(self.folder)
        self.version = f"{REVISION}.{self._weights.digest}"

    def tokenise(self, text: str) -> list[str]:
        """The tokens of a text, each of which is a slice of it.

        >>> English().tokenise("@ada can't wait :)")
        ['@ada', 'ca', "n't", 'wait', ':)']
        """
        return tokens_of(_checked(text))

    def parse(self, text: str, target: Target | None = None) -> Parse:
        """The parse of one text, of any number of sentences. It does not use the cache.

        With `target="n"` the text is read as one noun phrase, and its diagram ends in `n`. With
        `target="s"` each sentence is read as a clause, if it can be one.

        >>> English().parse("ship that storm wrecks", target="n").types
        ('n', 'n.r n n.l.l s.l', 'n', 'n.r s n.l')
        >>> English().parse("Time flies", target="s").relations
        ('nsubj', 'root')
        """
        target = self._chosen(target)
        return self._parse([_tokenised(_checked(text), target)], target)[0]

    def parse_tokens(
        self,
        tokens: Sequence[str],
        target: Target | None = None,
        tags: Sequence[str | None] | None = None,
    ) -> Parse:
        """The parse of these tokens as one sentence. Offsets count one space between tokens.

        `tags` has a UPOS or Penn tag for each token, or None to leave it to the parser.

        >>> English().parse_tokens(["cats", "eat", "fish"]).relations
        ('nsubj', 'root', 'obj')
        >>> English().parse_tokens(["man", "ships"], tags=["VERB", None]).relations
        ('root', 'obj')
        """
        target = self._chosen(target)
        tokens = [check_text(token) for token in check_rows(tokens, "tokens")]
        if "" in tokens:
            raise FunctorialError(f"token {tokens.index('')} of {brief(tokens)} is empty")
        if tags is not None and len(tags := check_rows(tags, "tags")) != len(tokens):
            raise FunctorialError(f"there are {len(tokens)} tokens but {len(tags)} tags")
        text = _checked(" ".join(tokens))
        parts = [_noun_phrase(tokens)] if target == "n" else [tokens[i:j] for i, j in cuts(tokens)]
        return self._parse([Tokenised(text, parts, tags or ())], target)[0]

    def parse_all(self, texts: Iterable[str], target: Target | None = None) -> list[Parse]:
        """One parse for each text, in order. An error names its row, counted from 0.

        >>> [parse.cod for parse in English().parse_all(["Cats purr.", "so cute!", ""])]
        ['s', 's', 's']
        """
        target = self._chosen(target)
        rows = map_rows(_checked, check_rows(texts))
        if target == "n":
            map_rows(lambda text: _noun_phrase(tokens_of(text)), rows)
        distinct = list(dict.fromkeys(rows))
        remove_files_with_words()
        if sum(map(len, distinct)) < CHUNK:  # threads and a bar take as long to start as a parse
            parses = self._parse_chunk(distinct, target)
        else:
            parses = self._parse_chunks(_chunks(distinct), target)
        return [parses[text] for text in rows]

    def vectors(self, words: Sequence[str]) -> NDArray[np.float32]:
        """A pretrained vector for each string, whatever its case: the mean over its word pieces.

        >>> English().vectors(["cat", "Unfunctorially", "😀"]).shape
        (3, 384)
        """
        words = [check_text(word) for word in check_rows(words, "words")]
        return load_vectors(self._weights).of_words(words)

    def _chosen(self, target: Target | None) -> Target | None:
        check_choice("target", target, TARGETS)
        return target or self.target

    def _parse_chunks(self, chunks: Sequence[list[str]], target: Target | None) -> dict[str, Parse]:
        jobs = min(self.jobs or min(cpu_count(), MAX_DEFAULT_JOBS), len(chunks))
        threads = Parallel(jobs, backend="threading", return_as="generator")
        parses: dict[str, Parse] = {}
        total = sum(map(len, chunks))
        with tqdm(
            desc="parsing", total=total, unit="text", delay=5, disable=not self.progress
        ) as bar:
            for done in threads(delayed(self._parse_chunk)(chunk, target) for chunk in chunks):
                parses |= done
                bar.update(len(done))
        return parses

    def _parse_chunk(self, texts: Sequence[str], target: Target | None) -> dict[str, Parse]:
        cache = Cache(self.version, self.readings, target) if self.cache else None
        known = cache.read(texts) if cache else {}
        new = [text for text in texts if text not in known]
        if not new:
            return known
        parses = self._parse([_tokenised(text, target) for text in new], target)
        found = dict(zip(new, parses, strict=True))
        if cache:
            cache.write(found)
        return known | found

    def _parse(self, texts: Sequence[Tokenised], target: Target | None) -> list[Parse]:
        # Word vectors and cached parses need neither the network's runtime nor Numba.
        from functorial.english.reader import load_reader

        return load_reader(self._weights).parse_all(texts, target, self.readings)

    @classmethod
    def from_manifest(cls, folder: Path, manifest: Mapping[str, Any]) -> English:
        return cls(folder)

    def describe(self) -> dict[str, Any]:
        folder = None if self._weights.folder == bundled_folder() else str(self._weights.folder)
        settings: dict[str, object] = {
            "cache": self.cache,
            "jobs": self.jobs,
            "progress": self.progress,
        }
        settings |= {"target": self.target, "readings": self.readings}
        return {"kind": "english", "version": self.version, "folder": folder, **settings}

    @classmethod
    def from_description(cls, data: Mapping[str, Any]) -> Grammar:
        """The inverse of `describe`. It warns if the parser has changed since."""
        settings = {key: value for key, value in data.items() if key != "version"}
        if "version" in data:
            settings.setdefault("readings", 1)  # a model of format 1 gave a hole one reading
        grammar = super().from_description(settings)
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


def _tokenised(text: str, target: Target | None) -> Tokenised:
    parts = [[intern(text[i:j]) for i, j in own] for own in sentences(text)]
    return Tokenised(text, [_noun_phrase(list(chain(*parts)))] if target == "n" else parts)


def _noun_phrase(tokens: list[str]) -> list[str]:
    if not 1 <= len(tokens) <= MAX_SENTENCE:
        raise FunctorialError(
            f"a noun phrase has 1 to {MAX_SENTENCE} tokens, and this text has {len(tokens)}"
        )
    return tokens


def _chunks(texts: Sequence[str]) -> list[list[str]]:
    chunks: dict[int, list[str]] = {}
    for text, end in zip(texts, accumulate(map(len, texts)), strict=True):
        chunks.setdefault(end // CHUNK, []).append(text)
    return list(chunks.values())


def _checked(text: object) -> str:
    text = check_text(text)
    if len(text) > MAX_CHARACTERS:
        raise FunctorialError(
            f"a text may have {MAX_CHARACTERS:,} characters, and this one has {len(text):,}: "
            "split it into several"
        )
    return text
