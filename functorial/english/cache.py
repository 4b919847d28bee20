"""The network's findings, kept on disk as JSON in an SQLite file.

Each write is one transaction, so an interrupted job leaves what it finished, and several
processes may use the file at once.
"""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from hashlib import sha256
from pathlib import Path
from sys import intern

from platformdirs import user_cache_dir

from functorial.english.annotation import Sentence
from functorial.errors import FunctorialError


class Cache:
    """The sentences of each text, as one version of the parser annotates them."""

    def __init__(self, version: str) -> None:
        folder = os.environ.get("FUNCTORIAL_CACHE") or user_cache_dir("functorial")
        self.path = Path(folder).expanduser() / "english.sqlite"
        self._version = version

    def read(self, texts: Iterable[str]) -> dict[str, list[Sentence]]:
        """The sentences of those texts that the cache holds."""
        with self._open() as database:
            return {
                text: [_sentence(*layers) for layers in json.loads(value)]
                for text in texts
                for (value,) in database.execute(
                    "SELECT value FROM texts WHERE key = ?", [self._key(text)]
                ).fetchall()
            }

    def write(self, found: Mapping[str, Sequence[Sentence]]) -> None:
        rows = [(self._key(text), json.dumps(found[text], separators=(",", ":"))) for text in found]
        with self._open() as database:
            database.executemany("INSERT OR REPLACE INTO texts VALUES (?, ?)", rows)

    def _key(self, text: str) -> bytes:
        return sha256(f"{self._version} {text}".encode(errors="surrogatepass")).digest()

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=60)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS texts (key BLOB PRIMARY KEY, value)")
                yield database
        except (OSError, sqlite3.Error, ValueError, TypeError) as error:
            raise FunctorialError(
                f"cannot use the parse cache {self.path} ({error}): delete it, set "
                "FUNCTORIAL_CACHE to another folder, or use English(cache=False)"
            ) from None


def _sentence(
    words: list[str], tags: list[str], heads: list[int], relations: list[str], spans: list[list]
) -> Sentence:
    # Without sharing, the labels would take most of a corpus's memory.
    return Sentence(
        tuple(map(intern, words)),
        tuple(map(intern, tags)),
        tuple(heads),
        tuple(map(intern, relations)),
        tuple((intern(label), start, stop) for label, start, stop in spans),
    )
