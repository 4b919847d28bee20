"""Reading word vectors as GloVe, word2vec and fastText write them."""

import codecs
import gzip
import re
import zlib
from collections.abc import Iterator
from io import BufferedIOBase
from itertools import chain, count
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from functorial.errors import FunctorialError

Floats = NDArray[np.float32]
Entry = tuple[str, bytes, Floats]
"""Where it is in the file, its word and its vector."""

BLOCK = 1 << 16  # bytes that are read at once
_OTHER_FORMATS = {
    b"\xba\x16\x4f\x2f": "a whole fastText model; give its .vec file",
    b"PK\x03\x04": "a zip archive; unpack it, and give one of its files",
}
_HEADER = re.compile(rb"\s*\d+ (\d+) ?\r?\n")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_DECIMAL = re.compile(rb"-?\d*\.\d+")


def read_vectors(path: Path) -> tuple[list[str], Floats]:
    """The words of a file and their [words, width] vectors.

    Real files have entries whose word is blank, or was cut in the middle of a character.
    No text has those words, so they are left out.
    """
    words, numbers = [], bytearray()
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            for place, spelling, vector in _entries(file):
                if word := _whole_word(spelling, place):
                    words.append(word)
                    numbers += vector.tobytes()
    except (OSError, EOFError, zlib.error) as error:
        raise FunctorialError(f"cannot read the word vectors {path}: {error}") from None
    except FunctorialError as error:
        raise FunctorialError(f"{path}, {error}") from None
    if not words:
        raise FunctorialError(f"{path} holds no word vectors")
    return words, np.frombuffer(numbers, np.float32).reshape(len(words), -1)


def _entries(file: BufferedIOBase) -> Iterator[Entry]:
    start = file.read(BLOCK)
    if other := _OTHER_FORMATS.get(start[:4]):
        raise FunctorialError(f"at its start: this is {other}")
    header = _HEADER.match(start)
    if header and _is_binary(start[header.end() :], int(header[1])):
        return _binary_entries(file, start[header.end() :], int(header[1]))
    pieces = chain([start + file.readline()], file)
    return _text_entries(line for piece in pieces for line in piece.splitlines())


def _is_binary(body: bytes, width: int) -> bool:
    """Whether the bytes after the first word are floats. Names are no guide: word2vec's tool is
    often told to write text to a ``.bin``."""
    first_vector = body.partition(b" ")[2][: 4 * width]
    first_line = first_vector.partition(b"\n")[0]
    return not first_line.isascii() or bool(_CONTROL.search(first_vector))


def _binary_entries(file: BufferedIOBase, waiting: bytes, width: int) -> Iterator[Entry]:
    """A word, a space and ``width`` floats, with or without a line break between entries."""
    at = 0
    for number in count(1):
        while (space := waiting.find(b" ", at)) < 0 or len(waiting) <= space + 4 * width:
            more = file.read(BLOCK)
            if not more and waiting[at:].strip():
                raise FunctorialError(f"word {number}: the file ends in the middle of it")
            if not more:
                return
            waiting, at = waiting[at:] + more, 0
        vector = np.frombuffer(waiting, "<f4", width, space + 1)
        yield f"word {number}", waiting[at:space].strip(), vector.astype(np.float32)
        at = space + 1 + 4 * width


def _text_entries(lines: Iterator[bytes]) -> Iterator[Entry]:
    """A word and its numbers on each line, perhaps after one with their count and width.

    Lines are split as bytes, since a word may be a space of Unicode's, such as U+00A0.
    """
    width = 0
    for number, line in enumerate(lines, start=1):
        line = line.removeprefix(codecs.BOM_UTF8)
        fields = line.split()
        if not fields:
            continue
        indented = line[:1].isspace()
        if not width and len(fields) == 2 and b"".join(fields).isdigit():
            width = int(fields[1])
            continue
        if not width:
            width = len(fields) if indented and _DECIMAL.fullmatch(fields[0]) else len(fields) - 1
        word, values = fields[:-width], fields[-width:]
        too_few = len(fields) < (width if indented else width + 1)
        too_many = len(word) > 1 and _DECIMAL.fullmatch(word[-1])
        try:
            if not width or too_few or too_many:
                raise ValueError(f"expected a word and {width or 'some'} numbers")
            vector = np.array(values, dtype=np.float32)
        except ValueError as error:
            raise FunctorialError(f"line {number}: {str(error)[:200]}") from None
        yield f"line {number}", b" ".join(word), vector


def _whole_word(spelling: bytes, place: str) -> str:
    """The word, or nothing if its last character is incomplete."""
    try:
        word, used = codecs.utf_8_decode(spelling, "strict", False)
    except UnicodeDecodeError:
        raise FunctorialError(f"{place}: the word is not in UTF-8") from None
    return word if used == len(spelling) else ""
