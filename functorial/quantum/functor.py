"""The functor into quantum circuits."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from functorial.core import NetworkFunctor
from functorial.core.edits import Edits
from functorial.core.functor import as_batch, basic_types
from functorial.core.given import ByHand, Given
from functorial.core.holes import Filler
from functorial.core.meanings import FLOOR, Meanings
from functorial.core.vectors import as_setting
from functorial.errors import FunctorialError, check_choice, check_count
from functorial.quantum.ansatze import ANSATZE, Ansatz
from functorial.quantum.filler import BornFiller
from functorial.quantum.hardware import Hardware, NoSurvivors
from functorial.quantum.sentence import SentenceCircuit
from functorial.quantum.words import Circuits
from functorial.saved import saved
from functorial.syntax import Box, Parse


class Report(NamedTuple):
    """What a sentence would take on a quantum computer."""

    qubits: int
    depth: int
    gates: int
    postselected: int
    survival: float
    """The chance that a shot passes post-selection."""


class Measured(Meanings):
    """The frequencies of a device's outcomes, which say nothing of amplitudes."""

    def __init__(self, frequencies: Tensor, shots: int | None) -> None:
        super().__init__(frequencies)
        self.log_weights = (frequencies + (0.5 / shots if shots else FLOOR)).log()


@saved("CircuitFunctor")
class CircuitFunctor(NetworkFunctor):
    """Some qubits for each basic type, and a circuit for each word. Its values are amplitudes.

    Args:
        ob: Each basic type's number of qubits, which may be 0.
        ar: Angles by hand, in full turns: a dict or a function of the box. By default, trainable.
        ansatz: "ghz", "iqp", "sim4", "sim14", "sim15", "strongly-entangling", or a PennyLane
            function like those of `functorial.quantum.ansatze`.
        layers: How many times the ansatz repeats.
        vectors: The pretrained vectors that set trainable angles (see `Vectors.load`), or None.
        hardware: Where `probabilities` runs, in place of the exact simulation.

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
        ob: Mapping[Any, int],
        ar: ByHand | None = None,
        *,
        ansatz: str | Ansatz = "ghz",
        layers: int = 1,
        vectors: Any = "english",
        hardware: Hardware | None = None,
    ) -> None:
        ob = basic_types(ob, lambda name, size: check_count(f"the qubits of {name}", size, least=0))
        if not callable(ansatz):
            check_choice("ansatz", ansatz, ANSATZE)
        check_count("layers", layers, least=0)
        dims, vectors = {name: (2,) * qubits for name, qubits in ob.items()}, as_setting(vectors)
        circuits = Circuits(
            dims, ansatz if callable(ansatz) else ANSATZE[ansatz], layers, ar, vectors
        )
        ar = circuits.source.source if isinstance(circuits.source, Given) else None
        super().__init__(
            circuits, ob=ob, ar=ar, ansatz=ansatz, layers=layers, vectors=vectors, hardware=hardware
        )
        self.hardware = hardware

    @property
    def hardware(self) -> Hardware | None:
        """Where `probabilities` runs. Assigning to it keeps the angles."""
        return self._settings["hardware"]

    @hardware.setter
    def hardware(self, hardware: Hardware | None) -> None:
        self._settings["hardware"] = hardware
        self.hints = replace(self.hints, gradients=hardware is None)

    def get_extra_state(self) -> dict[str, Any]:
        state = super().get_extra_state()
        del state["settings"]["hardware"]  # the same angles run anywhere
        return state

    def angles(self, word: str, type: str | None = None) -> Any:
        """A word's angles, in full turns and in the order that the ansatz takes them."""
        box = self._typed(word, type)
        self.ar.check_types([box])
        return self.ar.angles([box])[0]

    def probabilities(self, diagrams: Any) -> Tensor:
        """The Born rule: the squared amplitudes, normalised over the open qubits."""
        parses, single = as_batch(diagrams)
        if not parses:
            return self._like.new_zeros(0)
        if self.hardware is None:
            weights = self.scaled(parses).values.abs().square()
        else:
            weights = self._measure(parses, self.hardware, lenient=False)
        totals = weights.reshape(len(parses), -1).sum(dim=1)
        for row in (totals == 0).nonzero()[:1]:
            raise FunctorialError(f"{parses[row]!r} has only zero amplitudes, so no probabilities")
        result = weights / totals.view(-1, *[1] * (weights.dim() - 1))
        return result[0] if single else result

    def read(self, parses: Sequence[Parse]) -> Meanings:
        if self.hardware is None:
            return super().read(parses)
        weights = self._measure(parses, self.hardware, lenient=self.training)
        return Measured(weights.reshape(len(parses), -1), self.hardware.shots)

    def read_edits(self, edits: Edits) -> Meanings:
        return super().read_edits(edits) if self.hardware is None else self.read(edits.parses)

    def filler(self, example: Parse, backend: nn.Module | None) -> Filler:
        self._refuse_backend(backend)
        if self.hardware is not None:
            raise FunctorialError("holes are filled by exact simulation; leave the hardware out")
        return BornFiller(int(self.plan(example).sizes[-1]))

    def _measure(self, parses: Sequence[Parse], hardware: Hardware, lenient: bool) -> Tensor:
        rows = []
        for parse in parses:
            shape = self.ar.shape(Box("", parse.cod))
            try:
                rows.append(hardware.sentence(self.circuit(parse))().reshape(shape))
            except NoSurvivors as error:
                if not lenient:
                    raise
                warnings.warn(f"{error}. In training it counts as undecided", stacklevel=2)
                rows.append(np.full(shape, 1 / np.prod(shape)))
        return torch.as_tensor(np.array(rows)).to(self._like)

    def circuit(self, diagram: Any, bend: bool = True) -> SentenceCircuit:
        """The whole diagram as one circuit, at the present angles. It draws itself."""
        return SentenceCircuit(as_batch(diagram)[0][0], self.ar, bend)

    def to_pennylane(
        self, diagram: Any, device: Any = None, shots: int | None = None, bend: bool = True
    ) -> Any:
        """A QNode for a device or its name. Calling it gives the post-selected probabilities."""
        chosen = Hardware(device or "default.qubit", shots)
        hardware = chosen if device or shots else self.hardware or chosen
        return hardware.sentence(self.circuit(diagram, bend))

    def to_qasm(self, diagram: Any, bend: bool = True) -> str:
        """The circuit in OpenQASM 2."""
        return self.circuit(diagram, bend).to_qasm()

    @torch.no_grad()
    def report(self, diagram: Any, bend: bool = True) -> Report:
        """The circuit's size, and its chance of passing post-selection, at any length."""
        circuit = self.circuit(diagram, bend)
        values, log_scale = self.scaled(circuit.parse)
        log_survival = 2 * (values.norm().log() + log_scale - np.log(circuit.scalar))
        sizes = circuit.qubits, circuit.depth, len(circuit.operations), len(circuit.postselected)
        return Report(*sizes, log_survival.exp().item())

    def symbolic(self, diagram: Any) -> Any:
        """The amplitudes as sympy formulas, in real symbols ``word_0``, ``word_1``, ...

        A word with several types in the diagram has its type in its symbols' names.
        """
        import sympy

        parse = as_batch(diagram)[0][0]
        self.ar.check_types(parse.boxes)

        def symbols(box: Box) -> Any:
            alone = all(other[:3] == box[:3] for other in parse.boxes if other.name == box.name)
            name = box.name if alone else f"{box.name}:{box.signature}"
            symbol = partial(sympy.Symbol, real=True)
            return np.array([symbol(f"{name}_{i}") for i in range(self.ar.circuit(box).parameters)])

        settings: dict[str, Any] = self._settings | {"ar": symbols}
        return CircuitFunctor(**settings)(parse)
