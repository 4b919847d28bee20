"""What a treebank or a parser says about one sentence, and the checks that it is a tree."""

from collections.abc import Sequence
from typing import NamedTuple

from functorial.errors import FunctorialError, brief
from functorial.syntax.dependencies.traits import PENN_TAGS, UNIVERSAL_TAGS
from functorial.syntax.spans import Span

MAX_WORDS = 2000
RELATIONS = frozenset(
    """acl advcl advmod amod appos aux case cc ccomp clf compound conj cop csubj dep det discourse
    dislocated expl fixed flat goeswith iobj list mark nmod nsubj nummod obj obl orphan parataxis
    punct reparandum root vocative xcomp""".split()  # noqa: SIM905
)
_TAGS = UNIVERSAL_TAGS | PENN_TAGS | {"_"}


class Sentence(NamedTuple):
    """Words with their tags, dependencies and constituents.

    Tags are UPOS or the Penn Treebank's. Heads are numbered as in CoNLL-U, from 1 with 0 for the
    root, and constituents are in preorder. A layer that a treebank lacks is empty.

    >>> Sentence(("cats", "purr"), ("NNS", "VBP"), (2, 0), ("nsubj", "root")).constituents
    ()
    """

    words: tuple[str, ...]
    tags: tuple[str, ...] = ()
    heads: tuple[int, ...] = ()
    relations: tuple[str, ...] = ()
    constituents: tuple[Span, ...] = ()
    features: tuple[str, ...] = ()
    """As in CoNLL-U, such as "Number=Sing|PronType=Rel"."""


class WordError(FunctorialError):
    """A mistake at one word of a sentence, counted from 1 as heads are."""

    def __init__(self, number: int, word: str, problem: str) -> None:
        super().__init__(number, word, problem)
        self.number, self.word, self.problem = number, word, problem

    def __str__(self) -> str:
        return f"word {self.number}, {brief(self.word)}, {self.problem}"


def check(sentence: Sentence) -> None:
    """Refuse what is not a Universal Dependencies tree.

    >>> check(Sentence(("a", "b", "c"), (), (0, 3, 2), ("root", "dep", "dep")))
    Traceback (most recent call last):
    functorial.syntax.dependencies.sentence.WordError: word 2, 'b', is in a cycle of heads
    """
    words, heads = sentence.words, sentence.heads

    def error(index: int, problem: str) -> WordError:
        return WordError(index + 1, words[index], problem)

    check_length(words)
    if not all(words):
        raise error(words.index(""), "is empty")
    for head in min(heads), max(heads):
        if not 0 <= head <= len(words):
            problem = f"has the head {head}; heads run from 1 to {len(words)}, and a root has 0"
            raise error(heads.index(head), problem)
    if heads.count(0) > 1:
        raise error(heads.index(0, heads.index(0) + 1), "is a second root")
    if (index := _in_cycle(heads)) is not None:
        raise error(index, "is in a cycle of heads")
    for name in dict.fromkeys(sentence.relations):
        if name not in RELATIONS and name.partition(":")[0].lower() not in RELATIONS:
            problem = f"has the relation {brief(name)}, which Universal Dependencies 2 lacks"
            raise error(sentence.relations.index(name), problem)
    if not _TAGS.issuperset(sentence.tags):
        index = next(i for i, tag in enumerate(sentence.tags) if tag not in _TAGS)
        raise error(index, f"has the tag {brief(sentence.tags[index])}; give UPOS, such as NOUN")


def check_length(words: Sequence[str]) -> None:
    if len(words) > MAX_WORDS:
        problem = f"is past the limit of {MAX_WORDS:,} words in a sentence"
        raise WordError(MAX_WORDS + 1, words[MAX_WORDS], problem)


def _in_cycle(heads: Sequence[int]) -> int | None:
    """The position of a word that is its own ancestor, if there is one."""
    reached_from = [-1] + [0] * len(heads)  # by number; the root's head counts as reached
    for first in range(1, len(heads) + 1):
        word = first
        while not reached_from[word]:
            reached_from[word] = first
            word = heads[word - 1]
        if reached_from[word] == first:
            return word - 1
    return None
