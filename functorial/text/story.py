"""A text as one process, and the questions that can follow it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from functorial.errors import FunctorialError, brief
from functorial.syntax import Analysis, Box, Parse
from functorial.syntax.drawing import Drawing
from functorial.syntax.drawing.shading import Span
from functorial.syntax.grammar import check_rows
from functorial.syntax.languages import common_language
from functorial.syntax.process import WIRE
from functorial.syntax.types import UNIT
from functorial.text import boxes
from functorial.text.clusters import Clusters, links_of
from functorial.text.coreference import Link, Resolver
from functorial.text.drawing import draw_circuit
from functorial.text.mentions import Mention
from functorial.text.pronouns import bundled_pronouns
from functorial.text.sentence import Sentence, sentences_of


class Act(NamedTuple):
    """A sentence in a story."""

    sentence: Sentence
    links: tuple[Link, ...]
    process: Parse
    """Its words, joined into one wire ``w``."""
    wires: tuple[int, ...]
    """The entities that it acts on, each once, in the order of their mentions."""
    roles: tuple[str, ...]
    """What each of those is in the sentence."""


class Entity(NamedTuple):
    name: str
    start: Box


class Discourse(Analysis):
    """What was found in a story's text."""

    def __init__(
        self, acts: Sequence[Act], entities: Sequence[Entity], language: str | None
    ) -> None:
        vars(self).update(acts=tuple(acts), entities=tuple(entities), language=language)

    acts: tuple[Act, ...]
    entities: tuple[Entity, ...]

    @cached_property
    def tokens(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple([token for act in self.acts for token in act.sentence.tokens])

    @cached_property
    def tags(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple([tag for act in self.acts for tag in act.sentence.tags])


class Story(Parse):
    """A text circuit: a parse with no cups, and an open wire ``e`` for each entity.

    >>> from functorial import Grammar
    >>> story = Grammar.load("discocirc").parse("A fox found a hen. It chased her.")
    >>> story.cod, story.entities, story.clusters
    ('e e', ('fox', 'hen'), [[1, 6], [4, 8]])
    """

    __slots__ = ()
    analysis: Discourse

    @staticmethod
    def from_parses(parses: Parse | Iterable[Parse], clusters: Clusters | None = None) -> Story:
        """The story of parses with dependency heads, in any language.

        ``clusters`` lists the mentions of each entity: the position of a token among those of all
        the parses, or a (start, stop) of those. By default they are found from the tags.
        """
        given = [parses] if isinstance(parses, Parse) else check_rows(parses, "parses")
        for parse in given:
            if not isinstance(parse, Parse):
                raise FunctorialError(f"a story is made of parses, not {brief(parse)}")
        sentences = [sentence for parse in given for sentence in sentences_of(parse)]
        return told(sentences, common_language(parse.language for parse in given), clusters)

    @property
    def entities(self) -> tuple[str, ...]:
        """The name of each wire."""
        return tuple([entity.name for entity in self.analysis.entities])

    @property
    def sentences(self) -> list[str]:
        return [str(act.sentence) for act in self.analysis.acts]

    @property
    def clusters(self) -> list[list[int]]:
        """For each wire, the positions among the tokens of the heads of its mentions."""
        clusters: list[list[int]] = [[] for _ in self.entities]
        before = 0
        for act in self.analysis.acts:
            for mention, entities in act.links:
                for entity in entities:
                    clusters[entity].append(before + mention.head)
            before += len(act.sentence.tokens)
        return clusters

    def without(self, sentence: int) -> Story:
        """The same wires, with the sentence of this number left out."""
        acts = list(self.analysis.acts)
        del acts[sentence]
        return _circuit(Discourse(acts, self.analysis.entities, self.language))

    def question(self, question: Parse) -> Question:
        """A parsed question, as a process from this story's wires to one wire ``w``.

        So ``story >> story.question(q)`` is a closed diagram, whose value is the answer.
        """
        if isinstance(question, Story | Question):
            sentences = [act.sentence for act in question.analysis.acts]
        else:
            sentences = sentences_of(question)
        if not sentences:
            raise FunctorialError("the question is empty")
        resolver = _resolver(self.language)
        for act in self.analysis.acts:
            resolver.recall(act.sentence, act.links)
        sentence = Sentence.joined(sentences)
        act = _act(sentence, tuple(resolver.resolve(sentence, asking=True)))
        return _asked(Discourse([act], self.analysis.entities, question.language))

    def draw(
        self, weights: Iterable[float] | None = None, spans: Iterable[Span] | None = None
    ) -> Drawing:
        """Labelled wires through a box for each sentence, shaded by that sentence's weight.

        With ``spans``, even empty ones, it is the picture of all the boxes, as for any parse.
        """
        if spans is not None:
            return super().draw(weights, spans)
        acts = [(str(act.sentence), act.wires) for act in self.analysis.acts]
        return draw_circuit(self.entities, acts, weights)

    def __reduce__(self) -> tuple[object, ...]:
        return _circuit, (self.analysis,)

    def __repr__(self) -> str:
        return f"<Story {brief(' '.join(self.words))}: {brief(list(self.entities))}>"


class Question(Parse):
    """A question to a story. It takes the wires that it mentions, and discards the others."""

    __slots__ = ()
    analysis: Discourse

    @property
    def act(self) -> Act:
        return self.analysis.acts[0]

    def __reduce__(self) -> tuple[object, ...]:
        return _asked, (self.analysis,)


def told(sentences: Sequence[Sentence], language: str | None, clusters: Clusters | None) -> Story:
    """The story of these sentences."""
    if clusters is None:
        resolver = _resolver(language)
        links = [resolver.resolve(sentence) for sentence in sentences]
    else:
        links = links_of(sentences, clusters, language == "en")
    entities = _entities(link for own in links for link in own)
    acts = [_act(sentence, tuple(own)) for sentence, own in zip(sentences, links, strict=True)]
    if not acts or not all(links):
        wires, roles = (len(entities),), (boxes.SCENE,)
        acts = [act if act.wires else act._replace(wires=wires, roles=roles) for act in acts]
        entities.append(Entity(boxes.SCENE, boxes.entity_box(boxes.SCENE)))
    return _circuit(Discourse(acts, entities, language))


def _entities(links: Iterable[Link]) -> list[Entity]:
    """The entities that some links mean, each under the best of its mentions."""
    best: dict[int, Mention] = {}
    for mention, meant in links:
        for number in meant:
            if number not in best or _is_better_name(mention, best[number]):
                best[number] = mention
    return [_entity(best[number]) for number in range(len(best))]


def _entity(mention: Mention) -> Entity:
    is_described = mention.form != "name" and not mention.is_pronoun
    return Entity(mention.name, boxes.entity_box(mention.name if is_described else boxes.SOMEONE))


def _resolver(language: str | None) -> Resolver:
    return Resolver(bundled_pronouns() if language == "en" else None)


def _is_better_name(mention: Mention, other: Mention) -> bool:
    """A name beats a noun, and a noun a pronoun."""
    is_first_name = mention.form == "name" and other.form not in ("name", "kind")
    return is_first_name or (other.is_pronoun and not mention.is_pronoun)


def _act(sentence: Sentence, links: tuple[Link, ...]) -> Act:
    roles: dict[int, dict[str, None]] = {}
    names: set[int] = set()
    for mention, entities in links:
        names.update(mention.naming)
        for entity in entities:
            roles.setdefault(entity, {})[mention.role] = None
    joined = tuple([" & ".join(own) for own in roles.values()])
    return Act(sentence, links, _process(sentence, frozenset(names)), tuple(roles), joined)


_process = lru_cache(maxsize=1 << 12)(Sentence.process)


class _Stack:
    """A process under construction. It takes in whole sentences, where `Wiring` takes boxes."""

    def __init__(self) -> None:
        self.boxes: list[Box] = []
        self.joined: list[int] = []
        self.legs = 0

    def add(self, box: Box, inputs: Sequence[int] = ()) -> range:
        """Add a box, plug these legs into its first ones, and return its other legs."""
        for leg, end in enumerate(inputs, start=self.legs):
            self.joined += end, leg
        first, self.legs = self.legs + len(inputs), self.legs + len(box.legs)
        self.boxes.append(box)
        return range(first, self.legs)

    def add_words(self, process: Parse) -> int:
        """Add a sentence's process, and return its output."""
        output, *joined = [self.legs + leg for leg in process.ends]
        self.boxes += process.boxes
        self.joined += joined
        self.legs += len(process.ends)
        return output


def _circuit(discourse: Discourse) -> Story:
    stack = _Stack()
    ends = [stack.add(entity.start)[0] for entity in discourse.entities]
    for act in discourse.acts:
        inputs = [stack.add_words(act.process), *[ends[wire] for wire in act.wires]]
        outputs = stack.add(boxes.sentence_box(act.roles), inputs)
        for wire, end in zip(act.wires, outputs, strict=True):
            ends[wire] = end
    cod = boxes.entities(len(ends))
    return Story.unchecked(tuple(stack.boxes), (*ends, *stack.joined), UNIT, cod, discourse)


def _asked(discourse: Discourse) -> Question:
    stack, [act] = _Stack(), discourse.acts
    *taken, answer = stack.add(boxes.question_box(act.roles), [stack.add_words(act.process)])
    legs = dict(zip(act.wires, taken, strict=True))
    wires = range(len(discourse.entities))
    inputs = [legs[wire] if wire in legs else stack.add(boxes.DISCARD)[0] for wire in wires]
    ends, dom = (*inputs, answer, *stack.joined), boxes.entities(len(inputs))
    return Question.unchecked(tuple(stack.boxes), ends, dom, WIRE, discourse)
