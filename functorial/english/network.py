"""Running the trained network."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from functorial.english.built import built_file, read_built
from functorial.english.decoding import Pairs
from functorial.english.vectors import load_vectors
from functorial.english.weights import Weights

Floats = NDArray[np.float32]
Array = NDArray[np.generic]


class StandIn(NamedTuple):
    """A word whose vector takes the place of another's, wholly or in part."""

    word: str
    share: float


class Shown(NamedTuple):
    """A sentence as the network is shown it. Stand-ins go by the position of a word, from 0."""

    words: Sequence[str]
    stand_ins: Mapping[int, StandIn] = {}


class Scores(NamedTuple):
    """What the network says of a sentence. Words count from 1, and 0 is the root."""

    states: Floats  # for `Network.labels`
    tags: Floats  # [word - 1, tag]
    arcs: Floats  # [dependent, head]
    spans: Floats  # [first word, last word]


class Chosen(NamedTuple):
    """The arcs and spans of a sentence that are to be labelled."""

    states: Floats
    arcs: Pairs
    spans: Pairs


class Labels(NamedTuple):
    """The scores of their labels."""

    relations: Floats  # [arc, relation]
    phrases: Floats  # [span, label]


class Network:
    """It takes several sentences a call, and reads each alone. Threads may share it."""

    def __init__(self, weights: Weights) -> None:
        self._vectors = load_vectors(weights)
        if built_file(weights).exists():
            graphs = read_built(weights)
        else:
            from functorial.english.traced import runnable  # onnx is slow to import

            graphs = [graph.serialised for graph in runnable(weights)]
        self._scores, self._labels = map(_session, graphs)

    def scores(self, sentences: Sequence[Shown]) -> list[Scores]:
        return list(map(Scores, *_run(self._scores, list(map(self._inputs, sentences)))))

    def labels(self, sentences: Sequence[Chosen]) -> list[Labels]:
        return list(map(Labels, *_run(self._labels, sentences)))

    def _inputs(self, sentence: Shown) -> list[Array]:
        pieces, cases, firsts, lasts = self._vectors.pieces.encode(sentence.words)
        vectors = self._vectors.of_pieces(pieces)
        for position, (word, share) in sentence.stand_ins.items():
            own = vectors[firsts[position + 1] : lasts[position + 1] + 1]
            own += share * (self._vectors.of_words([word]) - own)
        return [vectors, *(np.array(numbers, np.int64) for numbers in (cases, firsts, lasts))]


def _run(
    session: onnxruntime.InferenceSession, sentences: Sequence[Sequence[Array]]
) -> list[list[Floats]]:
    """[output][sentence], from each sentence's inputs in the graph's order."""
    names = [given.name for given in session.get_inputs()]
    columns = map(list, zip(*sentences, strict=True))
    return session.run(None, dict(zip(names, columns, strict=True)))


def _session(graph: bytes) -> onnxruntime.InferenceSession:
    # ORT_DISABLE_TELEMETRY comes too late if the user's program loaded the runtime first.
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for each length of sentence
    return onnxruntime.InferenceSession(
        graph,
        options,
        ["CPUExecutionProvider"],
        disabled_optimizers=["SkipLayerNormFusion"],  # four times slower than its parts
    )
