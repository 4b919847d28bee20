"""Parses, kept on disk as JSON in an SQLite file, without their words.

A row has a text's hash, its tokens' offsets and its structure, so only the text itself gives the
words back. Each write is one transaction, so an interrupted job leaves what it finished, and
several processes may use the file at once.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from hashlib import sha256
from itertools import islice
from sys import intern
from typing import Any

from functorial.english.tokens import mended
from functorial.errors import FunctorialError
from functorial.files.folders import cache_folder
from functorial.syntax import Box, Parse, Type
from functorial.syntax.dependencies.document import Document
from functorial.syntax.dependencies.sentence import Sentence
from functorial.syntax.languages import ENGLISH
from functorial.syntax.types import SENTENCE, UNIT

MAX_BYTES = 2_000_000_000
"""Past this size, the oldest tenth of the texts is dropped."""

FILES_WITH_WORDS = "english.sqlite", "english.sqlite-journal"
"""The cache of version 0.1.0, which held the texts' words."""

UNAVAILABLE = OSError, sqlite3.OperationalError
"""What a missing, read-only or full disk raises. The cache only saves time, so work goes on."""

_SIZE = """SELECT (page_count - freelist_count) * page_size
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
_PRUNE = """DELETE FROM parses WHERE rowid IN
    (SELECT rowid FROM parses ORDER BY rowid LIMIT (SELECT count(*) / 10 + 1 FROM parses))"""


class Cache:
    """The parse of each text, as one version of the parser gives it."""

    def __init__(self, version: str) -> None:
        self.path = cache_folder() / "parses.sqlite"
        self._version = version

    def read(self, texts: Iterable[str]) -> dict[str, Parse]:
        """The parses of those texts that the cache holds."""
        found = {}
        with suppress(*UNAVAILABLE), self._open() as database:
            for text in texts:
                rows = database.execute("SELECT value FROM parses WHERE key = ?", [self._key(text)])
                for (value,) in rows.fetchall():
                    found[text] = _decode(text, value)
        return found

    def write(self, found: Mapping[str, Parse]) -> None:
        rows = [(self._key(text), _encode(parse)) for text, parse in found.items()]
        with suppress(*UNAVAILABLE), self._open() as database:
            database.executemany("INSERT OR REPLACE INTO parses VALUES (?, ?)", rows)
            while database.execute(_SIZE).fetchone()[0] > MAX_BYTES:
                database.execute(_PRUNE)

    def _key(self, text: str) -> bytes:
        return sha256(f"{self._version} {text}".encode(errors="surrogatepass")).digest()

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if not self.path.exists():  # closing a file would drop other threads' locks on it
            self.path.touch(0o600)
        try:
            with closing(sqlite3.connect(self.path, timeout=60)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS parses (key BLOB PRIMARY KEY, value)")
                yield database
        except UNAVAILABLE:
            raise
        except (sqlite3.Error, ValueError, TypeError) as error:
            raise FunctorialError(
                f"the parse cache {self.path} is damaged ({error}): delete it, set "
                "FUNCTORIAL_CACHE to another folder, or use English(cache=False)"
            ) from None


def remove_files_with_words() -> None:
    for name in FILES_WITH_WORDS:
        with suppress(OSError):
            (cache_folder() / name).unlink()


def _encode(parse: Parse) -> str:
    """A sentence is written without its words, and a word's box as its type alone."""
    assert isinstance(parse.analysis, Document)
    text, sentences = parse.analysis.text, parse.analysis.sentences
    offsets = Document(text, sentences, ENGLISH).offsets  # the parse's own would stay in memory
    layers = [(s.tags, s.heads, s.relations, s.constituents) for s in sentences]
    boxes = [box.cod if box.kind == "word" else box[:4] for box in parse.boxes]
    return json.dumps([offsets, layers, boxes, parse.ends], separators=(",", ":"))


def _decode(text: str, value: str) -> Parse:
    offsets, layers, written, ends = json.loads(value)
    tokens = [intern(text[start:stop]) for start, stop in offsets]
    words = iter(tokens)
    sentences = tuple([_sentence(words, *own) for own in layers])
    words = map(mended, tokens)
    boxes = [Box.word(next(words), box) if isinstance(box, str) else _box(*box) for box in written]
    return Parse.unchecked(
        tuple(boxes), tuple(ends), UNIT, SENTENCE, Document(text, sentences, ENGLISH)
    )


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
