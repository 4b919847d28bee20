"""The functor into quantum channels."""

from collections.abc import Sequence
from dataclasses import replace

import pennylane as qml
import torch
from pennylane.devices import Device
from torch import Tensor

from functorial.core import Hints, Meanings, Recipe
from functorial.core.diagrams import Diagram, Diagrams
from functorial.core.edits import Edits
from functorial.core.functor import as_batch, entry
from functorial.core.given import ByHand
from functorial.core.holes import Holes
from functorial.core.scratch import ByParse
from functorial.core.settings import refuse_unused
from functorial.core.vectors import Source, as_setting
from functorial.errors import FunctorialError, check_choice, check_count
from functorial.quantum.ansatze import LAMBEQ, Ansatz
from functorial.quantum.base import EXACT, QuantumFunctor
from functorial.quantum.channel.angles import AnglesByHand, LearntAngles
from functorial.quantum.channel.boxes import Arity, Design, template
from functorial.quantum.channel.export import bell_measurement, fewest_qubits, scheduled
from functorial.quantum.channel.joint import Cone
from functorial.quantum.channel.meanings import Samples, States
from functorial.quantum.channel.runnable import JOIN, graph_of, is_plain, runnable
from functorial.quantum.channel.simulator import Simulator, by_arity, check_boxes_fit
from functorial.quantum.circuit import Circuit, Report
from functorial.quantum.hardware import Hardware
from functorial.quantum.noise import Noise
from functorial.quantum.pauli import density_matrices
from functorial.quantum.shifts import Rule, shift_rules
from functorial.saved import saved
from functorial.syntax import HOLE, Box, Parse, Type, as_parse
from functorial.syntax.process import WIRE

HOLE_SHARPNESS = 12.0


