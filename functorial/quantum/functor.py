"""The functor into quantum circuits."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
from typing import Literal, cast

import numpy as np
import pennylane as qml
import torch
from pennylane.devices import Device
from torch import Tensor, nn

from functorial.core import NetworkFunctor
from functorial.core.contraction import Scaled
from functorial.core.diagrams import Diagram, Diagrams, Value
from functorial.core.doubling import as_matrices
from functorial.core.edits import Edits
from functorial.core.functor import as_batch, basic_types
from functorial.core.given import ByHand
from functorial.core.hints import FITTING
from functorial.core.holes import Filler
from functorial.core.meanings import Meanings
from functorial.core.plan import Ints
from functorial.core.scratch import ByParse
from functorial.core.settings import refuse_unused
from functorial.core.vectors import Source, as_setting
from functorial.errors import FunctorialError, check_choice, check_count
from functorial.quantum.angles import (
    AngleSource,
    GivenAngles,
    MappedAngles,
    SeededAngles,
    TiltedAngles,
)
from functorial.quantum.ansatze import ANSATZE, LAMBEQ, Ansatz, ghz, ising
from functorial.quantum.arrows import Circuits, Design, MixedCircuits
from functorial.quantum.base import EXACT, QuantumFunctor
from functorial.quantum.circuit import Circuit, Report
from functorial.quantum.filler import BornFiller
from functorial.quantum.given import is_mixed
from functorial.quantum.hardware import Hardware, NoSurvivors
from functorial.quantum.meanings import Densities, Frequencies
from functorial.quantum.sentence import Layout
from functorial.quantum.shifts import Rule, shift_rules
from functorial.quantum.starts import FittedStart, IsingStart
from functorial.saved import saved
from functorial.syntax import Box, Parse, as_parse


@saved("CircuitFunctor")
class CircuitFunctor(QuantumFunctor, NetworkFunctor):
    """Some qubits for each basic type, and a circuit for each word. Its values are amplitudes or,
    where qubits are discarded, density matrices.

    Args:
        ob: Each basic type's number of qubits, which may be 0.
        ar: Angles by hand, in full turns: a dict or a function of the box. A dict may also hold
            circuits of DisCoPy, lambeq or PennyLane. By default the angles are trainable.
        ansatz: "ising", "ghz", "iqp", "sim4", "sim14", "sim15", "strongly-entangling", or a
            PennyLane function like those of `functorial.quantum.ansatze`.
        layers: How many times the ansatz repeats.
        ancillas: How many more qubits each box acts on.
        discard: Whether the qubits that a box does not pass on are discarded, or post-selected.
        vectors: The pretrained vectors that set trainable angles (see `Vectors.load`), or None.
        start: With "copy", training starts near the copy tensor and learns a map from the
            vectors. With "vectors", the default of lambeq's ansatze, their numbers are the angles.
        hardware: Where `probabilities` and all tasks run, in place of the exact simulation.

    >>> from functorial import Grammar
    >>> p = Grammar({"cats": "n", "fish": "n", "eat": "n.r s n.l"}).parse("cats eat fish")
    >>> angles = {"cats": [0.1, 0.2, 0.3], "eat": [0.4, 0.5], "fish": [0.6, 0.7, 0.8]}
    >>> CircuitFunctor({"n": 1, "s": 1}, angles, ansatz="iqp").probabilities(p)
    tensor([0.1691, 0.8309])
    """

    remedy = "give its types fewer qubits, or the ansatz fewer layers"
    ar: Circuits

    def __init__(
        self,
        ob: Mapping[Hashable, int],
        ar: ByHand | None = None,
        *,
        ansatz: str | Ansatz = "ising",
        layers: int = 1,
        ancillas: int = 0,
        discard: bool = False,
        vectors: Source | None = "english",
        start: Literal["copy", "vectors"] | None = None,
        hardware: Hardware | None = None,
    ) -> None:
        qubits = basic_types(ob, lambda name, n: check_count(f"the qubits of {name}", n, least=0))
        if not callable(ansatz):
            check_choice("ansatz", ansatz, ANSATZE)
        check_choice("discard", discard, (False, True))
        check_choice("start", start, (None, "copy", "vectors"))
        function = ansatz if callable(ansatz) else ANSATZE[ansatz]
        as_copy = start == "copy" or (start is None and function not in LAMBEQ.values())
        design = Design(
            qubits,
            function,
            check_count("layers", layers, least=0),
            check_count("ancillas", ancillas, least=0),
            discard,
            starts_as_copy=as_copy and ar is None,
        )
        source: AngleSource
        if ar is None:
            vectors = as_setting(vectors)
            source = _trainable(design, vectors)
        else:
            if vectors is not None:
                refuse_unused(CircuitFunctor, "beside an ar", vectors=vectors)
            refuse_unused(CircuitFunctor, "beside an ar", start=start)
            source = GivenAngles(ar)
            ar = source.source
        mixed = discard or (isinstance(ar, dict) and any(map(is_mixed, ar.values())))
        super().__init__(
            (MixedCircuits if mixed else Circuits)(design, source),
            ob=qubits,
            ar=ar,
            ansatz=ansatz,
            layers=layers,
            ancillas=ancillas,
            discard=discard,
            vectors=vectors,
            start=start,
            hardware=hardware,
        )
        self.hardware = hardware
        self._log_scalars: ByParse[float] = ByParse()

    def forward(self, diagrams: Diagrams) -> Value:
        """The amplitudes, with an axis for each open wire; or the density matrix, unnormalised."""
        parses, single = as_batch(diagrams)
        values = super().forward(parses)
        if self.ar.mixed and parses:
            values = as_matrices(torch.as_tensor(values), parses[0])
        return values[0] if single else values

    def scaled(self, diagrams: Diagrams) -> Scaled:
        parses, single = as_batch(diagrams)
        values, log_scale = super().scaled(parses)
        if self.ar.mixed and parses:
            values = as_matrices(values, parses[0])
        return Scaled(values[0], log_scale[0]) if single else Scaled(values, log_scale)

    def squares(self, parses: Sequence[Parse]) -> Scaled:
        """The exact weights of the Born rule, not normalised, with an axis for each open wire."""
        weights, exponents = self._squares(parses)
        return Scaled(weights, self._log(exponents))

    def _squares(self, parses: Sequence[Parse]) -> tuple[Tensor, Ints]:
        """The same, with the power of two to multiply each by."""
        amplitudes, exponents = self._evaluate(list(parses))
        values = torch.as_tensor(amplitudes)
        if not self.ar.mixed:
            return (values * values.conj()).real, 2 * exponents
        weights = as_matrices(values, parses[0]).diagonal(dim1=1, dim2=2).real.clamp(min=0)
        return weights.view(len(parses), *self._outcomes(parses[0])), exponents

    def _outcomes(self, parse: Parse) -> list[int]:
        return [2 ** self.ar.design.qubits[leg.name] for leg in parse.dom.atoms + parse.cod.atoms]

    def probabilities(self, diagrams: Diagrams) -> Tensor:
        """The Born rule: the squared amplitudes, normalised over the open qubits.

        Measured ones carry no gradient; those of `read` do.
        """
        parses, single = as_batch(diagrams)
        if not parses:
            return self._like.new_zeros(0)
        if self.is_exact:
            weights, _ = self._squares(parses)
        else:
            weights = self._like.new_tensor(self._frequencies(parses))
            self._check_survivors(weights, parses, lenient=False)
            weights = weights.view(len(parses), *self._outcomes(parses[0]))
        totals = weights.reshape(len(parses), -1).sum(dim=1)
        if not totals.all():
            parse = parses[int(totals.argmin())]
            raise FunctorialError(f"{parse!r} has only zero amplitudes, so no probabilities")
        result = weights / totals.view(-1, *[1] * (weights.dim() - 1))
        return result[0] if single else result

    def read(self, parses: Sequence[Parse]) -> Meanings:
        if self.is_exact:
            return Densities(*self.scaled(parses)) if self.ar.mixed else super().read(parses)
        frequencies, shots = self._measured(parses), (self.hardware or EXACT).shots
        self._check_survivors(frequencies, parses, lenient=FITTING.get())
        if frequencies.shape[1] > 1:
            return Frequencies(frequencies, shots)
        scalars = frequencies.new_tensor(list(map(self._log_scalar, parses)))
        return Frequencies(frequencies * (2 * scalars[:, None]).exp(), shots)

    def read_edits(self, edits: Edits) -> Meanings:
        amplitudes = self.is_exact and not self.ar.mixed
        return super().read_edits(edits) if amplitudes else self.read(edits.parses)

    def _check_survivors(self, frequencies: Tensor, parses: Sequence[Parse], lenient: bool) -> None:
        lost = (frequencies.sum(dim=1) == 0).nonzero().flatten().tolist()
        if lost and lenient:
            warnings.warn(
                "no shot of some sentences survived post-selection; in training they count as "
                "undecided",
                stacklevel=2,
            )
        elif lost:
            raise NoSurvivors.of(self.circuit(parses[lost[0]]))

    def filler(self, example: Parse, backend: nn.Module | None) -> Filler:
        self._refuse_backend(backend)
        self.check_fills()
        return BornFiller(int(self.plan(example).sizes[-1]))

    def angles(self, word: str, type: str | None = None) -> Value:
        """A word's angles, in full turns and in the order that the ansatz takes them."""
        box = self._typed(word, type)
        self.ar.check_types([box])
        return self.ar.angles([box])[0]

    def box_angles(self, boxes: Sequence[Box]) -> Sequence[Tensor]:
        return cast(list[Tensor], self.ar.angles(boxes))

    def box_rules(self, box: Box) -> list[Rule]:
        circuit = self.ar.circuit(box)
        return shift_rules(circuit.template, circuit.shape.qubits)

    @property
    def _simulates(self) -> bool:
        hardware = self.hardware or EXACT
        return hardware.device is None and not hardware.noisy

    def _chances(self, parses: Sequence[Parse]) -> Tensor:
        weights, log_scale = self.squares(parses)
        log_scale = log_scale - 2 * log_scale.new_tensor(list(map(self._log_scalar, parses)))
        return weights.reshape(len(parses), -1) * log_scale.exp()[:, None]

    def _log_scalar(self, parse: Parse) -> float:
        """The logarithm of the factor by which a diagram's value exceeds its circuit's."""
        if parse not in self._log_scalars:
            self._log_scalars[parse] = Layout(parse, self.ar).log_scalar
        return self._log_scalars[parse]

    def circuit(self, diagram: Diagram, bend: bool = True) -> Circuit:
        """The whole diagram as one circuit, at the present angles. It draws itself.

        With ``bend``, words act as effects wherever that saves qubits.
        """
        parse = as_parse(diagram)
        return Layout(parse, self.ar, bend).circuit(parse, self.ar)

    def to_pennylane(
        self,
        diagram: Diagram,
        device: str | Device | None = None,
        shots: int | None = None,
        bend: bool = True,
    ) -> qml.QNode:
        """A QNode for a device or its name, by default the functor's hardware. Calling it gives
        the post-selected probabilities."""
        return self._qnode(self.circuit(diagram, bend), device, shots)

    def to_qasm(self, diagram: Diagram, bend: bool = True) -> str:
        """The circuit in OpenQASM 2."""
        return self.circuit(diagram, bend).to_qasm()

    @torch.no_grad()
    def report(self, diagram: Diagram, bend: bool = True) -> Report:
        """The circuit's size, and its chance of passing post-selection, at any length."""
        parse = as_parse(diagram)
        layout = Layout(parse, self.ar, bend)
        weights, log_scale = self.squares([parse])
        survival = (weights.sum().log() + log_scale - 2 * layout.log_scalar).exp()
        return layout.circuit(parse, self.ar).report(survival.item())

    def symbolic(self, diagram: Diagram) -> Value:
        """The amplitudes as sympy formulas, in real symbols ``word_0``, ``word_1``, ...

        A word with several types in the diagram has its type in its symbols' names.
        """
        import sympy

        parse = as_parse(diagram)
        if self.ar.mixed:
            raise FunctorialError("a functor that discards qubits has no amplitudes")
        boxes = self._entries([parse])
        self.ar.check_types(list(boxes))
        symbols = {}
        for box in boxes:
            alone = sum(other.name == box.name for other in boxes) == 1
            name = box.name if alone else f"{box.name}:{box.signature}"
            count = self.ar.circuit(box).parameters
            symbols[box] = np.array([sympy.Symbol(f"{name}_{i}", real=True) for i in range(count)])
        return self._by_hand(symbols)(parse)


def _trainable(design: Design, vectors: Source | None) -> AngleSource:
    if not design.starts_as_copy:
        return SeededAngles(vectors)
    tilts = max([1, *design.qubits.values()])
    if design.ansatz is ghz:
        return TiltedAngles(tilts, vectors)
    if design.ansatz is ising:
        return MappedAngles(IsingStart(tilts, design.layers), tilts, vectors)
    return MappedAngles(FittedStart(tilts), tilts, vectors)
