"""Where the angles of words' circuits come from: by hand, or from trainable weights."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from math import pi, tau

import numpy as np
import torch
from torch import Tensor, nn

from functorial.core import ragged
from functorial.core.diagrams import Value
from functorial.core.embedding import Embedding
from functorial.core.given import ByHand, Given
from functorial.core.hints import TOY, Hints
from functorial.core.plan import Ints
from functorial.core.scratch import Scratch
from functorial.core.table import MISSING, Table
from functorial.core.vectors import Source
from functorial.errors import FunctorialError
from functorial.quantum.given import Diagram, is_circuit
from functorial.quantum.starts import FEATURES, Starter
from functorial.quantum.word import WordCircuit
from functorial.syntax import Box
from functorial.syntax.box import BLANK, STRUCTURAL

SPREAD = 0.005  # of the noise that a word's own weights start as


class AngleSource(nn.Module):
    """Gives each box an address, and then the angles at many addresses at once."""

    hints = Hints()
    has_circuits = False
    """Whether the user gave some boxes circuits in place of angles."""

    def grow(self, boxes: Sequence[Box], circuits: Sequence[WordCircuit]) -> None:
        """Add the weights of new boxes."""

    def forget(self) -> None:
        """Drop the addresses given so far."""

    def circuit_for(self, box: Box) -> Diagram | Callable[..., object] | None:
        """The circuit that the user gave a box in place of angles, if any."""
        return None

    def locate(self, box: Box, circuit: WordCircuit) -> tuple[int, ...]:
        """A box's address."""
        raise NotImplementedError

    def forward(self, addresses: Ints, counts: Ints) -> Value:
        """The angles in full turns, end to end, of boxes that have these ``counts`` of them."""
        raise NotImplementedError


class GivenAngles(Given, AngleSource):
    """Angles by hand. The boxes that grammars add have zeros, unless they are given too."""

    def __init__(self, ar: ByHand) -> None:
        super().__init__(ar)
        self.has_circuits = isinstance(ar, Mapping) and any(map(is_circuit, ar.values()))

    def circuit_for(self, box: Box) -> Diagram | Callable[..., object] | None:
        if not self.has_circuits:
            return None
        value = self.source.get((box.name, box.signature), self.source.get(box.name))
        return value if is_circuit(value) else None

    def locate(self, box: Box, circuit: WordCircuit) -> tuple[int, ...]:
        return (self.address(box),)

    def forward(self, addresses: Ints, counts: Ints) -> Value:
        return self.of(list(map(self.box, addresses[:, 0])), counts.tolist())

    def of(self, boxes: Sequence[Box], counts: Sequence[int]) -> Value:
        """The angles of these boxes, end to end."""
        parts: list[Value] = [self._like]
        for box, count in zip(boxes, counts, strict=True):
            if self.circuit_for(box) is None:
                optional = box.name in (*STRUCTURAL, BLANK) or not count
                parts.append(self.flat(box, [(count,)], [0] * count if optional else None))
        flat = self.join(parts)
        if isinstance(flat, Tensor) and flat.is_complex():
            raise FunctorialError("angles must be real")
        return flat


