"""What all functors share: settings, a vocabulary that grows, and taking diagrams in any form."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from html import escape
from typing import Any, Self, TypeVar

from torch import nn

from functorial.core.diagrams import Diagrams
from functorial.core.edits import Edits
from functorial.core.hints import Hints
from functorial.core.holes import Filler, Fills
from functorial.core.meanings import Meanings
from functorial.core.randomness import generator_lock
from functorial.core.settings import Configurable
from functorial.errors import FunctorialError, brief, listing
from functorial.syntax import HOLE, Box, Parse, Type, as_parse
from functorial.syntax.grammar import check_rows
from functorial.syntax.imports import is_diagram

T = TypeVar("T")


class Functor(Configurable):
    """A monoidal functor from diagrams, and a ``torch.nn.Module``.

    It is called on one diagram, or on a sequence of them. With no words it is already valid.
    A functor of your own passes its settings to this constructor, and has `read` and `grow`.
    """

    hints: Hints = Hints()
    """What the training loop should know."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._blocks: list[list[Box]] = []
        self._known: set[Box] = set()

    def read(self, parses: Sequence[Parse]) -> Meanings:
        """The meanings of one or more parses. This is the one way in which tasks evaluate."""
        raise NotImplementedError(f"{type(self).__name__} needs a method `read`")

    def read_edits(self, edits: Edits) -> Meanings:
        """The meanings of many copies of one text, each with a few words changed.

        A functor that can reuse the unchanged parts overrides this, which makes `explain` fast.
        """
        return self.read(edits.parses)

    def __init_subclass__(cls) -> None:
        """A shortcut for one way to `read` is not inherited by a class that reads in another."""
        super().__init_subclass__()
        if "read" in vars(cls) and "read_edits" not in vars(cls):
            cls.read_edits = Functor.read_edits  # type: ignore[method-assign]

    def forward(self, diagrams: Diagrams) -> Any:
        """The value of a diagram, or of each of several. Here it is the features."""
        parses, single = as_batch(diagrams)
        features = self.read(parses).features
        return features[0] if single else features

    def grow(self, boxes: Sequence[Box]) -> None:
        """Add the weights of new boxes. `extend` calls this, and so does loading."""

    def filler(self, example: Parse, backend: nn.Module | None) -> Filler:
        """The head with which `MissingWord` fills the holes of parses like this one."""
        if not isinstance(self, Fills):
            raise FunctorialError(
                f"{type(self).__name__} cannot fill holes: it lacks `read_holes` and `score_words`"
            )
        self._refuse_backend(backend)
        return Filler()

    def _refuse_backend(self, backend: nn.Module | None) -> None:
        if backend is not None:
            raise FunctorialError(f"{type(self).__name__} fills holes without a backend")

    @property
    def vocabulary(self) -> list[Box]:
        """The words and other boxes that it was extended with, in the order of their weights."""
        return [box for block in self._blocks for box in block]

    def extend(self, parses: Diagrams) -> Self:
        """Give weights to the new words of these diagrams, and return the functor.

        The weights are new parameters, so those that an optimiser holds stay valid.
        """
        new = self._entries(as_batch(parses)[0]) - self._known
        self._add_block(sorted(new, key=lambda box: (box.signature, box.name)))
        return self

    def _entries(self, parses: Sequence[Parse]) -> set[Box]:
        """The boxes that these diagrams need weights for."""
        boxes = {box for parse in parses for box in parse.boxes}
        inner = [box.inside[0] for box in boxes if box.inside]
        named = {box for box in boxes if box.kind not in ("spider", "bubble") and box.name != HOLE}
        return set(map(entry, named)) | (self._entries(inner) if inner else set())

    def _add_block(self, boxes: list[Box]) -> None:
        if boxes:
            with generator_lock:
                self.grow(boxes)
            self._blocks.append(boxes)
            self._known.update(boxes)

    def _rebuilt(self, settings: dict[str, Any]) -> Self:
        functor = super()._rebuilt(settings)
        for block in self._blocks:
            functor._add_block(block)
        return functor

    def _repr_html_(self) -> str:
        """The settings, and the known words of the commonest types."""
        by_type: dict[str, list[str]] = {}
        for box in self.vocabulary:
            by_type.setdefault(box.signature or "any", []).append(box.name)
        commonest = sorted(by_type.items(), key=lambda item: -len(item[1]))[:12]
        rows = [(name, brief(value)) for name, value in self._settings.items() if value is not None]
        rows += [("weights", f"{sum(parameter.numel() for parameter in self.parameters()):,}")]
        rows += [(f"words of type {type}", listing(words)) for type, words in commonest]
        cells = "".join(f"<tr><th>{escape(a)}</th><td>{escape(b)}</td></tr>" for a, b in rows)
        return f"<table><caption>{type(self).__name__}</caption>{cells}</table>"

    def get_extra_state(self) -> dict[str, Any]:
        blocks = [[[b.name, str(b.cod), str(b.dom)] for b in block] for block in self._blocks]
        return super().get_extra_state() | {"vocabulary": blocks}

    def set_extra_state(self, state: dict[str, Any]) -> None:
        """Take on the vocabulary of the weights being loaded, if it continues this one."""
        super().set_extra_state(state)
        blocks = [
            [entry(Box(name, Type(cod), Type(dom))) for name, cod, dom in block]
            for block in state["vocabulary"]
        ]
        if blocks[: len(self._blocks)] != self._blocks:
            theirs = {box for block in blocks for box in block}
            raise FunctorialError(
                "these weights are for another vocabulary, or one added in another order: they "
                f"lack {_names(self._known - theirs)} and add {_names(theirs - self._known)}"
            )
        for block in blocks[len(self._blocks) :]:
            self._add_block(block)


def entry(box: Box) -> Box:
    """The vocabulary's form of a box, whose name and type alone decide its value."""
    kind: Any = "box" if box.dom else "word"
    return box if box.kind == kind else box._replace(kind=kind)


def basic_types(ob: Any, read: Callable[[str, Any], T]) -> dict[str, T]:
    """An object map by the names of its types, which may be DisCoPy's or lambeq's."""
    if not isinstance(ob, Mapping):
        raise FunctorialError(f"ob maps basic types to sizes, as in {{'n': 2}}; got {brief(ob)}")
    return {str(name): read(str(name), size) for name, size in ob.items()}


def as_batch(diagrams: Any) -> tuple[list[Parse], bool]:
    """One diagram or many as a list of parses, and whether it was one."""
    if isinstance(diagrams, str) or is_diagram(diagrams):
        return [as_parse(diagrams)], True
    return list(map(as_parse, check_rows(diagrams, "diagrams"))), False


def _names(boxes: Iterable[Box]) -> str:
    return listing(sorted(f"{box.name}: {box.signature}" for box in boxes)) or "nothing"
