"""Cutting a text into phrases, from the top of its constituency tree or from the bottom.

Spans are (label, start, stop) with parents first. A phrasing returns where each phrase starts.

>>> tree = [("S", 0, 5), ("NP", 0, 1), ("VP", 1, 5), ("NP", 3, 5)]  # it is not the end
>>> b2t(tree, 5), t2b(tree, 5)
([0, 1, 3], [0, 1])
"""

from collections.abc import Sequence

from functorial.syntax.spans import Span


def t2b(spans: Sequence[Span], length: int) -> list[int]:
    """Below the root, a subtree with no other node of its own tag is a phrase."""
    roots, covered, phrases = _roots(spans), 0, []
    repeats = _contains(spans, [label for label, _, _ in spans])
    for i, (_, start, stop) in enumerate(spans):
        if i not in roots and start >= covered and not repeats[i]:
            phrases.append((start, covered := stop))
    cuts = set(range(length)).difference(*(range(start + 1, stop) for start, stop in phrases))
    return _merge_single_words(cuts, spans, length)


def b2t(spans: Sequence[Span], length: int) -> list[int]:
    """Each minimal NP or PP is a phrase, and so is each run of other words."""
    kinds = [label in ("NP", "PP") for label, _, _ in spans]
    nested = _contains(spans, kinds)
    cuts = {end for i, span in enumerate(spans) if kinds[i] and not nested[i] for end in span[1:]}
    return _merge_single_words(cuts, spans, length)


def _contains(spans: Sequence[Span], kinds: Sequence[object]) -> list[bool]:
    """Whether each node has a descendant of its own kind."""
    result = []
    following: dict[object, int] = {}  # where the next node of each kind starts
    for (_, start, stop), kind in zip(reversed(spans), reversed(kinds), strict=True):
        result.append(following.get(kind, stop) < stop)
        following[kind] = start
    return result[::-1]


def _roots(spans: Sequence[Span]) -> set[int]:
    """The nodes of whole sentences."""
    roots, covered = set(), 0
    for i, (_, start, stop) in enumerate(spans):
        if start >= covered:
            roots.add(i)
            covered = stop
    return roots


def _merge_single_words(cuts: set[int], spans: Sequence[Span], length: int) -> list[int]:
    """Join neighbouring phrases of one word, within each sentence."""
    borders = {0, length}.union(*(spans[i][1:] for i in _roots(spans)))
    cuts = cuts | borders
    return sorted(c for c in cuts - {length} if c in borders or not {c - 1, c + 1} <= cuts)


PHRASINGS = {"b2t": b2t, "t2b": t2b, "none": lambda spans, length: list(range(length))}