class MappedAngles(AngleSource):
    """Each word has a few features, which each type maps to its circuit's angles.

    A word's features are its own vector plus a learnt map of its pretrained one. A type's map is
    affine, and begins at its circuit's `Start`, which also serves a type that was never trained.
    """

    JITTER = 0.3  # on the first slopes of the spare features; equal ones would stay equal
    # A toy corpus would otherwise open and shut the types' couplings at random.
    hints = Hints(few_texts=replace(TOY, prior=0.02))

    def __init__(self, start: Starter, tilts: int, vectors: Source | None) -> None:
        super().__init__()
        self.start, self.tilts = start, tilts
        self.words = Embedding(tilts + FEATURES, SPREAD, 0.03, vectors, projection_rate=0.004)
        self.types = Table(1 + tilts + FEATURES, quiet=True)
        """A row for each angle of each type: a constant and the slopes, each over its pace."""
        self.types.learning_rate = 0.006
        self._rows: dict[str, int] = {}
        self._starts = _Starts()

    def grow(self, boxes: Sequence[Box], circuits: Sequence[WordCircuit]) -> None:
        self.words.grow(box.name for box in boxes)
        blocks, row = [torch.zeros(0, self.types.width)], self.types.rows
        for box, circuit in zip(boxes, circuits, strict=True):
            if box.signature not in self._rows:
                start = self.start(circuit, not box.dom)
                weights = torch.tensor(start.weights / start.paces.clip(min=1e-9)).float()
                jitter = self.JITTER * torch.randn(len(weights), FEATURES)
                weights[:, -FEATURES:] += jitter * torch.tensor(start.spare)[:, None]
                blocks.append(weights)
                self._rows[box.signature], row = row, row + len(weights)
        self.types.append(torch.cat(blocks))

    def forget(self) -> None:
        self.words.forget()

    def locate(self, box: Box, circuit: WordCircuit) -> tuple[int, ...]:
        row = self._rows.get(box.signature, MISSING)
        start = self._starts.place(self.start, circuit, not box.dom)
        return row, start, self.words.address(box.name)

    def forward(self, addresses: Ints, counts: Ints) -> Tensor:
        rows, starts, words = addresses.T
        places = ragged.ranges(starts, counts)
        weights = self.types.spans(rows, counts)
        weights = weights * weights.new_tensor(self._starts.paces[places])
        if (rows == MISSING).any():
            untrained = self._starts.weights[places] * (rows == MISSING).repeat(counts)[:, None]
            weights = weights + weights.new_tensor(untrained)
        owners = torch.as_tensor(np.arange(len(counts)).repeat(counts), device=weights.device)
        features = self.words(words).index_select(0, owners)
        radians = weights[:, 0] + torch.linalg.vecdot(weights[:, 1:], features)
        bounded = torch.as_tensor(self._starts.bounded[places], device=weights.device)
        return torch.where(bounded, pi * torch.sigmoid(6 * radians), radians) / tau


class _Starts(Scratch):
    """The starts of the circuits met so far, end to end."""

    def __init__(self) -> None:
        self._places: dict[tuple[WordCircuit, bool], int] = {}
        self.weights = self.paces = np.zeros((0, 0))
        self.bounded = np.zeros(0, bool)

    def place(self, starter: Starter, circuit: WordCircuit, is_word: bool) -> int:
        if (circuit, is_word) not in self._places:
            start = starter(circuit, is_word)
            self._places[circuit, is_word] = len(self.bounded)
            width = start.weights.shape[1]
            self.weights = np.concatenate([self.weights.reshape(-1, width), start.weights])
            self.paces = np.concatenate([self.paces.reshape(-1, width), start.paces])
            self.bounded = np.concatenate([self.bounded, start.bounded])
        return self._places[circuit, is_word]


