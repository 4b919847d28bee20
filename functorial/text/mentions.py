"""The phrases of a sentence that mention an entity."""

from functools import lru_cache
from typing import Literal, NamedTuple

from functorial.text.sentence import ROOT, Sentence

Form = Literal["name", "pronoun", "reflexive", "definite", "indefinite", "kind"]
"""A *kind* is a noun with no determiner, or a predicate: "Mice squeak", "Emily is a mouse"."""

_PARADIGMS = [
    "he him his himself",
    "she her hers herself",
    "it its itself",
    "they them their theirs themselves",
    "i me my mine myself",
    "we us our ours ourselves",
    "you your yours yourself yourselves",
]
PRONOUNS = {word: forms.split()[0] for forms in _PARADIGMS for word in forms.split()}
NAME_TAGS, PLURAL_TAGS = {"NNP", "NNPS", "PROPN"}, {"NNS", "NNPS"}
NOUN_TAGS = NAME_TAGS | {"NN", "NNS", "NOUN"}
PRONOUN_TAGS = {"PRP", "PRP$", "PRON"}
INDEFINITE = {"a", "an", "another", "some"}
ASKING = {"what", "which", "whose", "how"}
PARTS_OF_NOUNS = {"compound", "flat", "fixed", "goeswith", "amod", "nummod", "case", "expl"}
ADVERBIAL = ("unmarked", "tmod", "npmod", "desc")  # as "this morning", and the title in a name
IRREGULAR = {
    "children": "child",
    "feet": "foot",
    "geese": "goose",
    "knives": "knife",
    "lives": "life",
    "men": "man",
    "mice": "mouse",
    "oxen": "ox",
    "people": "person",
    "teeth": "tooth",
    "wives": "wife",
    "women": "woman",
}
_ENDINGS = {"ss": "ss", "us": "us", "is": "is", "lves": "lf", "eaves": "eaf", "ies": "y"}
_ENDINGS |= {f"{end}es": end for end in ("ss", "x", "ch", "sh")} | {"s": ""}


class Mention(NamedTuple):
    """A noun or pronoun, at the position ``head`` of its sentence."""

    head: int
    span: tuple[int, ...]
    """The tokens that name the entity: no determiner, and no clause."""
    form: Form
    noun: str
    """What two mentions must share to be of one entity, such as "mouse" or "she"."""
    modifiers: frozenset[str]
    """Its adjectives and owner, or the other words of a name."""
    plural: bool
    name: str
    """As its wire would be labelled."""
    role: str
    naming: tuple[int, ...]
    """The tokens that say which entity is meant, and nothing about what happens to it."""

    @property
    def is_pronoun(self) -> bool:
        return self.form in ("pronoun", "reflexive")


def singular(noun: str) -> str:
    """The singular of an English noun in lower case.

    >>> [singular(noun) for noun in ("wolves", "mice", "foxes", "ponies", "pies", "glass")]
    ['wolf', 'mouse', 'fox', 'pony', 'pie', 'glass']
    """
    if noun in IRREGULAR:
        return IRREGULAR[noun]
    for ending, replacement in _ENDINGS.items():
        if noun.endswith(ending) and len(noun.removesuffix(ending) + replacement) > 2:
            return noun.removesuffix(ending) + replacement
    return noun


@lru_cache(maxsize=1 << 12)
def mentions_in(sentence: Sentence, english: bool) -> tuple[Mention, ...]:
    """The nouns of a sentence, and in English its personal pronouns too."""
    heads = [i for i in range(len(sentence.tokens)) if _refers(sentence, i, english)]
    return tuple([mention_at(sentence, head, english) for head in heads])


def mention_at(sentence: Sentence, head: int, english: bool) -> Mention:
    """The mention that this token is the head of."""
    word, tag, role = sentence.tokens[head], sentence.tags[head], sentence.role(head)
    if tag in PRONOUN_TAGS:
        noun = PRONOUNS.get(word.lower(), word.lower()) if english else word.lower()
        form: Form = "reflexive" if word.lower().endswith(("self", "selves")) else "pronoun"
        return Mention(
            head, (head,), form, noun, frozenset(), noun == "they", word.lower(), role, (head,)
        )

    form = "name" if tag in NAME_TAGS else _form(sentence, head)
    parts = sentence.dependents(head, "compound", "flat")
    if form != "kind":  # "he is a good chef" says that he is a chef, and that he is good
        parts += sentence.dependents(head, "amod")
    complement = [i for child in sentence.children[head] for i in _complement(sentence, child)]
    noun = singular(word.lower()) if english else word.lower()
    plural = english and (tag in PLURAL_TAGS or (tag == "NOUN" and noun != word.lower()))
    span = tuple(sorted([head, *parts, *complement]))
    words = {i: sentence.tokens[i] if form == "name" else sentence.tokens[i].lower() for i in span}
    if form == "kind" and plural:
        words[head] = noun
    noun = " ".join([noun, *sentence.lowered(complement)])
    owners = [] if form == "name" or complement else _owners(sentence, head)
    modifiers, name = frozenset(sentence.lowered(parts) + owners), " ".join(words.values())
    naming = () if owners else span  # "the left of the door" relates something to the door
    return Mention(head, span, form, noun, modifiers, plural, name, role, naming)


def _refers(sentence: Sentence, token: int, english: bool) -> bool:
    tag = sentence.tags[token]
    if sentence.relation(token) in PARTS_OF_NOUNS or sentence.relations[token].endswith(ADVERBIAL):
        return False
    if tag in PRONOUN_TAGS:
        return english and sentence.tokens[token].lower() in PRONOUNS
    if tag not in NOUN_TAGS or _complement(sentence, token):
        return False
    before = sentence.dependents(token, "det", "amod")
    before += [i for modifier in before for i in sentence.children[modifier]]
    return ASKING.isdisjoint(sentence.lowered(before))


def _form(sentence: Sentence, noun: int) -> Form:
    determiners = sentence.lowered(sentence.dependents(noun, "det"))
    owned = any(sentence.relations[child] == "nmod:poss" for child in sentence.children[noun])
    if INDEFINITE.isdisjoint(determiners):
        return "definite" if determiners or owned else "kind"
    is_predicate = sentence.dependents(noun, "cop") and not sentence.dependents(noun, "case")
    return "kind" if is_predicate else "indefinite"


def _owners(sentence: Sentence, noun: int) -> list[str]:
    """What tells "the king of France" from "the king of Spain", and "Ada's dog" from "Bob's"."""
    return [
        " ".join(
            ["of", *sentence.lowered([owner, *sentence.dependents(owner, "amod", "compound")])]
        )
        for owner in sentence.dependents(noun, "nmod")
        if sentence.tags[owner] in NOUN_TAGS
        and sentence.lowered(sentence.dependents(owner, "case")) in (["of"], ["'s"], ["'"])
    ]


def _complement(sentence: Sentence, token: int) -> list[int]:
    """The tokens of a bare noun after "of", as in "box of chocolates", if this is one."""
    if sentence.relations[token] != "nmod" or sentence.parents[token] == ROOT:
        return []
    is_common = sentence.tags[token] in NOUN_TAGS and sentence.tokens[token].islower()
    children = sentence.children[token]
    return [*children, token] if is_common and sentence.lowered(children) == ["of"] else []
