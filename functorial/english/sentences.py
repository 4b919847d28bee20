"""Cutting text into sentences of tokens.

>>> text = "See Fig. 2. It's only $3.50!"
>>> [[text[i:j] for i, j in sentence] for sentence in sentences(text)]
[['See', 'Fig.', '2', '.'], ['It', "'s", 'only', '$', '3.50', '!']]
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from functorial.english.stops import PAUSES, Paragraph, load_stops
from functorial.english.tokens import Offset, is_break, tokenise

MAX_SENTENCE = 100
"""A sentence of more tokens is cut, since decoding takes cubic time."""

_LONG_PAUSES = {";", ":", ".", "!", "?"}


class Tokenised(NamedTuple):
    """A text, the tokens of each of its sentences, and the user's tags, which run through all."""

    text: str
    sentences: Sequence[Sequence[str]]
    tags: Sequence[str | None] = ()


def sentences(text: str) -> Iterator[list[Offset]]:
    """The tokens of each sentence."""
    model = load_stops()
    for paragraph in paragraphs(text):
        ends = [
            stop.after
            for stop in paragraph.stops(model.abbreviations)
            if model.ends(paragraph, stop)
        ]
        for start, stop in pairwise([0, *ends, len(paragraph.words)]):
            offsets = _with_abbreviations(paragraph, start, stop)
            for first, last in cuts([text[i:j] for i, j in offsets]):
                yield offsets[first:last]


def tokens_of(text: str) -> list[str]:
    """The tokens of all a text's sentences."""
    return [text[start:stop] for offsets in sentences(text) for start, stop in offsets]


def paragraphs(text: str) -> Iterator[Paragraph]:
    """The runs of tokens that end at a blank line, or with HTML's line breaks."""
    offsets: list[Offset] = []
    has_words = broken = False
    for start, stop in tokenise(text):
        html = text[start] == "<" and is_break(text[start:stop])
        if has_words and not html and (broken or text.count("\n", offsets[-1][1], start) > 1):
            yield Paragraph(text, offsets)
            offsets = []
        offsets.append((start, stop))
        has_words, broken = has_words or not html, html
    if offsets:
        yield Paragraph(text, offsets)


def _with_abbreviations(paragraph: Paragraph, start: int, stop: int) -> list[Offset]:
    """The tokens of a sentence, where a full stop inside it is joined to the word it shortens."""
    words, offsets = paragraph.words, [paragraph.offsets[start]]
    for i in range(start + 1, stop):
        if words[i] == "." and i + 1 < stop and _shortens(paragraph, i):
            offsets[-1] = offsets[-1][0], paragraph.offsets[i][1]
        else:
            offsets.append(paragraph.offsets[i])
    return offsets


def _shortens(paragraph: Paragraph, i: int) -> bool:
    before, _, after = paragraph.words[i - 1 : i + 2]
    if paragraph.spaced(i) or not before.isalpha():
        return False
    goes_on = paragraph.spaced(i + 1) and after[0].isalnum()
    return goes_on or before in load_stops().abbreviations


def cuts(words: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Ranges of at most `MAX_SENTENCE` words, which end at a pause where there is one."""
    start = 0
    while len(words) - start > MAX_SENTENCE:
        stops = range(start + MAX_SENTENCE, start + MAX_SENTENCE // 2, -1)
        pauses = (i for marks in (_LONG_PAUSES, PAUSES) for i in stops if words[i - 1] in marks)
        stop = next(pauses, stops[0])
        yield start, stop
        start = stop
    if words:
        yield start, len(words)