@saved("ChannelFunctor")
class ChannelFunctor(QuantumFunctor):
    """A functor from processes to quantum channels. Its values are density matrices.

    A word prepares the state of a wire. A box is a unitary on a head and its dependent, whose
    qubits are then discarded, reset and used again. Nothing is post-selected.

    Args:
        qubits: Of each wire.
        ar: Angles by hand, in full turns: a dict or a function of the box. By default, trainable.
        ansatz: "splitter", one of lambeq's by name, or a PennyLane function like those of
            `functorial.quantum.ansatze`. A box's wires are its head's qubits, then the others.
        layers: How many times the ansatz repeats.
        vectors: The pretrained vectors that set trainable angles (see `Vectors.load`), or None.
        coherent: With False, each wire is measured between boxes, which makes the model classical.
        hardware: The shots and the noise of all results, or a device that measures them.

    >>> from functorial import Grammar
    >>> p = Grammar.load("english").parse("The film is not good.")
    >>> Q = ChannelFunctor(qubits=2).extend(p)
    >>> Q(p).shape, Q.probabilities(p).shape, Q.report(p).postselected
    (torch.Size([4, 4]), torch.Size([4]), 0)
    """

    hints = Hints(
        texts=Recipe(epochs=6, anneal=True),
        typed_holes=False,
    )
    source: LearntAngles | AnglesByHand

    def __init__(
        self,
        qubits: int = 2,
        ar: ByHand | None = None,
        *,
        ansatz: str | Ansatz = "splitter",
        layers: int = 1,
        vectors: Source | None = "english",
        coherent: bool = True,
        hardware: Hardware | None = None,
    ) -> None:
        if not callable(ansatz):
            check_choice("ansatz", ansatz, ["splitter", *LAMBEQ])
        check_choice("coherent", coherent, (True, False))
        self.qubits, layers = check_count("qubits", qubits), check_count("layers", layers)
        function = ansatz if callable(ansatz) else LAMBEQ.get(ansatz)
        self.design = Design(self.qubits, function, layers, coherent)
        check_boxes_fit([JOIN], self.qubits, torch.empty(0))
        source: LearntAngles | AnglesByHand
        if ar is None:
            vectors = as_setting(vectors)
            source = LearntAngles(self.design, vectors)
        else:
            if vectors is not None:
                refuse_unused(ChannelFunctor, "beside an ar", vectors=vectors)
            source = AnglesByHand(self.design, ar)
            ar = source.source
        super().__init__(
            qubits=self.qubits,
            ar=ar,
            ansatz=ansatz,
            layers=layers,
            vectors=vectors,
            coherent=coherent,
            hardware=hardware,
        )
        self.source, self.hardware = source, hardware
        self._cones: ByParse[Cone] = ByParse()
        if isinstance(source, AnglesByHand):
            self.to(source._like)

    def _entries(self, parses: Sequence[Parse]) -> set[Box]:
        graph = graph_of(parses)
        check_boxes_fit(graph.boxes, self.qubits, self._like, together=False)
        words = {Box.word(word, WIRE) for word in set(graph.words) - {HOLE}}
        return words | {entry(box) for box in graph.boxes if box.cod}

    def grow(self, boxes: Sequence[Box]) -> None:
        if isinstance(self.source, LearntAngles):
            self.source.grow(boxes)

    def forward(self, diagrams: Diagrams) -> Tensor:
        """The exact density matrix of a diagram's open wires; for several, batch first."""
        parses, single = as_batch(diagrams)
        if not parses:
            return self._like.new_zeros(0)
        states = self._states(parses)
        matrices = density_matrices(states.coordinates, states.qubits)
        return matrices[0] if single else matrices

    def probabilities(self, diagrams: Diagrams) -> Tensor:
        """The chance of each outcome of measuring the open qubits, with an axis for each wire.

        Measured ones carry no gradient; those of `read` do.
        """
        parses, single = as_batch(diagrams)
        if not parses:
            return self._like.new_zeros(0)
        with torch.set_grad_enabled(self.is_exact and torch.is_grad_enabled()):
            flat = self.read(parses).features
        result = flat.view(len(parses), *[2**self.qubits] * len(parses[0].cod.atoms))
        return result[0] if single else result

    def overlap(self, these: Diagrams, those: Diagrams) -> Tensor:
        """What a swap test finds for two diagrams, or each pair: without noise, Tr(ρσ)."""
        (firsts, single), (seconds, _) = as_batch(these), as_batch(those)
        if [len(p.cod.atoms) for p in firsts] != [len(p.cod.atoms) for p in seconds] or not firsts:
            raise FunctorialError("a swap test needs pairs of diagrams with as many open wires")
        result = self.read(firsts).overlap(self.read(seconds))
        return result[0] if single else result

    def read(self, parses: Sequence[Parse]) -> Meanings:
        if self.is_exact:
            return self._states(parses)
        self._check_runnable(parses)
        return Samples(self, parses)

    def read_edits(self, edits: Edits) -> Meanings:
        if not self.is_exact or not is_plain(edits.original):
            return self.read(edits.parses)
        self._check_runnable([edits.original])
        return States(self._simulator().edited(edits), self._noise)

    def read_holes(self, parses: Sequence[Parse], holes: Holes) -> Tensor:
        """[holes, size]: the observable on each hole's wire that gives the outputs all zeros."""
        self.check_fills()
        self._check_runnable(parses)
        return self._simulator().contexts(parses, holes)

    def score_words(self, contexts: Tensor, words: Sequence[Box]) -> Tensor:
        """[holes, words]: scores in the order of each word's chance of giving all zeros."""
        states = self._simulator().word_states([word.name for word in words])
        return HOLE_SHARPNESS * contexts @ states.T

    def angles(self, name: str, inputs: int = 0, outputs: int = 1) -> Tensor:
        """The angles in full turns of a word, or of a box such as "left nsubj" with 2 inputs."""
        return self.box_angles([entry(Box(name, Type("w " * outputs), Type("w " * inputs)))])[0]

    def box_angles(self, boxes: Sequence[Box]) -> Sequence[Tensor]:
        found: dict[Box, Tensor] = {}
        for alike in by_arity(dict.fromkeys(boxes)):
            found.update(zip(alike, self.source.of_boxes(alike), strict=True))
        return [found[box] for box in boxes]

    def box_rules(self, box: Box) -> list[Rule]:
        arity = Arity.of(box)
        return shift_rules(template(self.design, arity), self.design.width(arity))

    def circuit(self, diagram: Diagram, max_qubits: int | None = None) -> Circuit:
        """The diagram as one circuit with resets, at the present angles. It draws itself.

        It has the fewest qubits or, given ``max_qubits``, the least depth within so many.
        """
        parse = as_parse(diagram)
        self._check_runnable([parse])
        process = runnable(parse)
        check_boxes_fit(process.boxes, self.qubits, self._like, together=False)
        with torch.no_grad():
            return scheduled(process, self.design, self.box_angles, max_qubits)

    def swap_test(self, this: Diagram, that: Diagram, max_qubits: int | None = None) -> Circuit:
        """The circuit behind `overlap`. Its outputs are two halves, and the overlap is the mean of
        -1 to the number of places where both give 1."""
        first, second = runnable(as_parse(this)), runnable(as_parse(that))
        if first.cod != second.cod:
            raise FunctorialError("a swap test needs two diagrams with as many open wires")
        return self._swap_test(first @ second, max_qubits)

    def to_pennylane(
        self,
        diagram: Diagram,
        device: str | Device | None = None,
        shots: int | None = None,
        max_qubits: int | None = None,
    ) -> qml.QNode:
        """A QNode for a device or its name, by default the functor's hardware. Calling it gives
        the probabilities."""
        return self._qnode(self.circuit(diagram, max_qubits), device, shots)

    def to_qasm(self, diagram: Diagram, max_qubits: int | None = None) -> str:
        """The circuit in OpenQASM 2."""
        return self.circuit(diagram, max_qubits).to_qasm()

    def report(self, diagram: Diagram, max_qubits: int | None = None) -> Report:
        """The circuit's size. Every shot survives."""
        return self.circuit(diagram, max_qubits).report(survival=1.0)

    def fewest_qubits(self, diagram: Diagram) -> int:
        """The qubits of its `report`, found far sooner: to choose the texts that fit a device."""
        parse = as_parse(diagram)
        self._check_runnable([parse])
        return fewest_qubits(graph_of([parse]), self.design)

    def _swap_test(self, pair: Parse, max_qubits: int | None) -> Circuit:
        circuit = self.circuit(pair, max_qubits)
        half = len(circuit.outputs) // 2
        gates = bell_measurement(circuit.outputs[:half], circuit.outputs[half:])
        return replace(circuit, operations=circuit.operations + gates)

    @property
    def _simulates(self) -> bool:
        hardware = self.hardware or EXACT
        return hardware.device is None and not isinstance(hardware.noise, qml.NoiseModel)

    @property
    def _noise(self) -> Noise:
        return (self.hardware or EXACT).errors

    def _chances(self, parses: Sequence[Parse]) -> Tensor:
        return self._states(parses).features

    def _check_runnable(self, parses: Sequence[Parse]) -> None:
        for parse in parses:
            if parse.dom:
                raise FunctorialError(f"{parse!r} has inputs, so it cannot be run alone")
        if isinstance(self.source, LearntAngles):
            self.source.words.check_language(parses)

    def _simulator(self) -> Simulator:
        return Simulator(self.design, self.source, self._noise, self._like, self._cones)

    def _states(self, parses: Sequence[Parse]) -> States:
        self._check_runnable(parses)
        return States(self._simulator().coordinates(parses), self._noise)
