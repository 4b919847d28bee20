"""A whole diagram as one circuit, which draws itself and converts to OpenQASM."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from io import StringIO
from typing import TYPE_CHECKING, NamedTuple

import pennylane as qml
from pennylane.operation import Operator

from functorial.quantum.gates import NATIVE, is_measurement, native
from functorial.syntax import Parse

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Report(NamedTuple):
    """What a sentence would take on a quantum computer."""

    qubits: int
    depth: int
    gates: int
    postselected: int
    survival: float
    """The chance that a shot passes post-selection."""


@dataclass(repr=False)
class Circuit:
    """Gates, and perhaps resets, on qubits that start in |0⟩.

    The diagram's value is ``scalar`` times the final state of the ``outputs``, given that the
    ``postselected`` qubits are all 0. Any other qubit is discarded.
    """

    parse: Parse
    operations: list[Operator]
    qubits: int
    outputs: list[int]
    postselected: list[int] = field(default_factory=list)
    scalar: complex = 1.0

    @property
    def depth(self) -> int:
        """The longest chain of operations."""
        return depth(self.operations)

    @property
    def two_qubit_gates(self) -> int:
        """How many CNOT and CZ gates it compiles to, if any two qubits can interact."""
        return sum(len(op.wires) == 2 for op in native(self.operations))

    def report(self, survival: float) -> Report:
        gates = sum(not is_measurement(op) for op in self.operations)
        return Report(self.qubits, self.depth, gates, len(self.postselected), survival)

    def queue(self) -> None:
        """Apply the operations, inside a PennyLane function."""
        for op in self.operations:
            qml.apply(op)

    def to_qasm(self) -> str:
        """OpenQASM 2, in the gates of its first standard library.

        The last two comments say which bits of ``c`` to post-select, and which are the outputs.
        """
        measured = sorted(self.postselected + self.outputs)
        bit = {qubit: place for place, qubit in enumerate(measured)}
        lines = ["OPENQASM 2.0;", 'include "qelib1.inc";', f"qreg q[{max(self.qubits, 1)}];"]
        lines.append(f"creg c[{max(len(measured), 1)}];")
        lines += map(_statement, native(self.operations))
        lines += [f"measure q[{qubit}] -> c[{bit[qubit]}];" for qubit in measured]
        lines.append(f"// post-select on 0: {[bit[qubit] for qubit in self.postselected]}")
        lines.append(f"// outputs: {[bit[qubit] for qubit in self.outputs]}")
        return "\n".join(lines) + "\n"

    def draw(self) -> "Figure":
        """A matplotlib figure. The post-selected qubits are labelled ⟨0|."""
        fates = dict.fromkeys(self.postselected, " ⟨0|") | dict.fromkeys(self.outputs, " out")
        tape = qml.tape.QuantumScript(self.operations, [qml.probs(wires=wire) for wire in fates])
        labels = [f"{qubit}{fates.get(qubit, '')}" for qubit in range(self.qubits)]
        (tape,), _ = qml.map_wires(tape, dict(enumerate(labels)))
        return qml.drawer.tape_mpl(tape, wire_order=labels, decimals=2)[0]

    def _repr_svg_(self) -> str:
        from matplotlib import pyplot

        figure, text = self.draw(), StringIO()
        figure.savefig(text, format="svg")
        pyplot.close(figure)
        return text.getvalue()

    def __repr__(self) -> str:
        return f"<Circuit of {self.parse!r}: {self.qubits} qubits, depth {self.depth}>"


def depth(operations: Iterable[Operator]) -> int:
    """The longest chain of these operations."""
    levels: dict[int, int] = defaultdict(int)
    for op in operations:
        level = max([levels[wire] for wire in op.wires], default=0) + 1
        levels |= dict.fromkeys(op.wires, level)
    return max(levels.values(), default=0)


def _statement(op: Operator) -> str:
    qubits = ",".join(f"q[{wire}]" for wire in op.wires)
    if is_measurement(op):  # the last measurements overwrite the bit
        return f"reset {qubits};" if op.reset else f"measure {qubits} -> c[0];"
    angle = f"({float(op.data[0]):.15f})" if op.data else ""
    return f"{NATIVE[op.name]}{angle} {qubits};"
