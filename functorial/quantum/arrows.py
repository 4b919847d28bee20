"""The arrow map of a functor into circuits: each box's circuit, and its angles."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from functorial.core import Arrows, Network, ragged
from functorial.core.compiler import join
from functorial.core.diagrams import Value
from functorial.core.plan import Ints
from functorial.core.scratch import Memo, Numbering
from functorial.errors import FunctorialError
from functorial.quantum import compiled
from functorial.quantum.angles import AngleSource, GivenAngles
from functorial.quantum.ansatze import COPIES, ghz, ising
from functorial.quantum.given import given_circuit
from functorial.quantum.simulation import simulate
from functorial.quantum.word import Shape, WordCircuit, word_circuit
from functorial.syntax import Box, Type


@dataclass(frozen=True)
class Design:
    """What decides the circuit of a type."""

    qubits: Mapping[str, int]
    ansatz: Callable[..., object]
    layers: int
    ancillas: int
    discard: bool
    starts_as_copy: bool

    def places(self, box: Box, first_leg: int = 0) -> list[Sequence[int]]:
        """Each leg's places among the box's qubits, in the order of the leg's basic type."""
        places: dict[int, Sequence[int]] = {}
        start = 0
        for i in sorted(range(len(box.legs)), key=lambda i: i != first_leg):
            own = range(start, start + self.qubits[box.legs[i].name])
            places[i], start = own[::-1] if box.legs[i].z % 2 else own, own.stop
        return [places[i] for i in range(len(places))]

    def first_leg(self, box: Box) -> int:
        """The leg on the ansatz's first qubits. For `ising` it is the one that the others copy."""
        return _result(box) if self.ansatz is ising else 0

    def sides(self, box: Box) -> tuple[int, int]:
        """How many qubits enter a box, and how many leave it."""
        inputs, outputs = (sum(self.qubits[a.name] for a in t.atoms) for t in (box.dom, box.cod))
        return inputs, outputs

    def circuit(self, box: Box) -> WordCircuit:
        """As in lambeq, the ansatz acts on the box's wider side and on the ancillas."""
        inputs, outputs = self.sides(box)
        is_copy = self.ansatz in COPIES.values()
        # Without strands, more types share a circuit, and so are simulated together.
        strands = self._strands(box) if is_copy or self.starts_as_copy else ()
        if is_copy:  # its inputs are bent round, so any box can be a spider
            inputs, outputs = 0, inputs + outputs
            first, *others = strands or [()]
            first += tuple(range(outputs, outputs + self.ancillas))
            strands = (first, *others) if first else ()
        qubits = max(inputs, outputs) + self.ancillas
        discarded = qubits - outputs if self.discard else 0
        return word_circuit(
            self.ansatz, self.layers, Shape(qubits, inputs, outputs, discarded, strands)
        )

    def _strands(self, box: Box) -> tuple[tuple[int, ...], ...]:
        """The i-th qubits of all legs, starting from the leg that has the box's result."""
        legs = self.places(box, self.first_leg(box))
        if legs and self.ansatz is not ghz:
            legs.insert(0, legs.pop(_result(box)))
        widest = max(map(len, legs), default=0)
        return tuple(tuple(leg[i] for leg in legs if i < len(leg)) for i in range(widest))


def _result(box: Box) -> int:
    """The first leg that is an output and no adjoint, or else the first of all."""
    outputs = range(len(box.dom.atoms), len(box.legs))
    return next((i for i in outputs if box.legs[i].z == 0), 0)


