"""Parses, kept on disk as JSON, without their words.

An entry has a text's hash, its tokens' offsets and its structure, so only the text itself gives
the words back.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from copy import copy
from hashlib import sha256
from itertools import islice
from sys import intern
from typing import Any

from functorial.english.diagrams import weighted
from functorial.english.tokens import mended
from functorial.store import Store, cache_folder
from functorial.syntax import Box, Parse, Type
from functorial.syntax.dependencies.document import Document
from functorial.syntax.dependencies.sentence import Sentence
from functorial.syntax.languages import ENGLISH
from functorial.syntax.types import UNIT

FILES_WITH_WORDS = "english.sqlite", "english.sqlite-journal"
"""The cache of version 0.1.0, which held the texts' words."""


class Cache:
    """The parse of each text, under the `settings` that decide it."""

    def __init__(self, *settings: object) -> None:
        self._store = Store("parses.sqlite")
        self._prefix = repr(settings)

    def read(self, texts: Iterable[str]) -> dict[str, Parse]:
        """The parses of those texts that the cache holds."""
        by_key = {self._key(text): text for text in texts}
        found = self._store.read(by_key)
        try:
            return {by_key[key]: _decode(by_key[key], value) for key, value in found.items()}
        except (ValueError, TypeError) as error:
            raise self._store.damaged(error) from None

    def write(self, found: Mapping[str, Parse]) -> None:
        self._store.write({self._key(text): _encode(parse) for text, parse in found.items()})

    def _key(self, text: str) -> bytes:
        return sha256((self._prefix + text).encode(errors="surrogatepass")).digest()


def remove_files_with_words() -> None:
    for name in FILES_WITH_WORDS:
        with suppress(OSError):
            (cache_folder() / name).unlink()


def _encode(parse: Parse) -> bytes:
    document = parse.analysis
    assert isinstance(document, Document)
    offsets = copy(document).offsets  # the document's own would stay in memory
    readings = [_structure(reading) for reading in (parse, *document.others)]
    return json.dumps([offsets, parse.cod, readings], separators=(",", ":")).encode()


def _structure(parse: Parse) -> list[Any]:
    """A sentence is written without its words, and a word's box as its type alone."""
    assert isinstance(parse.analysis, Document)
    layers = [(s.tags, s.heads, s.relations, s.constituents) for s in parse.analysis.sentences]
    boxes = [box.cod if box.kind == "word" else box[:4] for box in parse.boxes]
    return [parse.analysis.weight, layers, boxes, parse.ends]


def _decode(text: str, value: bytes) -> Parse:
    offsets, cod, structures = json.loads(value)
    tokens = [intern(text[start:stop]) for start, stop in offsets]
    readings = []
    for weight, layers, written, ends in structures:
        rest, words = iter(tokens), map(mended, tokens)
        document = Document(text, tuple([_sentence(rest, *own) for own in layers]), ENGLISH)
        boxes = [Box.word(next(words), b) if isinstance(b, str) else _box(*b) for b in written]
        parse = Parse.unchecked(tuple(boxes), tuple(ends), UNIT, Type(cod), document)
        readings.append((parse, weight))
    return weighted(readings)


def _box(name: str, cod: str, dom: str, kind: Any) -> Box:
    return Box(name, Type(cod), Type(dom), kind)


def _sentence(
    words: Iterator[str], tags: list[str], heads: list[int], relations: list[str], spans: list[list]
) -> Sentence:
    # Without sharing, the labels would take most of a corpus's memory.
    return Sentence(
        tuple(islice(words, len(tags))),
        tuple(map(intern, tags)),
        tuple(heads),
        tuple(map(intern, relations)),
        tuple([(intern(label), start, stop) for label, start, stop in spans]),
    )
