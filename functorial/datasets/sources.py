"""Finding a data set's files: in a folder, or downloaded once and checked by hash."""

import gzip
import tomllib
from collections.abc import Mapping
from fnmatch import fnmatch
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from functorial.errors import FunctorialError
from functorial.store import cache_folder


class Download(NamedTuple):
    """An address, and the SHA-256 of each file below it."""

    address: str
    hashes: Mapping[str, str]


_TABLE = tomllib.loads((files(__package__) / "sources.toml").read_text("utf-8"))
DOWNLOADS = {name: Download(**entry) for name, entry in _TABLE.items()}
# Where else a copy of a source may keep the files of these subfolders.
_SUBFOLDERS = {"": ["", "trees"], "en": ["en", ""], "en-10k": ["en-10k", "10k"]}


class Source(NamedTuple):
    """The files of one source, in a folder or else at its address."""

    name: str
    folder: Path | None

    def table(self, split: str) -> Path | None:
        """The folder's table of a split, such as ``train.tsv``, if it has one."""
        path = self.folder and self.folder / f"{split}.tsv"
        return path if path and path.is_file() else None

    def lines(self, pattern: str, encoding: str = "utf-8-sig") -> list[str]:
        """The lines of the file whose name fits a pattern."""
        # Split as bytes, since a text may hold characters at which a string would also be split.
        return [line.decode(encoding) for line in self._bytes(pattern).rstrip(b"\r\n").splitlines()]

    def _bytes(self, pattern: str) -> bytes:
        if self.folder is None:
            return _from_nltk(pattern) if self.name == "twitter" else _download(self.name, pattern)
        subfolder, _, name = pattern.rpartition("/")
        for place in _SUBFOLDERS[subfolder]:
            for path in (self.folder / place).glob(name):
                return path.read_bytes()
            for path in (self.folder / place).glob(f"{name}.gz"):
                return gzip.decompress(path.read_bytes())
        raise FunctorialError(f"{self.folder} does not have {self.name}'s file {pattern}")


def _download(name: str, pattern: str) -> bytes:
    import pooch

    address, hashes = DOWNLOADS[name]
    file = next((file for file in hashes if fnmatch(file, pattern)), None)
    if file is None:
        raise FunctorialError(f"{name}'s {pattern} has no download; give the folder that holds it")
    path, url = cache_folder() / "datasets" / name / file, f"{address}/{file}"
    try:
        pooch.retrieve(url, f"sha256:{hashes[file]}", path.name, path.parent)
    except (OSError, ValueError) as error:
        raise FunctorialError(
            f"cannot download {url}; fetch it yourself and save it as {path}, or give the folder "
            f"that holds it ({error})"
        ) from None
    return path.read_bytes()


def _from_nltk(file: str) -> bytes:
    import nltk

    for corpus in "twitter_samples", "twitter_samples.zip/twitter_samples":
        try:
            with nltk.data.find(f"corpora/{corpus}/{file}").open() as stream:
                return stream.read()
        except LookupError:
            continue
    raise FunctorialError(
        "the tweets come with NLTK: run `python -m nltk.downloader twitter_samples`, "
        f"or give the folder that holds {file}"
    )
