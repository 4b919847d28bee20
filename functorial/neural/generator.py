"""The head that gives each step of a derivation its probability, from all the steps before it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, pad, rms_norm

from functorial.core import noise, ragged
from functorial.core.settings import Configurable
from functorial.neural.cell import FLOOR
from functorial.neural.derivations import (
    NO_WIRE,
    STOP,
    graph_of,
    graph_of_joins,
    is_join,
)
from functorial.neural.functor import NeuralFunctor
from functorial.neural.meanings import text_keys
from functorial.neural.softmax import BandedSoftmax, log_chances
from functorial.saved import saved
from functorial.syntax.process import Ints

KINDS = 4  # of step: a word, the two joins, and the stop
DROPOUT = 0.3
SHORTCUT = 0.3  # the scale of what passes by the LSTM


class Prefixes(NamedTuple):
    """Some derivations in the making."""

    wires: Tensor
    """[rows, depth, dim]: the values of the open wires, the last first, and then zeros."""
    open_wires: Ints
    """[rows]: how many those are."""
    memory: Tensor
    """[rows, 2, dim]: what the LSTM keeps."""
    state: Tensor
    """[rows, dim]: what the next step is chosen from."""

    def take(self, rows: Ints) -> Prefixes:
        index = torch.as_tensor(rows, device=self.wires.device)
        wires, open_wires, memory, state = self
        return Prefixes(wires[index], open_wires[rows], memory[index], state[index])


@saved("Generator")
class Generator(Configurable):
    """The head with which a `NeuralFunctor` generates.

    Before each step an LSTM reads the kind of the step before, and the functor's values of the last
    two open wires. Its state gives the kind of step and, if that is a word, which word.

    Args:
        dim: That of the functor.
        words: The vocabulary, the commonest first.
        joins: Whether it makes joins. Without them a text has only one derivation.
    """

    learning_rate = 0.004

    def __init__(self, dim: int, words: Sequence[str], joins: bool) -> None:
        super().__init__(dim=dim, words=words, joins=joins)
        self.dim, self.words, self.joins = dim, words, joins
        self.wires_in = nn.Linear(2 * dim, dim)
        self.kinds_in = nn.Parameter(0.3 * torch.randn(KINDS, dim))
        self.recurrence, self.shortcut = nn.LSTM(dim, dim), nn.Linear(dim, dim)
        self.kinds_out, self.readout = nn.Linear(dim, KINDS), nn.Linear(dim, dim)
        self.softmax = BandedSoftmax(dim, len(words))

    def forward(self, functor: NeuralFunctor, derivations: Sequence[Ints]) -> Tensor:
        """[steps]: the log-probability of each step of these derivations, end to end."""
        steps, lengths = np.concatenate(derivations), np.array([len(own) for own in derivations])
        graph, last_two = graph_of(derivations, self.words)
        meanings = functor.read_graph(graph, functor.embed(graph.words))
        values = pad(meanings.states[np.arange(graph.wires)], (0, 0, 1, 0))  # zeros for `NO_WIRE`
        seen = values.index_select(0, self._index(last_two.ravel() - NO_WIRE))
        inputs = self._inputs(seen, before=np.roll(steps, 1))  # a stop comes before a first step
        states = self._states(inputs, self._recur(inputs, lengths))
        if self.training:
            states = noise.dropout(states, ragged.ranges(text_keys(graph), lengths), DROPOUT)
        logs = log_chances(self._kind_scores(states, last_two[:, 1] != NO_WIRE), kinds_of(steps))
        words = np.flatnonzero(steps >= 0)
        index = self._index(words)
        of_words = self.softmax.of(self.readout(states.index_select(0, index)), steps[words])
        return logs.index_add(0, index, of_words)

    def empty(self, rows: int) -> Prefixes:
        """Derivations with no steps yet."""
        zeros = self._like.new_zeros(rows, 2, self.dim)
        return self._read(zeros, np.full(rows, 0), zeros, before=np.full(rows, STOP))

    def next_kinds(self, prefixes: Prefixes) -> Tensor:
        """[rows, kinds]: the log-probability of each kind of step."""
        return self._kind_scores(prefixes.state, prefixes.open_wires > 1).log_softmax(dim=1)

    def next_words(self, prefixes: Prefixes) -> Tensor:
        """[rows, words]: that of each word, given that a word comes."""
        return self.softmax(self.readout(prefixes.state))

    def next_word(self, prefixes: Prefixes, words: Ints) -> Tensor:
        """[rows]: that of one word each."""
        return self.softmax.of(self.readout(prefixes.state), words)

    def advance(self, functor: NeuralFunctor, prefixes: Prefixes, steps: Ints) -> Prefixes:
        """The derivations after a word or a join each."""
        joining = is_join(steps)
        open_wires = prefixes.open_wires + np.where(joining, -1, 1)
        wires = pad(prefixes.wires, (0, 0, 1, 0))  # with room for the new wire
        if not joining.all():
            words = [self.words[word] for word in steps[~joining].tolist()]
            wires[self._index(np.flatnonzero(~joining)), 0] = functor.embed(words)
        if joining.any():
            rows = self._index(np.flatnonzero(joining))
            inputs, rest = prefixes.wires[rows, :2].flatten(0, 1), prefixes.wires[rows, 2:]
            wires[rows, 0] = functor.read_graph(graph_of_joins(steps[joining]), inputs).outputs
            wires[rows, 1:] = pad(rest, (0, 0, 0, 2))
        depth = max(2, open_wires.max()) if self.joins else 2
        return self._read(wires[:, :depth], open_wires, prefixes.memory, before=steps)

    def _read(self, wires: Tensor, open_wires: Ints, memory: Tensor, before: Ints) -> Prefixes:
        """One step of the recurrence."""
        inputs = self._inputs(wires[:, :2].flatten(0, 1), before)
        outputs, kept = self.recurrence(inputs[None], memory.transpose(0, 1).contiguous().split(1))
        memory = torch.cat(kept).transpose(0, 1)
        return Prefixes(wires, open_wires, memory, self._states(inputs, outputs[0]))

    def _recur(self, inputs: Tensor, lengths: Ints) -> Tensor:
        """All its steps, for sequences of these lengths end to end. Padding beats packing."""
        rows = np.arange(len(lengths)).repeat(lengths)
        positions = np.arange(len(rows)) - ragged.starts(lengths)[rows]
        slots = self._index(positions * len(lengths) + rows)
        padded = inputs.new_zeros(lengths.max() * len(lengths), self.dim).index_copy(
            0, slots, inputs
        )
        states, _ = self.recurrence(padded.view(-1, len(lengths), self.dim))
        return states.flatten(0, 1).index_select(0, slots)

    def _inputs(self, last_two: Tensor, before: Ints) -> Tensor:
        """[rows, dim], from [2 rows, dim] values of wires and the steps that left them."""
        seen = rms_norm(last_two, [self.dim], eps=FLOOR).view(len(before), 2 * self.dim)
        return self.wires_in(seen) + self.kinds_in.index_select(0, self._index(kinds_of(before)))

    def _states(self, inputs: Tensor, recurred: Tensor) -> Tensor:
        return recurred.add(gelu(self.shortcut(inputs)), alpha=SHORTCUT)

    def _kind_scores(self, states: Tensor, has_two_wires: np.ndarray) -> Tensor:
        barred = np.outer(~(has_two_wires & self.joins), is_join(-np.arange(KINDS)))
        return self.kinds_out(states).masked_fill(self._index(barred), -torch.inf)

    def _index(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)


def kinds_of(steps: Ints) -> Ints:
    """0 for a word, and for any other step its number without the sign."""
    return np.maximum(-steps, 0)
