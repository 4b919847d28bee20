"""A text circuit's diagram, taken apart into its wires and the sentences that act on them."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from functorial.core.plan import Ints
from functorial.errors import FunctorialError
from functorial.syntax import Box, Parse
from functorial.syntax.box import COERCE
from functorial.syntax.process import WIRE
from functorial.syntax.types import UNIT
from functorial.text import boxes


class Saying(NamedTuple):
    """A sentence, whoever it is about."""

    process: Parse
    roles: tuple[str, ...]


class End(NamedTuple):
    """An open wire: that of one entity, or of a question or a coercion that takes several."""

    entities: list[int]
    question: Parse | None = None


class Circuit(NamedTuple):
    """A story. Its entities are counted in the order of their first states."""

    nouns: list[str]
    """[entities]: the name of each one's first state."""
    sayings: list[Saying]
    """The different sentences."""
    said: Ints
    """[sentences]: each one's place among those."""
    wires: Ints
    """The entities that each sentence acts on, sentence after sentence."""
    ends: list[End]


def is_story(parse: Parse) -> bool:
    """Whether a diagram starts with an entity."""
    return bool(parse.boxes) and boxes.is_entity(parse.boxes[0])


def circuit_of(parse: Parse) -> Circuit:
    """The parts of a story, of one that a question follows, or of several such side by side."""
    nouns: list[str] = []
    sayings: dict[Saying, int] = {}
    said: list[int] = []
    wires: list[int] = []
    entity_at: dict[int, int] = {}  # by the leg that its wire has come to
    ends: dict[int, End] = {}
    for box, words, inputs, outputs in _entity_boxes(parse):
        if not all(leg in entity_at for leg in inputs):
            raise _refusal(box)
        taken = [entity_at.pop(leg) for leg in inputs]
        if words and (roles := boxes.roles_of(box)):
            said.append(sayings.setdefault(Saying(words, roles), len(sayings)))
            wires += taken
            entity_at.update(zip(outputs, taken, strict=True))
        elif not words and boxes.is_entity(box):
            entity_at[outputs[0]] = len(nouns)
            nouns.append(box.name)
        elif (words and box.cod == WIRE) or box.name == COERCE:
            ends |= dict.fromkeys(outputs, End(taken, words))
        elif box != boxes.DISCARD:
            raise _refusal(box)
    ends |= {leg: End([entity]) for leg, entity in entity_at.items()}
    if parse.dom or not ends.keys() >= set(parse.outputs):
        raise _refusal(parse.boxes[-1])
    order, acted = np.array(said, np.int64), np.array(wires, np.int64)
    return Circuit(nouns, list(sayings), order, acted, [ends[leg] for leg in parse.outputs])


class _Placed(NamedTuple):
    """A box that is not inside a sentence."""

    box: Box
    words: Parse | None
    """The sentence that comes before it and feeds its first input."""
    inputs: list[int]
    """The legs that feed its other inputs."""
    outputs: range


def _entity_boxes(parse: Parse) -> Iterator[_Placed]:
    cups = np.array(parse.ends[len(parse.inputs + parse.outputs) :], np.int64).reshape(-1, 2)
    partners = np.full(len(parse.ends), -1)  # the leg that each is joined to
    partners[cups] = cups[:, ::-1]
    first_legs = parse.first_legs
    first_word = 0  # the place of the next sentence's first box
    for place, box in enumerate(parse.boxes):
        if _is_inside_sentence(box):
            continue
        start, stop = first_legs[place], first_legs[place + 1]
        middle = start + len(box.dom.atoms)
        words, inputs = None, partners[start:middle].tolist()
        if first_word < place:
            offset = first_legs[first_word]
            words = _words(
                parse.boxes[first_word:place], (partners[offset:start] - offset).tobytes()
            )
            inputs = inputs[1:]
        yield _Placed(box, words, inputs, range(middle, stop))
        first_word = place + 1


def _is_inside_sentence(box: Box) -> bool:
    return box.cod == WIRE and (box.dom in ("", "w w") or box == boxes.MENTION)


@lru_cache(maxsize=1 << 12)
def _words(own: tuple[Box, ...], partner_bytes: bytes) -> Parse:
    """The process of some boxes, given each leg's partner as bytes, which a cache can take.

    All the legs must be joined to each other but for one, which feeds the leg just after them.
    """
    partners = np.frombuffer(partner_bytes, np.int64).tolist()
    leaving = [leg for leg, other in enumerate(partners) if not 0 <= other < len(partners)]
    if [partners[leg] for leg in leaving] != [len(partners)]:
        raise _refusal(own[-1])
    cups = [(leg, other) for leg, other in enumerate(partners) if leg < other < len(partners)]
    return _shared(boxes.anonymous(Parse.unchecked(own, (*leaving, *chain(*cups)), UNIT, WIRE)))


@lru_cache(maxsize=1 << 12)
def _shared(process: Parse) -> Parse:
    """One object for equal processes, which then compare at once."""
    return process


def _refusal(box: Box) -> FunctorialError:
    return FunctorialError(
        f"the neural functor cannot read {box} together with stories: each row must be a story, "
        "one followed by a question, or several such side by side"
    )
