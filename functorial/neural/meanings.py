"""What one upward pass finds."""

from collections.abc import Callable
from functools import cached_property
from itertools import islice
from zlib import crc32

import numpy as np
from torch import Tensor
from torch.nn.functional import rms_norm

from functorial.core import Meanings, Tokens, ragged
from functorial.core.plan import Ints
from functorial.neural.boxes import total
from functorial.process import Graph, Schedule, States
from functorial.process.phrases import cover

FLOOR = 0.1  # added to a mean square, so that a faint state gives faint features


class NeuralMeanings(Meanings):
    """The state of every wire of some processes. A row's features are the sum of its outputs,
    brought to about unit size, so that a long text's are like a short one's."""

    def __init__(self, schedule: Schedule, states: States) -> None:
        self.schedule, self.graph, self.states = schedule, schedule.graph, states

    @cached_property
    def outputs(self) -> Tensor:
        """[open wires, dim], row after row."""
        return self.states[self.graph.outputs]

    @cached_property
    def features(self) -> Tensor:  # type: ignore[override]
        counts = self.graph.output_counts
        return levelled(self.outputs if (counts == 1).all() else total(self.outputs, counts))

    def of_spans(self, spans: Ints) -> Meanings:
        """The meaning of each (row, start, stop) run of words: the state of its wire or, where it
        is no phrase of the process, the sum of the largest phrases within it."""
        wires, counts = cover(self.schedule, spans)
        return Meanings(levelled(total(self.states[wires], counts)))

    @cached_property
    def tokens(self) -> Tokens:  # type: ignore[override]
        """Each word's own vector."""
        counts = self.graph.word_counts
        rows, wires = np.arange(len(counts)).repeat(counts), np.arange(counts.sum())
        positions = wires - ragged.starts(counts)[rows]
        return Tokens(self.states[wires], rows, positions, positions, counts, text_keys(self.graph))


class EditedMeanings(Meanings):
    """Features that were found without the tokens, which are read only if a head asks."""

    def __init__(self, features: Tensor, read_tokens: Callable[[], Tokens | None]) -> None:
        super().__init__(features)
        self._read_tokens = read_tokens

    @cached_property
    def tokens(self) -> Tokens | None:  # type: ignore[override]
        return self._read_tokens()


def text_keys(graph: Graph) -> Ints:
    """For each row, a number that depends on its words alone, from which its dropout is chosen."""
    words = iter(graph.words)
    texts = [" ".join(islice(words, count)) for count in graph.word_counts.tolist()]
    return np.array([crc32(text.encode(errors="ignore")) for text in texts], np.int64)


def levelled(states: Tensor) -> Tensor:
    return rms_norm(states, [states.shape[1]], eps=FLOOR)
