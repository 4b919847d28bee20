"""The boxes of text circuits. Phrases run on the wires ``w`` of a process, and entities on ``e``.

>>> print(sentence_box(("nsubj", "obl to")))
'nsubj, obl to' of type 'w e e -> e e'
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import count

from functorial.errors import FunctorialError
from functorial.syntax import Analysis, Box, Parse, Type
from functorial.syntax.box import BLANK, MERGE
from functorial.syntax.process import WIRE, head_is_second, tree
from functorial.syntax.types import UNIT

ENTITY = Type("e")
MENTION = Box("<mention>", WIRE, WIRE, "box")
"""Follows each word that only says which wire is meant."""
SOMEONE = "<someone>"
"""The first state of an entity that a name or a pronoun brings in, and no noun describes."""
DISCARD = Box.spider(ENTITY.atoms, ())
SCENE = "<scene>"
"""The name and the role of the wire on which the sentences that mention no entity act."""


def entities(count: int) -> Type:
    return Type("e " * count)


def entity_box(noun: str) -> Box:
    """The state in which an entity starts, before anything is said of it."""
    return Box(noun, ENTITY, UNIT, "box")


def is_entity(box: Box) -> bool:
    """Whether this is an `entity_box`."""
    return box.cod == ENTITY and not box.dom and box.kind == "box"


@lru_cache(maxsize=1 << 14)
def sentence_box(roles: tuple[str, ...]) -> Box:
    """Takes a sentence's meaning, and changes the entities that have these roles in it."""
    wires = entities(len(roles))
    return Box(", ".join(roles), wires, WIRE @ wires, "box")


def question_box(roles: Sequence[str]) -> Box:
    """Takes a question's meaning and the entities that have these roles in it, and answers."""
    return Box(", ".join(roles), WIRE, WIRE @ entities(len(roles)), "box")


def roles_of(box: Box) -> tuple[str, ...]:
    """The inverse of `sentence_box`, and empty for any other box."""
    roles = tuple(box.name.split(", "))
    return roles if box.dom and box.cod and box == sentence_box(roles) else ()


@lru_cache(maxsize=1 << 12)
def anonymous(process: Parse) -> Parse:
    """The dependency tree of a sentence's process, with its mentions blanked out."""
    words, partners = list(process.words), process.partners
    heads, relations = [0] * len(words), ["root"] * len(words)
    numbers = count()
    head_at: dict[int, int] = {}  # by the leg that each phrase leaves on
    for box, first in zip(process.boxes, process.first_legs, strict=False):
        output = first + len(box.dom.atoms)
        inputs = [head_at[partners[leg]] for leg in range(first, output)]
        if box.kind == "word":
            head = next(numbers)
        elif box == MENTION:
            [head] = inputs
            words[head] = BLANK
        elif len(inputs) == 2:
            head, dependent = reversed(inputs) if head_is_second(box) else inputs
            if box.name != MERGE:
                heads[dependent], relations[dependent] = head + 1, box.name.partition(" ")[2]
        else:
            raise FunctorialError(f"{box} is no part of a sentence's process")
        head_at[output] = head
    return tree(words, Analysis(tuple(words), heads=tuple(heads), relations=tuple(relations)))
