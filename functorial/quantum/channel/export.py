"""A process as one circuit, whose qubits are reset and used again."""

from collections.abc import Callable, Sequence
from functools import cache

import pennylane as qml
from pennylane.operation import Operator
from torch import Tensor

from functorial.errors import FunctorialError, check_count
from functorial.process import Graph, Schedule
from functorial.quantum.channel.boxes import Design, transfer
from functorial.quantum.channel.schedule import Node, Timetable
from functorial.quantum.circuit import Circuit, depth
from functorial.quantum.gates import Wires, measurement
from functorial.syntax import Box, Parse
from functorial.syntax.process import WIRE


def scheduled(
    trees: Parse,
    design: Design,
    angles_of: Callable[[Sequence[Box]], Sequence[Tensor]],
    max_qubits: int | None,
) -> Circuit:
    """The circuit of `as_trees`' result, on the fewest qubits or else with the least depth."""
    boxes, nodes = _nodes(Graph.of([trees]), design)
    most = None if max_qubits is None else check_count("max_qubits", max_qubits) // design.qubits
    table = Timetable(nodes, most)
    if most is not None and most < table.fewest:
        raise FunctorialError(
            f"{trees!r} needs {table.fewest * design.qubits} qubits, but max_qubits is {max_qubits}"
        )
    angles, operations, used = angles_of(boxes), [], set()
    for node, wires in table.steps()[:-1]:  # the root only gathers the outputs
        qubits = [wire * design.qubits + i for wire in wires for i in range(design.qubits)]
        inputs = len(nodes[node].children)
        if not inputs and wires[0] in used:
            operations += [measurement(qubit, reset=True) for qubit in qubits]
        used.update(wires)
        operations += design.operations(inputs, angles[node].tolist(), qubits)
    outputs = list(range(len(trees.cod.atoms) * design.qubits))
    return Circuit(trees, operations, table.wires * design.qubits, outputs)


def _nodes(graph: Graph, design: Design) -> tuple[list[Box], list[Node]]:
    """The words and boxes, each after those that feed it; and their nodes, and then a root."""

    @cache
    def duration(inputs: int) -> int:
        turns, qubits = [0.1] * transfer(design, inputs).parameters, range(design.width(inputs))
        return depth(design.operations(inputs, turns, list(qubits))) + (not inputs)

    boxes = [Box.word(word, WIRE) for word in graph.words]
    nodes = [Node([], duration(0))] * len(boxes)
    maker = {wire: wire for wire in range(len(boxes))}
    for level in Schedule(graph).levels:
        if level.box.cod:
            reads = level.reads.reshape(len(level.nodes), len(level.box.dom.atoms)).tolist()
            for label, read, wire in zip(level.labels, reads, level.writes.tolist(), strict=True):
                maker[wire] = len(nodes)
                boxes.append(graph.boxes[label])
                nodes.append(Node([maker[own] for own in read], duration(len(read))))
    return boxes, [*nodes, Node([maker[wire] for wire in graph.outputs.tolist()], 0)]


def bell_measurement(these: Wires, those: Wires) -> list[Operator]:
    """The gates of a swap test that needs no ancilla.

    The overlap of the two states is the mean of -1 to the number of pairs that both give 1.
    """
    with qml.QueuingManager.stop_recording():
        pairs = zip(these, those, strict=True)
        return [gate for pair in pairs for gate in (qml.CNOT(pair), qml.Hadamard(pair[0]))]