class SummedAngles(AngleSource):
    """Angles that are the sum of a type's, an entry's own and, for some of them, the word's.

    An *entry* is a word at a type. The table holds radians.
    """

    words: Embedding

    def __init__(self) -> None:
        super().__init__()
        self.table = Table(1)
        self._rows: dict[Box | str, int] = {}  # of entries, and of types by their signature

    def _sizes(self, boxes: Sequence[Box], circuits: Sequence[WordCircuit]) -> dict[Box | str, int]:
        """How many angles each new entry and type has, in the order of their rows."""
        sizes: dict[Box | str, int] = {}
        for box, circuit in zip(boxes, circuits, strict=True):
            sizes[box] = circuit.parameters
            if box.signature not in self._rows:
                sizes[box.signature] = circuit.parameters
        return sizes

    def _append(self, sizes: dict[Box | str, int], radians: Tensor) -> None:
        rows = self.table.append(radians[:, None]) + ragged.starts(np.array(list(sizes.values())))
        self._rows.update(zip(sizes, rows.tolist(), strict=True))

    def forget(self) -> None:
        self.words.forget()

    def locate(self, box: Box, circuit: WordCircuit) -> tuple[int, ...]:
        shared, own = (self._rows.get(key, MISSING) for key in (box.signature, box))
        return shared, own, self.words.address(box.name), self._from_word(circuit)

    def _from_word(self, circuit: WordCircuit) -> int:
        """How many of a circuit's first angles take a part from the word's vector."""
        raise NotImplementedError

    def _word_turns(self, addresses: Ints) -> Tensor:
        raise NotImplementedError

    def forward(self, addresses: Ints, counts: Ints) -> Tensor:
        shared, own, words, taken = addresses.T
        rows = self.table.spans(np.concatenate([shared, own]), np.tile(counts, 2))
        turns = rows.view(2, -1).sum(dim=0) / tau
        width = self.words.width
        columns = ragged.ranges(np.zeros_like(taken), taken)
        targets = ragged.starts(counts).repeat(taken) + columns
        sources = np.arange(len(taken)).repeat(taken) * width + columns % width
        into, picked = (torch.as_tensor(i, device=turns.device) for i in (targets, sources))
        return turns.index_add(0, into, self._word_turns(words).view(-1).index_select(0, picked))


class SeededAngles(SummedAngles):
    """A word's part is the first numbers of its pretrained vector, as they are, in full turns.

    An entry without a pretrained vector starts at random.
    """

    WIDTH = 32  # after so many numbers they repeat
    learning_rate = 0.06

    def __init__(self, vectors: Source | None) -> None:
        super().__init__()
        self.words = Embedding(self.WIDTH, 0, 0, vectors, projection_rate=None)

    def grow(self, boxes: Sequence[Box], circuits: Sequence[WordCircuit]) -> None:
        spreads: dict[Box | str, float] = dict.fromkeys(boxes, tau)
        if self.words.vectors:
            found = self.words.vectors([box.name for box in boxes])
            spreads |= {box: SPREAD for box, own in zip(boxes, found, strict=True) if own.any()}
        sizes = self._sizes(boxes, circuits)
        ranges = np.repeat([spreads.get(key, 0.0) for key in sizes], list(sizes.values()))
        self._append(sizes, torch.rand(len(ranges)) * torch.from_numpy(ranges))

    def _from_word(self, circuit: WordCircuit) -> int:
        return circuit.parameters

    def _word_turns(self, addresses: Ints) -> Tensor:
        return self.words(addresses)


class TiltedAngles(SummedAngles):
    """For the GHZ ansatz, a word's part is its tilts: a vector of its own, plus a learnt map of
    its pretrained one."""

    # A GHZ state cannot tell a subject from an object, and a few sentences give no gradient that
    # would. So a type's qubits start turned apart, by SKEW radians over the size of the
    # vocabulary: along the long sentences of a real corpus, the turns would add up to noise.
    SKEW, MOST_SKEW = 10, 0.25
    learning_rate = 0.001

    def __init__(self, tilts: int, vectors: Source | None) -> None:
        super().__init__()
        self.words = Embedding(tilts, SPREAD, 0.03, vectors, projection_rate=0.004)

    def grow(self, boxes: Sequence[Box], circuits: Sequence[WordCircuit]) -> None:
        self.words.grow(box.name for box in boxes)
        sizes, tilts = self._sizes(boxes, circuits), self.words.width
        radians = SPREAD * torch.rand(sum(sizes.values()))
        skew = min(self.MOST_SKEW, self.SKEW / (len(self._rows) + len(sizes)))
        for key, own in zip(sizes, radians.split(list(sizes.values())), strict=True):
            if isinstance(key, str):
                own[:tilts] = 0
                own[tilts:] = torch.linspace(-skew, skew, len(own[tilts:]))
        self._append(sizes, radians)

    def _from_word(self, circuit: WordCircuit) -> int:
        return len(circuit.shape.strands)

    def _word_turns(self, addresses: Ints) -> Tensor:
        return self.words(addresses) / tau
