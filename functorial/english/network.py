"""Running the trained network."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

from functorial.english.decoding import Pairs
from functorial.english.graphs import PRODUCER
from functorial.english.traced import rebuilt
from functorial.english.vectors import load_vectors
from functorial.english.weights import Weights

Floats = NDArray[np.float32]


class StandIn(NamedTuple):
    """A word whose vector takes the place of another's, wholly or in part."""

    word: str
    share: float


class Scores(NamedTuple):
    """What the network says of a sentence. Words count from 1, and 0 is the root."""

    states: Floats  # for `Network.labels`
    tags: Floats  # [word - 1, tag]
    arcs: Floats  # [dependent, head]
    spans: Floats  # [first word, last word]


class Network:
    """It takes one sentence a run, because its 8-bit products scale by the largest value in a
    run: in a batch, one sentence would change the parse of another. Threads may share it."""

    def __init__(self, weights: Weights) -> None:
        self._vectors = load_vectors(weights)
        scores, labels = (
            onnx.load(weights.folder / f"{name}.onnx") for name in ("scores", "labels")
        )
        if scores.producer_name != PRODUCER:
            scores, labels = rebuilt(scores, labels)
        self._scores, self._labels = _session(scores), _session(labels)

    def scores(self, words: Sequence[str], stand_ins: Mapping[int, StandIn]) -> Scores:
        pieces, *indices = self._vectors.pieces.encode(words)
        cases, firsts, lasts = (np.array(numbers, np.int64) for numbers in indices)
        vectors = self._vectors.of_pieces(pieces)
        for position, (word, share) in stand_ins.items():
            own = vectors[firsts[position + 1] : lasts[position + 1] + 1]
            own += share * (self._vectors.of_words([word]) - own)
        states, tags, arcs, spans = self._scores.run(
            None, {"vectors": vectors, "cases": cases, "firsts": firsts, "lasts": lasts}
        )
        # The last row and column belong to the mark that closes the sentence.
        return Scores(states, tags, arcs[:-1, :-1], spans[:-1, :-1])

    def labels(self, states: Floats, arcs: Pairs, spans: Pairs) -> list[Floats]:
        """The scores of each relation for these arcs, and of each phrase label for these spans."""
        return self._labels.run(None, {"states": states, "arcs": arcs, "spans": spans})


def _session(model: onnx.ModelProto) -> onnxruntime.InferenceSession:
    # ORT_DISABLE_TELEMETRY comes too late if the user's program loaded the runtime first.
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for each length of sentence
    return onnxruntime.InferenceSession(
        model.SerializeToString(),
        options,
        ["CPUExecutionProvider"],
        disabled_optimizers=["SkipLayerNormFusion"],  # four times slower than its parts
    )
