"""The head that reads a question against the wires of a story."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import layer_norm

from functorial.core import ragged
from functorial.core.meanings import Wires
from functorial.core.settings import Configurable
from functorial.neural.stories import Contrast
from functorial.saved import saved
from functorial.text.story import Act

HIDDEN, HOPS = 64, 3
FINGERS = 2
NEVER = -1e4  # the score of what is not there
SHARPNESS = 3.0  # slots are at most 1 long, which is little for a score
SEARCH = 0.1  # how far contents first draw a finger, against pointers


class _Padded(NamedTuple):
    """`Wires`, with as many entities in each row."""

    pointers: Tensor
    """[rows, entities, slots, code size]"""
    contents: Tensor
    """[rows, entities, slots, content size]"""


@saved("Answers")
class Answers(Configurable):
    """Scores some ``labels``, and then each entity of a row's story.

    Two *fingers*, each a weight for every wire, start on entities that the question mentions. In
    each of a few hops, the head compares the slots under them, and moves each along a slot of
    its choice. An entity scores by the fingers that reach it, so its name plays no part.
    """

    learning_rate = 0.002

    def __init__(
        self, size: int, slots: int, content: int, roles: Sequence[str], labels: int
    ) -> None:
        super().__init__(size=size, slots=slots, content=content, roles=list(roles), labels=labels)
        self._columns = {word: FINGERS + i for i, word in enumerate(roles)}
        self.question = nn.Sequential(Contrast(size), nn.Linear(size, HIDDEN))
        self.roles = nn.Parameter(0.5 * torch.randn(FINGERS + len(roles), HIDDEN))
        self.start = nn.Linear(HIDDEN, FINGERS)
        self.started = nn.Linear(FINGERS * HIDDEN, HIDDEN)
        self.hops = nn.ModuleList(_Hop(slots, content) for _ in range(HOPS))
        self.labels = nn.Linear(HIDDEN, labels + 1)

    def forward(self, wires: Wires, questions: Tensor, asked: Sequence[Act]) -> Tensor:
        """[rows, labels + most entities], from each question's vector and mentions."""
        story = _Padded(_padded(wires.pointers, wires), _padded(wires.contents, wires))
        roles = questions.new_tensor(self._roles(asked, wires.counts.max()))
        question = self.question(questions)
        mentions = (question[:, None] + roles @ self.roles).relu()
        is_mentioned = roles.any(dim=2, keepdim=True)
        preferences = self.start(mentions) + SHARPNESS * roles[..., :FINGERS]
        fingers = (preferences.masked_fill(~is_mentioned, NEVER).softmax(dim=1) * is_mentioned).mT
        thought = question.relu() + self.started((fingers @ mentions).flatten(1))

        entities = torch.zeros_like(fingers[:, 0])
        for hop in self.hops:
            thought, fingers, scores = hop(thought, fingers, story)
            entities = entities + scores
        scores = self.labels(layer_norm(thought, [HIDDEN]))
        labels, any_entity = scores[:, :-1], scores[:, -1:]
        is_padding = ~story.pointers[:, :, 0].any(dim=2)
        return torch.cat([labels, (entities + any_entity).masked_fill(is_padding, NEVER)], dim=1)

    def _roles(self, asked: Sequence[Act], entities: int) -> NDArray[np.float32]:
        """[rows, entities, FINGERS + roles]: whether a question mentions an entity first, whether
        last, and the words of its role."""
        marks = np.zeros((len(asked), entities, len(self.roles)), np.float32)
        for row, act in zip(marks, asked, strict=True):
            for wire, role in zip(act.wires, act.roles, strict=True):
                row[wire, :FINGERS] = wire == act.wires[0], wire == act.wires[-1]
                row[wire, [self._columns[w] for w in role.split() if w in self._columns]] = 1
        return marks


class _Hop(nn.Module):
    def __init__(self, slots: int, content: int) -> None:
        super().__init__()
        self.seen = nn.Linear(2 * slots**2 + FINGERS * slots * (content + 1), HIDDEN)
        self.bearing = nn.Linear(HIDDEN, 2 * HIDDEN)
        self.sizes = [slots, slots * content, 1]
        self.move = nn.Linear(HIDDEN, FINGERS * sum(self.sizes))

    def forward(
        self, thought: Tensor, fingers: Tensor, story: _Padded
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The next [rows, HIDDEN] thought and [rows, FINGERS, entities] fingers, and a score for
        each entity."""
        pointers, contents = _under(fingers, story.pointers), _under(fingers, story.contents)
        # Codes enter only through inner products, so it cannot matter which entity has which.
        seen = [
            pointers[:, 0] @ pointers[:, 1].mT,
            contents[:, 0] @ contents[:, 1].mT,
            contents,
            pointers.square().sum(dim=3),
        ]
        news = self.seen(SHARPNESS * torch.cat([part.flatten(1) for part in seen], dim=1))
        gain, shift = self.bearing(thought).chunk(2, dim=1)
        thought = thought + (news * (1 + gain) + shift).relu()

        moves = self.move(layer_norm(thought, [HIDDEN])).unflatten(1, (FINGERS, -1))
        slots, sought, trust = moves.split(self.sizes, dim=2)
        pointed = (slots.tanh()[..., None] * pointers).sum(dim=2) @ story.pointers[:, :, 0].mT
        reached = pointed + SEARCH * sought @ story.contents.flatten(2).mT
        scores = SHARPNESS * ((1 + trust) * reached).sum(dim=1)
        return thought, reached / reached.norm(dim=2, keepdim=True).clamp(min=1), scores


def _under(fingers: Tensor, slots: Tensor) -> Tensor:
    """[rows, FINGERS, slots, size]: each finger's weighted sum of the entities' slots."""
    return (fingers @ slots.flatten(2)).unflatten(2, slots.shape[2:])


def _padded(values: Tensor, wires: Wires) -> Tensor:
    """[rows, most entities, ...], from values for the entities of each row in turn."""
    rows, most = len(wires.counts), int(wires.counts.max())
    places = torch.as_tensor(
        ragged.ranges(np.arange(rows) * most, wires.counts), device=values.device
    )
    zeros = values.new_zeros(rows * most, *values.shape[1:])
    return zeros.index_copy(0, places, values).unflatten(0, (rows, most))
