"""Carrying states from the levels that make them to the levels that read them.

One tensor of all the states would be copied, or have its whole gradient made, once for each
level. Instead a level's result is cut into a parcel for each level that reads from it. Every
state is then moved a fixed number of times, in the backward pass too.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from functorial.core import ragged
from functorial.syntax.process import Ints


class States:
    """A state for every wire of a graph. ``states[wires]`` gives those of an array of wires."""

    def __init__(self, parts: Sequence[Tensor], wires: Sequence[Ints]) -> None:
        self._parts, self._wires = parts, wires

    @cached_property
    def _joined(self) -> tuple[Tensor, Ints]:
        parts = self._parts
        return parts[0] if len(parts) == 1 else torch.cat(list(parts)), _inverse(
            np.concatenate(self._wires)
        )

    def __getitem__(self, wires: Ints) -> Tensor:
        states, places = self._joined
        return states.index_select(0, torch.as_tensor(places[wires], device=states.device))


class Router:
    """One pass, in which each wire is in one of the groups ``sent`` and one of ``received``."""

    def __init__(
        self, sent: Sequence[Ints], received: Sequence[Ints], device: torch.device
    ) -> None:
        sent_sizes, received_sizes = (np.array(list(map(len, g))) for g in (sent, received))
        # A wire is known by its place among all that are sent, and by its `arrival` likewise.
        arrivals = _inverse(np.concatenate(received))[np.concatenate(sent)]
        senders = np.arange(len(sent)).repeat(sent_sizes)
        receivers = np.arange(len(received)).repeat(received_sizes)[arrivals]

        packed = np.lexsort((receivers, senders))
        packing = packed - ragged.starts(sent_sizes)[senders]
        self._packing = torch.as_tensor(packing, device=device).split(sent_sizes.tolist())

        delivered = np.lexsort((senders, receivers))
        unpacking = _inverse(arrivals[delivered])
        unpacking -= ragged.starts(received_sizes).repeat(received_sizes)
        self._unpacking = torch.as_tensor(unpacking, device=device).split(received_sizes.tolist())

        routes, sizes = np.unique(senders * len(received) + receivers, return_counts=True)
        self._parcels: list[dict[int, int]] = [{} for _ in sent]  # their sizes, by receiver
        for route, size in zip(routes.tolist(), sizes.tolist(), strict=True):
            sender, receiver = divmod(route, len(received))
            self._parcels[sender][receiver] = size
        self._waiting: list[list[Tensor]] = [[] for _ in received]
        self._sent = sent
        self._parts: list[Tensor] = []

    def send(self, states: Tensor) -> None:
        """Take the states of the next group of wires."""
        group = len(self._parts)
        self._parts.append(states)
        if parcels := self._parcels[group]:
            pieces = states.index_select(0, self._packing[group]).split(list(parcels.values()))
            for receiver, piece in zip(parcels, pieces, strict=True):
                self._waiting[receiver].append(piece)

    def receive(self, group: int) -> Tensor:
        """The states of a group of wires, all of which have been sent."""
        pieces, self._waiting[group] = self._waiting[group], []
        if not pieces:
            return self._parts[0][:0]
        return torch.cat(pieces).index_select(0, self._unpacking[group])

    @property
    def states(self) -> States:
        return States(self._parts, self._sent)


def _inverse(permutation: Ints) -> Ints:
    inverse = np.empty_like(permutation)
    inverse[permutation] = np.arange(len(permutation))
    return inverse
