"""The neural functor on text circuits.

An entity's wire carries a few *slots*. Slot 0 holds the entity's own code and its noun, and never
changes. A sentence sets the other slots of its entities to weighted sums of all their slots, so
"Mary went to the kitchen" can copy the kitchen's code into one of Mary's. The weights are a
function of the sentence's words and the entities' roles, and not of who the entities are.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import batch_norm, pad

from functorial.core import Meanings, ragged
from functorial.core.embedding import Embedding
from functorial.core.hints import FITTING
from functorial.core.meanings import Wires
from functorial.core.plan import Ints
from functorial.core.scratch import ByParse
from functorial.neural.boxes import spread, total
from functorial.neural.circuits import Circuit, End, Saying, circuit_of
from functorial.neural.meanings import levelled
from functorial.neural.wires import Steps, run
from functorial.syntax import Box, Parse
from functorial.syntax.process import WIRE
from functorial.text import boxes

SLOTS, CODE, CONTENT = 8, 24, 8
HIDDEN = 64
GAIN, FULL = 2.0, 0.6  # the scales of a matrix's gates and copy of slot 0, and of its other entries
KEEP = 1.0  # where the gates on an entity's own slots start, before their tanh
NOUN = 0.1  # the most that a noun puts in an entry of its entity's first state


class Contrast(nn.BatchNorm1d):
    """Batch normalisation of sentences' vectors.

    Sentences that differ in one word, as "north" and "south", have nearly one vector. Without
    this, training often stays on the plateau where they mean the same. Outside a `fit`, it
    uses its running statistics, so that a value never depends on the rest of its batch.
    """

    def __init__(self, dim: int) -> None:
        super().__init__(dim, eps=0.02, affine=False)

    def forward(self, vectors: Tensor) -> Tensor:
        learns = self.training and FITTING.get() and len(vectors) > 1
        return batch_norm(
            vectors, self.running_mean, self.running_var, training=learns, eps=self.eps
        )


class Actions(nn.Module):
    """What sentences do: a matrix between the slots of each two of their entities, and a bias.

    A matrix is a gate on each slot, which keeps, copies or negates it, plus a smaller full part,
    which can move one slot into another or rotate several.
    """

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.roles = Embedding(HIDDEN, 0.5, 0.01, None, None)
        self.sentence = nn.Sequential(Contrast(dim), nn.Linear(dim, HIDDEN))
        self.own = nn.Linear(HIDDEN, (SLOTS - 1) * (1 + SLOTS + CONTENT))
        self.pair = nn.Linear(HIDDEN, 2 * HIDDEN)
        self.other = nn.Linear(HIDDEN, (SLOTS - 1) * (1 + SLOTS))

    def forward(self, vectors: Tensor, roles: Sequence[Sequence[str]]) -> tuple[Tensor, Tensor]:
        """[pairs, slots, slots] and [entities, slots, content], for each sentence in turn."""
        sizes = np.array([len(own) for own in roles], np.int64)
        parts = _sum_of_words(self.roles.read, [role for own in roles for role in own])
        entities = (spread(self.sentence(vectors), sizes) + parts).relu()
        own, biases = self._on_itself(entities)

        # Each entity is the target of a matrix from each entity of its sentence, itself included.
        partners = sizes.repeat(sizes)
        targets = np.arange(len(entities)).repeat(partners)
        sources = ragged.ranges(ragged.starts(sizes).repeat(sizes), partners)
        as_target, as_source = self.pair(entities).chunk(2, dim=1)
        pairs = (spread(as_target + parts, partners) + as_source[sources]).relu()
        to_itself = torch.as_tensor(np.flatnonzero(sources == targets), device=own.device)
        return self._between(pairs).index_copy(0, to_itself, own), biases

    def _on_itself(self, entities: Tensor) -> tuple[Tensor, Tensor]:
        """Each entity's matrix on its own slots, which keeps slot 0, and its bias."""
        found = self.own(entities).unflatten(1, (SLOTS - 1, -1))
        kept, moved, biases = found.split([1, SLOTS, CONTENT], dim=2)
        first_rows = torch.eye(1, SLOTS).to(found).expand(len(found), 1, SLOTS)
        matrices = torch.cat([first_rows, _gated(kept, KEEP) + FULL * moved], dim=1)
        return matrices, _after_empty_slot(FULL * biases)

    def _between(self, pairs: Tensor) -> Tensor:
        """Each pair's matrix from one entity's slots to the other's, which adds none to slot 0."""
        found = self.other(pairs).unflatten(1, (SLOTS - 1, -1))
        copied, named, moved = found.split([1, 1, SLOTS - 1], dim=2)
        return _after_empty_slot(_gated(copied, 0) + torch.cat([GAIN * named, FULL * moved], dim=2))


def _after_empty_slot(rows: Tensor) -> Tensor:
    """[n, slots, size], from the [n, slots - 1, size] rows of the slots that can change."""
    return pad(rows, (0, 0, 1, 0))


def _gated(gates: Tensor, start: float) -> Tensor:
    """[matrices, slots - 1, slots], with these gates on the diagonal. They also move together."""
    gates = GAIN * (gates + gates.mean(dim=1, keepdim=True))
    return (start + gates).tanh() * torch.eye(SLOTS)[1:].to(gates)


class Words(NamedTuple):
    """How a functor reads what is inside sentences."""

    read: Callable[[Sequence[Parse]], Meanings]
    embed: Callable[[Sequence[str]], Tensor]


