"""A process as one circuit, whose qubits are reset and used again."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import pennylane as qml
from pennylane.operation import Operator
from torch import Tensor

from functorial.errors import FunctorialError, check_count
from functorial.process import Graph, Schedule
from functorial.quantum.channel.boxes import Arity, Design, transfer
from functorial.quantum.channel.schedule import Node, Steps, schedule
from functorial.quantum.circuit import Circuit, depth
from functorial.quantum.gates import Wires, measurement, unrecorded
from functorial.syntax import Box, Parse
from functorial.syntax.process import WIRE


def scheduled(
    process: Parse,
    design: Design,
    angles_of: Callable[[Sequence[Box]], Sequence[Tensor]],
    max_qubits: int | None,
) -> Circuit:
    """The circuit of `runnable`'s result, on the fewest qubits or else with the least depth."""
    graph = Graph.of([process])
    boxes, nodes = _nodes(graph, design)
    most = None if max_qubits is None else check_count("max_qubits", max_qubits) // design.qubits
    steps, outputs = schedule(nodes, graph.outputs.tolist(), most)
    width = _width(steps)
    if most is not None and width > most:
        raise FunctorialError(
            f"{process!r} needs {width * design.qubits} qubits, but max_qubits is {max_qubits}"
        )

    def qubits(registers: Sequence[int]) -> list[int]:
        return [own * design.qubits + i for own in registers for i in range(design.qubits)]

    angles, operations, used = angles_of(boxes), [], set[int]()
    for node, registers in steps:
        arity = Arity.of(boxes[node])
        reused = [own for own in registers[arity.inputs :] if own in used]
        operations += [measurement(qubit, reset=True) for qubit in qubits(reused)]
        operations += design.operations(arity, angles[node].tolist(), qubits(registers))
        used.update(registers)
    return Circuit(process, operations, width * design.qubits, qubits(outputs))


def fewest_qubits(graph: Graph, design: Design) -> int:
    """Those of one process's circuit, found without making its gates."""
    steps, _ = schedule(_nodes(graph, design)[1], graph.outputs.tolist())
    return _width(steps) * design.qubits


def _width(steps: Steps) -> int:
    return 1 + max((register for _, own in steps for register in own), default=-1)


def _nodes(graph: Graph, design: Design) -> tuple[list[Box], list[Node]]:
    """The words and the boxes that have outputs, each after those that feed it."""
    boxes = [Box.word(word, WIRE) for word in graph.words]
    nodes = [Node([], [wire], _duration(design, Arity(0))) for wire in range(len(boxes))]
    for level in Schedule(graph).levels:
        if level.box.cod:
            arity, count = Arity.of(level.box), len(level.nodes)
            reads = level.reads.reshape(count, arity.inputs).tolist()
            writes = level.writes.reshape(count, arity.outputs).tolist()
            boxes += [graph.boxes[label] for label in level.labels]
            nodes += map(Node, reads, writes, [_duration(design, arity)] * count)
    return boxes, nodes


@lru_cache(maxsize=256)
def _duration(design: Design, arity: Arity) -> int:
    """The depth of a box's circuit, with the reset before a word."""
    turns, qubits = [0.1] * transfer(design, arity).parameters, range(design.width(arity))
    return depth(design.operations(arity, turns, list(qubits))) + (arity.inputs == 0)


def bell_measurement(these: Wires, those: Wires) -> list[Operator]:
    """The gates of a swap test that needs no ancilla.

    The overlap of the two states is the mean of -1 to the number of pairs that both give 1.
    """
    with unrecorded():
        pairs = zip(these, those, strict=True)
        return [gate for pair in pairs for gate in (qml.CNOT(pair), qml.Hadamard(pair[0]))]