class Circuits(Arrows):
    """Sends a box to its circuit's tensor. An address is a circuit, a node, and the angles'."""

    mixed = False

    def __init__(self, design: Design, source: AngleSource) -> None:
        copies = 2 if self.mixed else 1
        super().__init__({name: (2,) * (copies * n) for name, n in design.qubits.items()})
        self.design, self.source, self.hints = design, source, source.hints
        if isinstance(source, GivenAngles):
            self._like = source._like
        self._numbers: Memo[Hashable, int] = Memo()  # of each family's circuit
        self._circuits: Numbering[WordCircuit] = Numbering()

    def family(self, box: Box) -> Hashable:
        return box.signature if self.source.circuit_for(box) is None else (box.name, box.signature)

    def circuit(self, box: Box) -> WordCircuit:
        with self.lock:
            return self._circuits[self._number(box)]

    def _number(self, box: Box) -> int:
        family = self.family(box)
        if family not in self._numbers:
            self._numbers[family] = self._circuits.number(self._build(box))
        return self._numbers[family]

    def _build(self, box: Box) -> WordCircuit:
        value = self.source.circuit_for(box)
        if value is None:
            return self.design.circuit(box)
        try:
            circuit = given_circuit(value, *self.design.sides(box))
        except FunctorialError as error:
            raise FunctorialError(f"cannot use the value of {box}: {error}") from None
        if circuit.shape.discarded and not self.mixed:
            raise FunctorialError(f"{box} discards qubits, so the functor needs discard=True")
        return circuit

    def places(self, box: Box) -> list[Sequence[int]]:
        """Each leg's places among the qubits of a box's circuit."""
        is_given = self.source.circuit_for(box) is not None
        return self.design.places(box, 0 if is_given else self.design.first_leg(box))

    def network(self, box: Box) -> Network:
        network = self.circuit(box).form.network
        legs = [tuple(network.legs[place][0] for place in leg) for leg in self.places(box)]
        return network._replace(legs=tuple(legs))

    def has_contexts(self, type: Type) -> bool:
        """Whether each word of a type is one tensor, in which a diagram's value is linear."""
        alike = not self.mixed and not self.source.has_circuits
        return alike and self.circuit(Box("", type)).dense

    def grow(self, boxes: Sequence[Box]) -> None:
        self.source.grow(boxes, list(map(self.circuit, boxes)))

    def forget(self) -> None:
        self.source.forget()

    def addresses(self, box: Box) -> Sequence[tuple[int, ...]]:
        number = self._number(box)
        circuit = self._circuits[number]
        angles = self.source.locate(box, circuit)
        return [(number, node, *angles) for node in range(len(circuit.node_starts))]

    def angles(self, boxes: Sequence[Box]) -> list[Value]:
        """Each box's angles, in full turns."""
        with self.lock:
            circuits = list(map(self.circuit, boxes))
            counts = np.array([circuit.parameters for circuit in circuits])
            flat = self.source(np.array(list(map(self.source.locate, boxes, circuits))), counts)
        starts = ragged.starts(counts)
        return [flat[start : start + count] for start, count in zip(starts, counts, strict=True)]

    def tensors(self, addresses: Ints) -> tuple[Value, Ints]:
        # A box's nodes come together, from node 0; the boxes of one circuit are prepared at once.
        circuit_of, node = addresses[:, 0], addresses[:, 1]
        firsts = np.flatnonzero(node == 0)
        numbers, group_of = ragged.distinct(circuit_of[firsts])
        circuits = [self._circuits[number] for number in numbers.tolist()]
        # NumPy sorts narrow numbers in linear time.
        order = group_of.astype(np.min_scalar_type(len(numbers))).argsort(kind="stable")
        counts = np.bincount(group_of)
        sizes = np.array([(circuit.parameters, circuit.entries) for circuit in circuits])
        parameters, entries = sizes.repeat(counts, axis=0).T
        angles = self.source(addresses[firsts[order], 2:], parameters)

        box_starts = np.empty(len(firsts), np.int64)
        box_starts[order] = ragged.starts(entries)
        starts = box_starts[np.cumsum(node == 0) - 1]
        for number, circuit in zip(numbers, circuits, strict=True):
            if not circuit.dense:
                starts[circuit_of == number] += circuit.node_starts[node[circuit_of == number]]
        if isinstance(angles, Tensor):
            return _simulated(circuits, counts.tolist(), angles), starts
        return _symbolic(circuits, counts.tolist(), angles), starts


def _simulated(circuits: list[WordCircuit], counts: list[int], angles: Tensor) -> Tensor:
    """The tensors of so many boxes of each circuit, end to end."""
    forms = [circuit.form for circuit in circuits]
    if compiled.suits(angles, forms, counts):
        return compiled.Simulate.apply(angles, forms, counts)
    shapes = [(count, own.parameters) for own, count in zip(circuits, counts, strict=True)]
    parts = angles.split([rows * columns for rows, columns in shapes])
    tensors = simulate(forms, list(map(Tensor.view, parts, shapes)))
    return torch.cat([own.flatten() for own in tensors])


def _symbolic(circuits: list[WordCircuit], counts: list[int], angles: Value) -> Value:
    """The same for sympy's angles."""
    parts, first = [], 0
    for circuit, count in zip(circuits, counts, strict=True):
        own = np.asarray(angles[first : first + count * circuit.parameters])
        rows = own.reshape(count, circuit.parameters)
        parts += [circuit.gate_network.symbolic(row, circuit.dense) for row in rows]
        first += own.size
    return join(parts)


class MixedCircuits(Circuits):
    """Each box is its circuit beside the conjugate, and the two share their discarded qubits.

    So a wire has its kets and then its bras. An address ends in whether it is the conjugate's.
    """

    mixed = True

    def network(self, box: Box) -> Network:
        circuit, pure = self.circuit(box), super().network(box)
        qubits = circuit.form.network.legs
        shared = {index for (index,) in qubits[len(qubits) - circuit.shape.discarded :]}
        own = [index for index in range(len(pure.dims)) if index not in shared]
        bra = {index: len(pure.dims) + place for place, index in enumerate(own)}

        def conjugate(indices: tuple[int, ...]) -> tuple[int, ...]:
            return tuple(bra.get(index, index) for index in indices)

        nodes = pure.nodes + tuple(map(conjugate, pure.nodes))
        legs = tuple(leg + conjugate(leg) for leg in pure.legs)
        return Network((2,) * (len(pure.dims) + len(own)), nodes, legs)

    def addresses(self, box: Box) -> Sequence[tuple[int, ...]]:
        pure = super().addresses(box)
        return [(*address, conjugate) for conjugate in (0, 1) for address in pure]

    def tensors(self, addresses: Ints) -> tuple[Value, Ints]:
        is_ket = addresses[:, -1] == 0
        flat, ket_starts = super().tensors(addresses[is_ket, :-1])
        starts = np.empty(len(addresses), np.int64)
        starts[is_ket], starts[~is_ket] = ket_starts, len(flat) + ket_starts
        return join([flat, flat.conj()]), starts
