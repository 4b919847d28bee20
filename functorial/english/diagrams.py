"""From the parser's sentences to the parse of a text."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from functorial.english.repairs import repaired
from functorial.english.tags import Target
from functorial.english.tokens import mended
from functorial.syntax import Category, Parse
from functorial.syntax.dependencies.derivation import derive
from functorial.syntax.dependencies.document import Deferred, Document
from functorial.syntax.dependencies.sentence import Sentence
from functorial.syntax.languages import ENGLISH


def diagram(text: str, sentences: Sequence[Sentence], target: Target | None) -> Parse:
    """The parse of one reading. It ends in `s`, unless the target is a noun phrase."""
    sentences = tuple(map(repaired, sentences))
    document = Document(text, sentences, ENGLISH)
    if target == "n":
        parse = derive(sentences[0], ENGLISH, Category("NP")).to_parse().analysed(document)
    else:
        parse = Deferred(document)
    if any(" " in "".join(sentence.words) for sentence in sentences):
        return parse.worded(map(mended, parse.words), parse.analysis)
    return parse


def merged(readings: Iterable[tuple[Parse, float]]) -> list[tuple[Parse, float]]:
    """The readings with distinct trees and diagrams, likeliest first, with their probabilities."""
    firsts: dict[object, Parse] = {}
    weights: dict[object, float] = defaultdict(float)
    for parse, weight in readings:
        key = parse, parse.heads, parse.relations
        firsts.setdefault(key, parse)
        weights[key] += weight
    total = sum(weights.values())
    return [
        (firsts[key], weights[key] / total) for key in sorted(weights, key=lambda k: -weights[k])
    ]


def weighted(readings: Sequence[tuple[Parse, float]]) -> Parse:
    """The first reading, which carries the others."""
    (first, weight), *others = readings
    if not others:
        return first
    return first.weighted(weight, tuple(parse.weighted(own) for parse, own in others))