class Stories(nn.Module):
    """Runs the sentences of stories along their entities' wires."""

    learning_rate = 0.002

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.actions = Actions(dim)
        self.noun = nn.Linear(dim, CONTENT)
        self.summary = nn.Linear(SLOTS * CONTENT, dim, bias=False)
        self._circuits: ByParse[Circuit] = ByParse()

    def circuit(self, parse: Parse) -> Circuit:
        if (found := self._circuits.get(parse)) is None:
            found = self._circuits[parse] = circuit_of(parse)
        return found

    def parts(self, stories: Iterable[Parse]) -> tuple[list[Parse], set[Box]]:
        """The different processes inside these stories, and the words and boxes outside them."""
        circuits = list(map(self.circuit, stories))
        sayings = dict.fromkeys(saying for circuit in circuits for saying in circuit.sayings)
        processes = [saying.process for saying in sayings]
        processes += [end.question for c in circuits for end in c.ends if end.question]
        nouns = {word for circuit in circuits for noun in circuit.nouns for word in noun.split()}
        outside = {boxes.sentence_box(saying.roles) for saying in sayings}
        return processes, outside | {Box(noun.lower(), WIRE) for noun in nouns}

    def grow(self, new: Iterable[Box]) -> None:
        words = [word for box in new for role in boxes.roles_of(box) for word in role.split()]
        self.actions.roles.grow(words, torch.Generator().manual_seed(self.actions.roles.table.rows))

    def forward(self, parses: Sequence[Parse], words: Words) -> "StoryMeanings":
        circuits = list(map(self.circuit, parses))
        counts = np.array([len(circuit.nouns) for circuit in circuits], np.int64)
        nouns = _sum_of_words(words.embed, [noun for circuit in circuits for noun in circuit.nouns])
        codes = nouns.new_tensor(np.concatenate([_codes(count) for count in counts.tolist()]))
        first_slots = torch.cat([codes, NOUN * self.noun(nouns).tanh()], dim=1)
        states = pad(first_slots[:, None], (0, 0, 0, SLOTS - 1))

        sayings, steps = _steps(circuits, ragged.starts(counts))
        if sayings:
            vectors = words.read([saying.process for saying in sayings]).features
            matrices, biases = self.actions(vectors, [saying.roles for saying in sayings])
            states = run(states, matrices, pad(biases, (CODE, 0)), steps)
        wires = Wires(states[..., :CODE], states[..., CODE:], counts)
        return StoryMeanings(wires, circuits, self.summary, words)


class StoryMeanings(Meanings):
    """The final states of the entities. An open wire's vector is a linear map of its contents."""

    wires: Wires

    def __init__(
        self, wires: Wires, circuits: Sequence[Circuit], summary: nn.Module, words: Words
    ) -> None:
        self.wires, self._circuits, self._summary, self._words = wires, circuits, summary, words

    @cached_property
    def outputs(self) -> Tensor:
        """[open wires, dim], row after row."""
        ends: list[End] = []
        entities: list[int] = []  # those of each end in turn, counted through the whole batch
        for first, circuit in zip(ragged.starts(self.wires.counts), self._circuits, strict=True):
            ends += circuit.ends
            entities += [first + entity for end in circuit.ends for entity in end.entities]
        summaries = self._summary(self.wires.contents[entities].flatten(1))
        outputs = total(summaries, np.array([len(end.entities) for end in ends], np.int64))
        if asked := {place: end.question for place, end in enumerate(ends) if end.question}:
            places = torch.as_tensor(list(asked), device=outputs.device)
            outputs = outputs.index_add(0, places, self._words.read(list(asked.values())).features)
        return outputs

    @cached_property
    def features(self) -> Tensor:  # type: ignore[override]
        return levelled(total(self.outputs, np.array([len(c.ends) for c in self._circuits])))


def _steps(circuits: Sequence[Circuit], first_wires: Ints) -> tuple[list[Saying], Steps]:
    """The different sentences of some stories, and the order in which they act."""
    numbers: dict[Saying, int] = {}
    said, wires = [], []
    for circuit, first in zip(circuits, first_wires, strict=True):
        own = [numbers.setdefault(saying, len(numbers)) for saying in circuit.sayings]
        said.append(np.array(own, np.int64)[circuit.said])
        wires.append(first + circuit.wires)
    order = np.concatenate(said)
    sizes = np.array([len(saying.roles) for saying in numbers], np.int64)
    matrices, biases = ragged.starts(sizes**2)[order], ragged.starts(sizes)[order]
    return list(numbers), Steps(sizes[order], np.concatenate(wires), matrices, biases)


def _sum_of_words(embed: Callable[[Sequence[str]], Tensor], phrases: Sequence[str]) -> Tensor:
    split = [phrase.split() for phrase in phrases]
    counts = np.array([len(words) for words in split], np.int64)
    return total(embed([word for words in split for word in words]), counts)


@lru_cache(maxsize=64)
def _codes(count: int) -> NDArray[np.float64]:
    """[count, CODE]: unit vectors, the first `CODE` orthogonal, and the rest nearly so."""
    further = np.random.default_rng(0).standard_normal((max(0, count - CODE), CODE))
    further /= np.linalg.norm(further, axis=1, keepdims=True)
    return np.concatenate([np.eye(CODE), further])[:count]
