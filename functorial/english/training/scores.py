"""Scoring a parser against a treebank, in percent."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import accumulate

from functorial.syntax import Grammar, Parse
from functorial.syntax.dependencies.sentence import Sentence

Annotated = Sentence | Parse

UNSCORED = {",", ":", "``", "''", "."}
"""The tags whose words EVALB, with Collins's settings, leaves out of brackets."""


def f1(pairs: Iterable[tuple[Iterable[Hashable], Iterable[Hashable]]]) -> float:
    """The F1 of all the items found, given the right and the found items of each sentence.

    >>> f1([("abc", "a")])
    50.0
    """
    shared = total = 0
    for right, found in (map(Counter, pair) for pair in pairs):
        shared += (right & found).total()
        total += right.total() + found.total()
    return 200 * shared / total


def score(
    grammar: Grammar, gold: Sequence[Sentence], texts: Sequence[str] | None = None
) -> dict[str, float]:
    """The scores for each layer that the treebank has: from its tokens, or else from `texts`.

    UAS and LAS are those of the CoNLL 2018 task: they count punctuation, ignore the subtypes of
    relations, and take a wrongly cut token as an error. Brackets need the treebank's tokens.
    """
    parses = grammar.parse_all(texts) if texts else [grammar.parse_tokens(s.words) for s in gold]
    pairs = list(zip(gold, parses, strict=True))

    def compare(items: Callable[[Annotated], Iterable[Hashable]]) -> float:
        return f1((items(right), items(found)) for right, found in pairs)

    scores = {"tokens": compare(_places)} if texts else {}
    scores["tags"] = compare(lambda s: zip(_places(s), s.tags, strict=True))
    if gold[0].heads:
        scores |= {"UAS": compare(lambda s: (arc[:2] for arc in _arcs(s))), "LAS": compare(_arcs)}
    if gold[0].constituents and not texts:
        scores["brackets"] = f1((_brackets(s, s.tags), _brackets(p, s.tags)) for s, p in pairs)
    return scores


def _places(sentence: Annotated) -> list[tuple]:
    """Where each word lies among the characters, which lets two tokenisations be compared."""
    stops = list(accumulate(map(len, sentence.words)))
    return list(zip([0, *stops], stops, strict=False))


def _arcs(sentence: Annotated) -> list[tuple]:
    places = [(), *_places(sentence)]
    arcs = enumerate(zip(sentence.heads, sentence.relations, strict=True), 1)
    return [(places[i], places[head], name.partition(":")[0]) for i, (head, name) in arcs]


def _brackets(sentence: Annotated, gold_tags: Sequence[str]) -> Iterator[tuple[str, int, int]]:
    before = [0, *accumulate(tag not in UNSCORED for tag in gold_tags)]
    for label, start, stop in sentence.constituents:
        if before[start] < before[stop]:
            yield "ADVP" if label == "PRT" else label, before[start], before[stop]
