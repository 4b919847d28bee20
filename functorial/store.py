"""Results that are kept on disk to save time, in an SQLite file in the cache folder.

Each write is one transaction, so an interrupted job leaves what it finished, and several
processes may use the file at once.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_dir

from functorial.errors import FunctorialError

MAX_BYTES = 2_000_000_000
"""Past this size, the oldest tenth of a store's results is dropped."""

UNAVAILABLE = OSError, sqlite3.OperationalError
"""What a missing, read-only or full disk raises. A store only saves time, so work goes on."""

_SIZE = """SELECT (page_count - freelist_count) * page_size
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
_PRUNE = """DELETE FROM results WHERE rowid IN
    (SELECT rowid FROM results ORDER BY rowid LIMIT (SELECT count(*) / 10 + 1 FROM results))"""


def cache_folder() -> Path:
    """The folder that ``FUNCTORIAL_CACHE`` names, or else one in the user's cache."""
    return Path(os.environ.get("FUNCTORIAL_CACHE") or user_cache_dir("functorial")).expanduser()


class Store:
    """Bytes by key, in the file ``name``, which only its owner may read."""

    def __init__(self, name: str) -> None:
        self.path = cache_folder() / name

    def read(self, keys: Iterable[bytes]) -> dict[bytes, bytes]:
        """The values of those keys that it holds."""
        found: dict[bytes, bytes] = {}
        with suppress(*UNAVAILABLE), self._open() as database:
            for key in keys:
                found.update(database.execute("SELECT * FROM results WHERE key = ?", [key]))
        return found

    def write(self, values: Mapping[bytes, bytes]) -> None:
        with suppress(*UNAVAILABLE), self._open() as database:
            database.executemany("INSERT OR REPLACE INTO results VALUES (?, ?)", values.items())
            while database.execute(_SIZE).fetchone()[0] > MAX_BYTES:
                database.execute(_PRUNE)

    def damaged(self, problem: object) -> FunctorialError:
        """The error for a file, or a value in it, that cannot be read."""
        return FunctorialError(
            f"the cache {self.path} is damaged ({problem}): delete it, set FUNCTORIAL_CACHE to "
            "another folder, or pass cache=False"
        )

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if not self.path.exists():  # closing a file would drop other threads' locks on it
            self.path.touch(0o600)
        try:
            with closing(sqlite3.connect(self.path, timeout=60)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, value)")
                yield database
        except UNAVAILABLE:
            raise
        except sqlite3.Error as error:
            raise self.damaged(error) from None
