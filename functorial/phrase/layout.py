"""Which tokens of a diagram are summed into which phrase."""

from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from itertools import pairwise, repeat
from typing import Any

from functorial.errors import FunctorialError, brief
from functorial.phrase.phrasing import PHRASINGS
from functorial.syntax import HOLE, Box, Parse, Type
from functorial.syntax.constituents import spans_of
from functorial.syntax.wiring import Wiring

WIRE, PHRASE = "w", "phrase"
SHARED_UP_TO = 50  # words; a lexicon's or a reader's short texts have few structures
Phrasing = str | Callable[[Parse], Sequence[Sequence[str]]]
Groups = list[list[int]]


def is_phrased(parse: Parse) -> bool:
    """Whether a diagram is already made of words and phrase boxes, on wires of type ``w``."""
    return all(leg.name == WIRE for box in parse.boxes for leg in box.legs)


def groups_of(parse: Parse, phrasing: Phrasing, stop_words: Collection[str]) -> Groups:
    """The positions of the tokens in each phrase. A hole is a phrase of its own."""
    if is_phrased(parse):
        return _by_wiring(parse)
    tokens = parse.tokens
    if callable(phrasing):
        starts = _by_function(parse, phrasing)
    elif (spans := parse.analysis.constituents) is not None:
        starts = PHRASINGS[phrasing](spans, len(tokens))
    else:
        words = [i for i, position in enumerate(parse.alignment()) if position is not None]
        find = _by_structure if len(words) <= SHARED_UP_TO else _by_structure.__wrapped__
        starts = [words[start] for start in find(parse.worded(repeat("")), phrasing)[1:]]
    holes = [i + side for i, token in enumerate(tokens) if token == HOLE for side in (0, 1)]
    groups = [list(range(*cut)) for cut in pairwise(sorted({0, *starts, *holes, len(tokens)}))]
    if stop_words:
        kept = [token == HOLE or token.lower() not in stop_words for token in tokens]
        return list(filter(None, ([i for i in group if kept[i]] for group in groups)))
    return groups


@lru_cache(maxsize=1 << 10)
def _by_structure(blank: Parse, phrasing: str) -> list[int]:
    return PHRASINGS[phrasing](spans_of(blank), len(blank.words))


def _by_function(parse: Parse, phrasing: Callable[[Parse], Sequence[Sequence[str]]]) -> list[int]:
    starts, tokens = [], list[str]()
    for phrase in phrasing(parse):
        starts.append(len(tokens))
        tokens += phrase
    if tokens != list(parse.tokens):
        raise FunctorialError(
            f"a phrasing returns lists of tokens that add up to the text, but for {parse!r} they "
            f"add up to {brief(tokens)}"
        )
    return starts


def _by_wiring(parse: Parse) -> Groups:
    """What reaches each output wire. The inputs are numbered after the words."""
    partner = parse.partners
    inputs = {leg: [len(parse.words) + i] for i, leg in enumerate(parse.inputs)}
    reaching: dict[int, list[int]] = {}
    first = words = 0
    for box in parse.boxes:
        legs = range(first, first := first + len(box.legs))
        sources = [inputs.get(leg) or reaching.pop(partner.get(leg, -1), None) for leg in legs[:-1]]
        if len(box.cod.atoms) != 1 or None in sources or box.kind in ("bubble", "conjugate"):
            raise FunctorialError(f"{box} is neither a word nor a sum of earlier wires")
        reaching[legs[-1]] = [i for source in sources for i in source or ()]
        if box.kind == "word":
            reaching[legs[-1]], words = [words], words + 1
    return [reaching[leg] for leg in parse.outputs]


def diagram_of(tokens: Sequence[str], groups: Groups) -> Parse:
    """A row of words, with a phrase box under each group."""
    wiring = Wiring()
    rows = [[wiring.add(Box.word(tokens[i], WIRE))[0] for i in group] for group in groups]
    phrases = [Box(PHRASE, Type(WIRE), Type(f"{WIRE} " * len(row)), "box") for row in rows]
    outputs = [wiring.add(box, row)[0] for box, row in zip(phrases, rows, strict=True)]
    return wiring.finish(outputs, Type(f"{WIRE} " * len(rows)))


def stop_list(stop_words: bool | Collection[str]) -> frozenset[str]:
    """With True, scikit-learn's English stop words, "not" among them, and punctuation marks."""
    if isinstance(stop_words, str):
        raise FunctorialError(f"stop_words is True, False or a list, not {brief(stop_words)}")
    if not isinstance(stop_words, bool):
        return frozenset(word.lower() for word in stop_words)
    if not stop_words:
        return frozenset()
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return ENGLISH_STOP_WORDS | {*".,;:!?'\"()-`", "--", "...", "``", "''"}


@lru_cache(maxsize=1 << 17)
def stem_of(word: str) -> str:
    return _stemmer().stem(word)


@lru_cache(maxsize=1)
def _stemmer() -> Any:
    from nltk.stem import PorterStemmer

    return PorterStemmer()
