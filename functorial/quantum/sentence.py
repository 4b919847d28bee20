"""Laying a diagram out as one circuit with post-selection.

Cups and spiders gather the legs of boxes into *junctions*, within which all qubits must agree.
A leg either *gives* its junction qubits, as a state's does, or *takes* them, as an effect's does.
One giver and one taker share their qubits and need no gate. Each further leg needs qubits of its
own and a CNOT; so a cup between two states is a Bell measurement.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pennylane as qml
from pennylane.operation import Operator
from scipy.cluster.hierarchy import DisjointSet

from functorial.core.functor import entry
from functorial.errors import FunctorialError
from functorial.quantum.arrows import Circuits
from functorial.quantum.circuit import Circuit
from functorial.quantum.gates import transposed, unrecorded
from functorial.quantum.word import WordCircuit
from functorial.syntax import Box, Parse


class Leg(NamedTuple):
    junction: int
    places: Sequence[int]
    """Of its qubits among its box's inputs and then outputs."""


class Node(NamedTuple):
    """A box that has a circuit."""

    box: Box
    circuit: WordCircuit
    legs: list[Leg]


class Step(NamedTuple):
    """A node's circuit or a fixed gate, on some qubits."""

    what: Node | type[Operator]
    wires: Sequence[int]
    bent: bool = False


class Layout:
    """Which qubits each box acts on, whatever its angles.

    With ``bend``, a state may be *bent* into its transpose, an effect, wherever that saves qubits.
    """

    def __init__(self, parse: Parse, circuits: Circuits, bend: bool = True) -> None:
        _check_runnable(parse)
        circuits.check_types(parse.boxes)
        self.steps: list[Step] = []
        self.postselected: list[int] = []
        self.qubits = 0
        self._log_scalar = 0j  # since a long sentence's would overflow
        nodes, outputs, loops = _nodes(parse, circuits)
        self._unmet = Counter(leg.junction for node in nodes for leg in node.legs)
        self._unmet.update(leg.junction for leg in outputs)
        self._held: dict[int, list[int]] = {}

        bent = _choose_bent(nodes, outputs) if bend else set()
        stages = [
            2 if i in bent else bool(node.circuit.shape.inputs) for i, node in enumerate(nodes)
        ]
        for i in np.argsort(stages, kind="stable").tolist():  # states, other boxes, effects
            self._place(nodes[i], i in bent)
        qubit_at = self._take_all(outputs)
        self.outputs = [qubit_at[place] for place in sorted(qubit_at)]
        self._log_scalar += loops * np.log(2)

    @property
    def log_scalar(self) -> float:
        """The logarithm of the factor by which the diagram's value exceeds the circuit's."""
        return self._log_scalar.real

    def circuit(self, parse: Parse, circuits: Circuits) -> Circuit:
        """The circuit at the present angles."""
        boxes = [step.what.box for step in self.steps if isinstance(step.what, Node)]
        angles = iter(circuits.angles(boxes) if boxes else ())
        operations: list[Operator] = []
        with unrecorded():
            for what, wires, bent in self.steps:
                if isinstance(what, Node):
                    gates = what.circuit.operations(next(angles).tolist(), wires)
                    operations += transposed(gates) if bent else gates
                else:
                    operations.append(what(wires))
        with np.errstate(over="ignore"):
            scalar = np.real_if_close(np.exp(self._log_scalar)).item()
        return Circuit(parse, operations, self.qubits, self.outputs, self.postselected, scalar)

    def _place(self, node: Node, bent: bool) -> None:
        shape, inputs = node.circuit.shape, len(node.box.dom.atoms)
        taking = len(node.legs) if bent else inputs if shape.inputs else 0
        qubit_at = self._take_all(node.legs[:taking])
        wires = [qubit_at[place] for place in sorted(qubit_at)]
        wires += self._fresh(shape.qubits - len(wires))
        self.steps.append(Step(node, wires, bent))
        self._log_scalar += np.log(complex(node.circuit.scalar))
        self.postselected += wires if bent else wires[shape.outputs + shape.discarded :]
        for junction, places in node.legs[taking:]:
            self._give(junction, [wires[place - shape.inputs] for place in places])

    def _take_all(self, legs: Sequence[Leg]) -> dict[int, int]:
        """The qubit that arrives at each place of these legs."""
        qubit_at: dict[int, int] = {}
        for junction, places in legs:
            qubit_at.update(zip(places, self._take(junction, len(places)), strict=True))
        return qubit_at

    def _take(self, junction: int, width: int) -> list[int]:
        self._unmet[junction] -= 1
        if junction not in self._held:
            self._held[junction] = self._fresh(width)
            self._hadamards(self._held[junction])
        if not self._unmet[junction]:
            return self._held.pop(junction)
        copies = self._fresh(width)
        self._cnots(self._held[junction], copies)
        return copies

    def _give(self, junction: int, qubits: list[int]) -> None:
        self._unmet[junction] -= 1
        if junction in self._held:
            self._cnots(self._held[junction], qubits)
            self.postselected += qubits
        else:
            self._held[junction] = qubits
        if not self._unmet[junction]:
            self._hadamards(self._held[junction])
            self.postselected += self._held.pop(junction)

    def _fresh(self, count: int) -> list[int]:
        self.qubits += count
        return list(range(self.qubits - count, self.qubits))

    def _cnots(self, controls: Sequence[int], targets: Sequence[int]) -> None:
        self.steps += [Step(qml.CNOT, pair) for pair in zip(controls, targets, strict=True)]

    def _hadamards(self, qubits: Sequence[int]) -> None:
        """|+⟩ or ⟨+|, which times √2 is the sum over both values."""
        self.steps += [Step(qml.Hadamard, [qubit]) for qubit in qubits]
        self._log_scalar += len(qubits) * np.log(2) / 2


