"""Running the trained network and decoding its scores."""

import json
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import onnxruntime

from functorial.english.decoding import best_arcs, best_spans
from functorial.english.vectors import load_vectors
from functorial.english.weights import Weights
from functorial.syntax.dependencies.sentence import Sentence


class Parser:
    """From the words of a sentence to its tags, dependencies and constituents.

    The network takes one sentence a run, because its 8-bit products scale by the largest value
    in a run: in a batch, one sentence would change the parse of another. Threads may share it.
    """

    def __init__(self, weights: Weights) -> None:
        # ORT_DISABLE_TELEMETRY comes too late if the user's program loaded the runtime first.
        onnxruntime.disable_telemetry_events()
        self._vectors = load_vectors(weights)
        labels = json.loads((weights.folder / "labels.json").read_text(encoding="utf-8"))
        self._tags, self._relations = labels["tags"], labels["relations"]
        self._phrases = [chain.split("+") for chain in labels["phrases"]]
        self._root = self._relations.index("root")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # it would keep a plan for each length of sentence
        self._scores, self._labels = (
            onnxruntime.InferenceSession(
                weights.folder / name,
                options,
                ["CPUExecutionProvider"],
                disabled_optimizers=["SkipLayerNormFusion"],  # four times slower than its parts
            )
            for name in ("scores.onnx", "labels.onnx")
        )

    def __call__(self, words: Sequence[str]) -> Sentence:
        pieces, *indices = self._vectors.pieces.encode(words)
        cases, firsts, lasts = (np.array(numbers, np.int64) for numbers in indices)
        vectors = self._vectors.of_pieces(pieces)
        states, tags, arc_scores, span_scores = self._scores.run(
            None, {"vectors": vectors, "cases": cases, "firsts": firsts, "lasts": lasts}
        )
        # The last row and column belong to the mark that closes the sentence.
        arcs, spans = best_arcs(arc_scores[:-1, :-1]), best_spans(span_scores[:-1, :-1])
        relations, phrases = self._labels.run(
            None, {"states": states, "arcs": arcs, "spans": spans}
        )
        relations[:, self._root] = np.where(arcs[:, 1] == 0, np.inf, -np.inf)
        chains = zip(phrases.argmax(1).tolist(), spans.tolist(), strict=True)
        return Sentence(
            tuple(words),
            tuple(self._tags[i] for i in tags.tolist()),
            tuple(arcs[:, 1].tolist()),
            tuple(self._relations[i] for i in relations.argmax(1).tolist()),
            tuple((label, i - 1, j) for chain, (i, j) in chains for label in self._phrases[chain]),
        )


@lru_cache(maxsize=4)
def load_parser(weights: Weights) -> Parser:
    """One copy for the process, so that a grammar holds only its settings."""
    return Parser(weights)
