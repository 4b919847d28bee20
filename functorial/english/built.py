"""A folder's graphs, kept ready to run, since importing onnx to build them takes half a second.

A graph is mostly its weights, which the folder's own files hold already. So only the bytes between
those are kept, with the places of the rest. ONNX's own way of pointing into another file refuses
links, which some installers make.
"""

import json
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from functorial.english.weights import Weights


class Graph(NamedTuple):
    """A serialised graph, and the bytes of its arrays in the order in which it has them."""

    serialised: bytes
    arrays: Sequence[bytes]


class _Piece(NamedTuple):
    """Some of a graph's own bytes, in base 64, and the range of the weights' file that follows."""

    own: str
    start: int = 0
    stop: int = 0


def built_file(weights: Weights) -> Path:
    return weights.folder / f"graphs.{weights.digest}.json"


def read_built(weights: Weights) -> list[bytes]:
    """The serialised graphs."""
    graphs = json.loads(built_file(weights).read_bytes())
    return [
        b"".join(_joined(pieces, source.read_bytes()))
        for pieces, source in zip(graphs, weights.graphs, strict=True)
    ]


def write_built(weights: Weights, graphs: Iterable[Graph]) -> None:
    pieces = [
        list(_cut(graph, source.read_bytes()))
        for graph, source in zip(graphs, weights.graphs, strict=True)
    ]
    built_file(weights).write_text(json.dumps(pieces), encoding="ascii")


def _joined(pieces: Iterable[_Piece], source: bytes) -> Iterator[bytes]:
    for own, start, stop in pieces:
        yield b64decode(own)
        yield source[start:stop]


def _cut(graph: Graph, source: bytes) -> Iterator[_Piece]:
    rest = graph.serialised
    for array in graph.arrays:
        own, rest = rest.split(array, maxsplit=1)
        start = source.index(array)
        yield _Piece(b64encode(own).decode(), start, start + len(array))
    yield _Piece(b64encode(rest).decode())
