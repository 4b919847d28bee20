"""Filling holes: one pass up a process, one pass back down, and a vector for each candidate."""

from __future__ import annotations

from collections.abc import Sequence
from sys import intern
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import gelu, linear

from functorial.core import noise, ragged
from functorial.core.holes import Choices, Filler, Holes, Scores, holes_by_type
from functorial.core.table import MISSING, Table
from functorial.core.vectors import principal_axes
from functorial.errors import FunctorialError, check_count
from functorial.neural.contexts import Contexts, norm
from functorial.neural.meanings import NeuralMeanings
from functorial.saved import saved
from functorial.syntax import HOLE, Box, Parse, Type
from functorial.syntax.process import Ints, has_dependencies, word_numbers

if TYPE_CHECKING:
    from functorial.neural.functor import NeuralFunctor

NEIGHBOURS = np.array([-3, -2, -1, 1, 2, 3])
DOUBT = 0.1
"""How often training leaves a hole to its neighbours alone, since a parse may mislead."""
HOLES_AT_ONCE = 256
SCORES_AT_ONCE = 1 << 17  # which still fit in a core's own cache
ANALOGUES = 2048  # the rarest candidates, from which an unseen word's vector is guessed


@saved("NeuralFiller")
class NeuralFiller(Filler):
    """The head with which a `NeuralFunctor` fills holes.

    A hole's context in the process is joined by the three words on each side of it, since a
    process has no wire between neighbours in different phrases. A few residual layers lead from
    those to a vector, whose inner product with a candidate's own is that candidate's score.

    Args:
        dim: That of the functor.
        width: The size of a context.
        layers: The number of residual layers.
        size: The size of a candidate's vector, which is at most ``dim``.
    """

    learning_rate = 0.002

    def __init__(self, dim: int, width: int = 128, layers: int = 1, size: int = 128) -> None:
        dim, width = check_count("dim", dim), check_count("width", width)
        layers, size = check_count("layers", layers, least=0), check_count("size", size)
        if size > dim:
            raise FunctorialError(f"size={size} is more than dim={dim}")
        super().__init__(dim=dim, width=width, layers=layers, size=size)
        self.dim = dim
        self.contexts = Contexts(dim, width, hidden=width * 4 // 3)
        self.neighbours = nn.Linear(len(NEIGHBOURS) * dim, width)
        self.hidden = nn.Parameter(torch.zeros(width))
        """Marks a hole whose parse was made without its word, and so is less to be trusted."""
        self.layers = nn.ModuleList(Residual(width) for _ in range(layers))
        self.readout = nn.Linear(width, size)
        nn.init.zeros_(self.readout.weight)
        self.vectors, self.biases = Table(size, quiet=True), Table(1, quiet=True)
        self.words: list[str] = []
        """The candidates, in the order of their ``vectors``."""
        self._rows: dict[str, int] = {}
        self._blocks: list[tuple[list[str], list[Box]]] = []

    @torch.no_grad()
    def extend(self, functor: NeuralFunctor, words: Sequence[str]) -> None:  # type: ignore[override]
        """New candidates start from the functor's vectors for them.

        The first ones come from the commonest down, and start as likely as Zipf's law says.
        """
        known = {box for _, boxes in self._blocks for box in boxes}
        boxes = [box for box in functor.vocabulary if box.dom and box not in known]
        new = [word for word in words if word not in self._rows]
        if self.words:
            vectors, biases = self._guess(functor, new)
        else:
            vectors = functor.embed(new)
            vectors = (vectors - vectors.mean(dim=0)) @ principal_axes(vectors, self.vectors.width)
            biases = -torch.arange(2.0, len(new) + 2).log()
        self._add_block(new, boxes, vectors, biases)

    def forward(  # type: ignore[override]
        self, functor: NeuralFunctor, parses: Sequence[Parse], holes: Holes, candidates: Choices
    ) -> Scores:
        contexts, scores = self.read_holes(functor, parses, holes), {}
        for type, which in holes_by_type(parses, holes, candidates).items():
            own = contexts[torch.as_tensor(which, device=contexts.device)]
            scores[type] = which, self.scores(functor, own, [box.name for box in candidates[type]])
        return scores

    def read_holes(self, functor: NeuralFunctor, parses: Sequence[Parse], holes: Holes) -> Tensor:
        """[holes, size]: the vector of each (row, box position), whatever word stands there."""
        hidden = np.array([parses[row].boxes[box].name == HOLE for row, box in holes])
        if functor.meanings is not None or not all(map(_is_tree, parses)):
            # The word would reach its context through its neighbours, or through a copy.
            parses = [parses[row].replaced(position, HOLE) for row, position in holes]
            holes = [(row, position) for row, (_, position) in enumerate(holes)]
        meanings = functor.read(parses)
        if not isinstance(meanings, NeuralMeanings):
            raise FunctorialError("holes are filled in sentences, not in stories")
        starts, numbers = ragged.starts(meanings.graph.word_counts), list(map(word_numbers, parses))
        words = np.array([starts[row] + numbers[row][box] for row, box in holes], np.int64)
        return self.read_words(meanings, words, hidden)

    def read_words(
        self, meanings: NeuralMeanings, words: Ints, hidden: NDArray[np.bool_]
    ) -> Tensor:
        """The same for these words of a graph, of which some were ``hidden`` from the parser."""
        state = self.contexts(meanings.schedule, meanings.states, words)
        if self.training:
            state = noise.dropout(state, _keys(meanings)[words], DOUBT, whole_rows=True)
        state = state + self.neighbours(_neighbours(meanings, words))
        marks = torch.as_tensor(hidden, device=state.device)[:, None]
        state = state + marks * self.hidden.to(state)
        for layer in self.layers:
            state = layer(state)
        return self.readout(norm(state))

    def scores(self, functor: NeuralFunctor, contexts: Tensor, words: list[str]) -> Tensor:
        """[holes, words]"""
        vectors, biases = self.candidates(functor, words)
        plain = contexts.is_cpu and contexts.dtype == torch.float32 and not torch.is_grad_enabled()
        if plain and len(contexts) == 1:  # torch's product with one vector can be 4 times slower
            return biases + torch.from_numpy(contexts.numpy() @ vectors.detach().numpy().T)
        return linear(contexts, vectors, biases)

    def log_chances(
        self,
        functor: NeuralFunctor,
        contexts: Tensor,
        words: list[str],
        answers: list[str],
        temperature: float,
    ) -> Tensor:
        """[holes]: the log probability of each answer, among these words and itself."""
        vectors, biases = self.candidates(functor, words)
        totals = [
            _log_totals(part / temperature, vectors, biases / temperature)
            for part in contexts.split(HOLES_AT_ONCE)
        ]
        vectors, biases = self.candidates(functor, answers)
        scores = ((contexts * vectors).sum(dim=1) + biases) / temperature
        among = self._rows if words == self.words else set(words)
        unseen = torch.as_tensor([word not in among for word in answers], device=scores.device)
        total = torch.cat(totals)
        return scores - torch.where(unseen, total.logaddexp(scores), total)

    def candidates(self, functor: NeuralFunctor, words: list[str]) -> tuple[Tensor, Tensor]:
        """[words, size] and [words]: the vectors and biases of any words."""
        if words == self.words and len(self._blocks) == 1:
            (vectors,), (biases,) = self.vectors.parameters(), self.biases.parameters()
            return vectors, biases[:, 0]
        rows = np.array([self._rows.get(word, MISSING) for word in words], np.int64)
        vectors, biases = self.vectors(rows), self.biases(rows)[:, 0]
        unseen = np.flatnonzero(rows == MISSING)
        if unseen.size:
            index = torch.as_tensor(unseen, device=vectors.device)
            vectors[index], biases[index] = self._guess(functor, [words[i] for i in unseen])
        return vectors, biases

    @torch.no_grad()
    def _guess(self, functor: NeuralFunctor, words: list[str]) -> tuple[Tensor, Tensor]:
        """Those of unseen words, by ridge regression on the functor's vectors of rare ones."""
        analogues = self.words[-ANALOGUES:]
        rows = np.arange(len(self.words) - len(analogues), len(self.words))
        known = torch.cat([self.vectors(rows), self.biases(rows)], dim=1)
        clues, new = functor.embed(analogues).to(known), functor.embed(words).to(known)
        clues, new = clues - clues.mean(dim=0), new - clues.mean(dim=0)
        gram = clues.T @ clues + torch.eye(self.dim).to(known)
        guessed = known.mean(dim=0) + new @ torch.linalg.solve(gram, clues.T @ known)
        return guessed[:, :-1], guessed[:, -1]

    def _add_block(
        self, words: list[str], boxes: list[Box], vectors: Tensor, biases: Tensor
    ) -> None:
        self.vectors.append(vectors.contiguous())
        self.biases.append(biases[:, None].contiguous())
        self.contexts.codes.grow(boxes)
        words = [intern(str(word)) for word in words]  # so that `candidates` compares them at once
        self._rows.update((word, row) for row, word in enumerate(words, start=len(self.words)))
        self.words += words
        if words or boxes:
            self._blocks.append((words, boxes))

    def get_extra_state(self) -> dict[str, Any]:
        blocks = [
            [words, [[box.name, str(box.cod), str(box.dom)] for box in boxes]]
            for words, boxes in self._blocks
        ]
        return super().get_extra_state() | {"vocabulary": blocks}

    def set_extra_state(self, state: dict[str, Any]) -> None:
        """Make room for the weights being loaded, if their vocabulary continues this one."""
        super().set_extra_state(state)
        blocks = [
            (words, [Box(name, Type(cod), Type(dom), "box") for name, cod, dom in boxes])
            for words, boxes in state["vocabulary"]
        ]
        if blocks[: len(self._blocks)] != self._blocks:
            raise FunctorialError("these weights are for other candidates")
        for words, boxes in blocks[len(self._blocks) :]:
            room = torch.empty(len(words), self.vectors.width), torch.empty(len(words))
            self._add_block(words, boxes, *room)


class Residual(nn.Module):
    """Adds the output of a gated hidden layer to its input."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.inward, self.outward = nn.Linear(width, 4 * width), nn.Linear(2 * width, width)

    def forward(self, state: Tensor) -> Tensor:
        gate, value = self.inward(norm(state)).chunk(2, dim=1)
        return state + self.outward(gelu(gate) * value)


def _log_totals(contexts: Tensor, vectors: Tensor, biases: Tensor) -> Tensor:
    """[holes]: the log of each one's summed exponential scores, a few candidates at a time."""
    count = SCORES_AT_ONCE // max(len(contexts), 1)
    totals = []
    for part in zip(vectors.split(count), biases.split(count), strict=True):
        scores = linear(contexts, *part)
        totals.append(scores[:, 0] - scores.log_softmax(dim=1)[:, 0])  # logsumexp, but fused
    return torch.stack(totals).logsumexp(dim=0)


def _keys(meanings: NeuralMeanings) -> Ints:
    """[words]: a number for each that does not depend on the other texts of the batch."""
    counts = meanings.graph.word_counts
    return ragged.ranges(counts**2, counts)


def _neighbours(meanings: NeuralMeanings, words: Ints) -> Tensor:
    """[words, neighbours * dim]: the vectors of the words around each; zeros past its text."""
    counts = meanings.graph.word_counts
    rows, around = np.arange(len(counts)).repeat(counts), words[:, None] + NEIGHBOURS
    wires = around.clip(0, len(rows) - 1)
    inside = (wires == around) & (rows[wires] == rows[words, None])
    vectors = norm(meanings.states[wires.ravel()])
    kept = vectors * torch.as_tensor(inside, device=vectors.device).view(-1, 1)
    return kept.view(len(words), len(NEIGHBOURS) * vectors.shape[1])


def _is_tree(parse: Parse) -> bool:
    """Whether no box of its process has several outputs."""
    return has_dependencies(parse) or all(len(b.cod.atoms) < 2 for b in parse.process.boxes)
