"""A user's own coreference, as links."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate
from numbers import Integral

from functorial.errors import FunctorialError, brief
from functorial.syntax.grammar import check_rows
from functorial.text.coreference import Link
from functorial.text.mentions import mention_at
from functorial.text.sentence import Sentence

Clusters = Iterable[Iterable[int | tuple[int, int]]]
"""For each entity its mentions, each a token's position in the text or a (start, stop) of those."""


def links_of(sentences: Sequence[Sentence], clusters: Clusters, english: bool) -> list[list[Link]]:
    """Each sentence's links. A mention that is in several clusters means them all."""
    starts = list(accumulate([len(sentence.tokens) for sentence in sentences], initial=0))
    meant: list[dict[int, dict[int, None]]] = [{} for _ in sentences]
    for entity, cluster in enumerate(check_rows(clusters, "clusters")):
        mentions = check_rows(cluster, "mentions")
        if not mentions:
            raise FunctorialError(f"cluster {entity} has no mention")
        for mention in mentions:
            start, stop = _span(mention, starts[-1])
            number = bisect_right(starts, start) - 1
            if stop > starts[number + 1]:
                raise FunctorialError(f"the mention {brief(mention)} runs over a sentence's end")
            span = range(start - starts[number], stop - starts[number])
            meant[number].setdefault(_head(sentences[number], span), {})[entity] = None
    return [
        [Link(mention_at(sentence, head, english), tuple(own[head])) for head in sorted(own)]
        for sentence, own in zip(sentences, meant, strict=True)
    ]


def _span(mention: object, tokens: int) -> tuple[int, int]:
    match mention:
        case Integral() if 0 <= int(mention) < tokens:
            return int(mention), int(mention) + 1
        case [Integral() as start, Integral() as stop] if 0 <= int(start) < int(stop) <= tokens:
            return int(start), int(stop)
    raise FunctorialError(
        f"a mention is the position of one of the text's {tokens} tokens, counted from 0, or a "
        f"(start, stop) of them; got {brief(mention)}"
    )


def _head(sentence: Sentence, span: range) -> int:
    """The token of a span that is nearest the root."""
    return min(span, key=lambda token: sum(1 for _ in sentence.ancestors(token)))
