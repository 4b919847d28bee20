"""Following entities through a text, a sentence at a time."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from functorial.text.mentions import Mention, mentions_in, singular
from functorial.text.pronouns import Candidate, Occurrence, Pronouns
from functorial.text.sentence import Sentence

RECENT = 40  # how many mentions back a pronoun looks, and how many namesakes back a noun
SPEAKERS = "i", "we", "you"


class Link(NamedTuple):
    """A mention, and the numbers of the entities that it means: several for a plural pronoun."""

    mention: Mention
    entities: tuple[int, ...]


@dataclass
class _Entity:
    introduction: Mention
    words: frozenset[str]
    """The noun and modifiers of its mentions."""
    pronoun: str | None = None
    count: int = 0


class Resolver:
    """What a reader remembers. With no ``pronouns`` the text is not English, so that only nouns
    which are spelled alike are joined."""

    def __init__(self, pronouns: Pronouns | None) -> None:
        self.pronouns = pronouns
        self._entities: dict[int, _Entity] = {}
        self._by_word: dict[str, dict[int, None]] = {}  # the latest to be mentioned last
        self._recent: deque[tuple[Occurrence, tuple[int, ...]]] = deque(maxlen=RECENT)
        self._sentences = self._tokens = 0

    def resolve(self, sentence: Sentence, asking: bool = False) -> list[Link]:
        """The links of the next sentence. A question is ``asking``, and introduces no entity."""
        mentions = mentions_in(sentence, self.pronouns is not None)
        links: dict[int, Link] = {}
        nouns = [mention for mention in mentions if not mention.is_pronoun]
        pronouns = [mention for mention in mentions if mention.is_pronoun]
        for mention in nouns + pronouns:  # a pronoun may stand before its noun
            if mention.is_pronoun:
                entities = self._antecedent(sentence, mention, links)
            elif sentence.relation(mention.head) == "appos" and (
                beside := links.get(sentence.parents[mention.head])
            ):
                entities = beside.entities
            elif mention.form == "indefinite" and not asking:
                entities = ()
            else:
                entities = self._namesake(mention)
            if entities or not asking:
                links[mention.head] = Link(mention, entities or (len(self._entities),))
                self._note(sentence, links[mention.head], links)
        self._pass(sentence)
        return [links[head] for head in sorted(links)]

    def recall(self, sentence: Sentence, links: Sequence[Link]) -> None:
        """Take in the next sentence, whose links are known."""
        noted: dict[int, Link] = {}
        for link in links:
            noted[link.mention.head] = link
            self._note(sentence, link, noted)
        self._pass(sentence)

    def _pass(self, sentence: Sentence) -> None:
        self._sentences += 1
        self._tokens += len(sentence.tokens)

    def _occurrence(self, sentence: Sentence, mention: Mention) -> Occurrence:
        return Occurrence(mention, sentence, self._sentences, self._tokens + mention.head)

    def _note(self, sentence: Sentence, link: Link, links: dict[int, Link]) -> None:
        mention, words = link.mention, _words(link.mention)
        for number in link.entities:
            entity = self._entities.setdefault(number, _Entity(mention, words))
            entity.count += 1
            if mention.is_pronoun and len(link.entities) == 1:
                entity.pronoun = mention.noun
            if not mention.is_pronoun:
                entity.words |= words
            if not mention.is_pronoun or mention.noun in SPEAKERS:
                for word in words if mention.form == "name" else [mention.noun]:
                    namesakes = self._by_word.setdefault(word, {})
                    namesakes.pop(number, None)
                    namesakes[number] = None
        self._recent.append((self._occurrence(sentence, mention), link.entities))
        first = links.get(sentence.parents[mention.head])
        if first and sentence.relation(mention.head) == "conj":
            self._note_group(sentence, first, links)

    def _note_group(self, sentence: Sentence, first: Link, links: dict[int, Link]) -> None:
        """A group stands where its first conjunct does, in place of any shorter one."""
        occurrence = self._occurrence(sentence, first.mention)
        group = _with_conjuncts(sentence, first, links)
        for earlier in [e for e in self._recent if e[0] == occurrence and e[1] != first.entities]:
            self._recent.remove(earlier)
        self._recent.append((occurrence, group))

    def _namesake(self, mention: Mention) -> tuple[int, ...]:
        """The latest entity with just these words or, failing that, with words that fit them."""
        words, fitting = _words(mention), []
        for word in sorted(words) if mention.form == "name" else [mention.noun]:
            for number in islice(reversed(self._by_word.get(word, {})), RECENT):
                entity = self._entities[number]
                first = entity.introduction
                may_be_kinds = {mention.form, first.form} <= {"kind", "name"}
                if mention.plural != first.plural and not may_be_kinds and not first.is_pronoun:
                    continue
                if words == entity.words:
                    return (number,)
                if words <= entity.words or entity.words <= words:
                    fitting.append(number)
        return tuple(fitting[:1])

    def _antecedent(
        self, sentence: Sentence, mention: Mention, links: dict[int, Link]
    ) -> tuple[int, ...]:
        if mention.noun in SPEAKERS:
            return tuple(self._by_word.get(mention.noun, ()))[:1]
        if mention.form == "reflexive":
            for head in sentence.ancestors(mention.head):
                for subject in sentence.dependents(head, "nsubj"):
                    if subject in links:
                        return _with_conjuncts(sentence, links[subject], links)
        pronoun, candidates = self._occurrence(sentence, mention), []
        for occurrence, entities in self._recent:
            entity = self._entities[entities[0]]
            own = entity.introduction, entity.pronoun, entity.count
            candidates.append(Candidate(occurrence, entities, *own))
        candidates.sort(key=lambda c: abs(c.occurrence.position - pronoun.position))
        assert self.pronouns is not None
        return self.pronouns.choose(pronoun, candidates)


def _words(mention: Mention) -> frozenset[str]:
    if mention.form == "name":  # any of which may later stand alone, and so lose its "s"
        return frozenset([mention.noun, *map(singular, mention.modifiers)])
    return mention.modifiers | {mention.noun}


def _with_conjuncts(sentence: Sentence, first: Link, links: dict[int, Link]) -> tuple[int, ...]:
    others = [links[i] for i in sentence.dependents(first.mention.head, "conj") if i in links]
    return tuple(dict.fromkeys(entity for link in (first, *others) for entity in link.entities))