def _check_runnable(parse: Parse) -> None:
    if parse.dom:
        raise FunctorialError(f"{parse!r} has inputs, so it cannot be run alone")
    for box in parse.boxes:
        if box.kind not in ("word", "box", "spider"):
            what = "dagger" if box.kind == "conjugate" else box.kind
            raise FunctorialError(f"{parse!r} has the {what} {box}, which no circuit can run")


def _nodes(parse: Parse, circuits: Circuits) -> tuple[list[Node], list[Leg], int]:
    """A diagram's nodes, its open legs, and the number of qubits in loops that touch neither."""
    junctions = DisjointSet(range(len(parse.ends)))
    spans = [range(*bounds) for bounds in pairwise(parse.first_legs)]
    boxes = list(zip(parse.boxes, spans, strict=True))
    for pair in parse.cups:
        junctions.merge(*pair)
    for box, span in boxes:
        for pair in pairwise(span if box.kind == "spider" else ()):
            junctions.merge(*pair)

    def legs(numbers: Sequence[int], places: list[Sequence[int]]) -> list[Leg]:
        return [Leg(junctions[n], own) for n, own in zip(numbers, places, strict=True)]

    nodes = [
        Node(entry(box), circuits.circuit(box), legs(span, circuits.places(box)))
        for box, span in boxes
        if box.kind != "spider"
    ]
    outputs = legs(parse.outputs, circuits.design.places(Box("", parse.cod)))
    atoms = (atom for box in parse.boxes for atom in box.legs)
    loops = {junctions[leg]: circuits.design.qubits[atom.name] for leg, atom in enumerate(atoms)}
    for leg in [*outputs, *(leg for node in nodes for leg in node.legs)]:
        loops[leg.junction] = 0
    return nodes, outputs, sum(loops.values())


def _choose_bent(nodes: Sequence[Node], outputs: Sequence[Leg]) -> set[int]:
    """Going outward from the open wires, each state is bent if its legs then need fewer qubits.

    In a tree, states and effects then alternate, and each wire has just its own qubits.
    """
    given: set[int] = set()
    taken = {leg.junction for leg in outputs}
    members: dict[int, list[int]] = defaultdict(list)
    for i, node in enumerate(nodes):
        for leg in node.legs:
            members[leg.junction].append(i)

    bent: set[int] = set()
    seen: set[int] = set()
    waiting = list(range(len(nodes)))[::-1]  # for the pieces that no open wire reaches
    for leg in outputs:
        waiting += members.pop(leg.junction, [])
    while waiting:
        i = waiting.pop()
        if i in seen:
            continue
        seen.add(i)
        box, circuit, legs = nodes[i]
        as_state = sum(len(leg.places) for leg in legs if leg.junction in given)
        as_effect = sum(len(leg.places) for leg in legs if leg.junction in taken)
        taking = len(box.dom.atoms) if circuit.shape.inputs else 0
        if as_effect < as_state and not circuit.shape.inputs and not circuit.shape.discarded:
            bent.add(i)
            taking = len(legs)
        taken.update(leg.junction for leg in legs[:taking])
        given.update(leg.junction for leg in legs[taking:])
        for leg in legs:
            waiting += members.pop(leg.junction, [])
    return bent
