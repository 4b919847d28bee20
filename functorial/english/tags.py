"""Parts of speech: the Penn tags that the parser gives, and the names that a user may give."""

from collections.abc import Collection
from typing import Literal

from functorial.errors import FunctorialError, brief

Target = Literal["n", "s"]
"""What a whole text may be asked to be: a noun phrase or a sentence."""

NOUNS = frozenset({"NN", "NNS", "NNP", "NNPS"})
FINITE = frozenset({"VBZ", "VBD", "VBP", "MD"})
VERBS = FINITE | {"VB", "VBG", "VBN"}

UNIVERSAL = {
    "ADJ": "JJ JJR JJS",
    "ADP": "IN RP",
    "ADV": "RB RBR RBS WRB",
    "AUX": "MD VB VBD VBG VBN VBP VBZ",
    "CCONJ": "CC",
    "DET": "DT PDT WDT",
    "INTJ": "UH",
    "NOUN": "NN NNS",
    "NUM": "CD LS",
    "PART": "POS RB TO",
    "PRON": "DT EX NN PRP PRP$ WDT WP WP$",
    "PROPN": "ADD NNP NNPS",
    "PUNCT": "'' , -LRB- -LSB- -RRB- -RSB- . : HYPH NFP ``",
    "SCONJ": "IN",
    "SYM": "$ NFP SYM",
    "VERB": "VB VBD VBG VBN VBP VBZ",
    "X": "ADD AFX FW GW",
}
"""The Penn tags that a word with each UPOS tag may have."""

STAND_INS = {
    "CC": "and",
    "CD": "two",
    "DT": "the",
    "EX": "there",
    "IN": "with",
    "JJ": "big",
    "JJR": "bigger",
    "JJS": "biggest",
    "MD": "would",
    "NN": "dog",
    "NNP": "john",
    "NNPS": "americans",
    "NNS": "dogs",
    "PDT": "all",
    "PRP": "it",
    "PRP$": "their",
    "RB": "quickly",
    "RBR": "more",
    "RBS": "most",
    "RP": "up",
    "TO": "to",
    "UH": "oh",
    "VB": "eat",
    "VBD": "ate",
    "VBG": "eating",
    "VBN": "eaten",
    "VBP": "eat",
    "VBZ": "eats",
    "WDT": "which",
    "WP": "who",
    "WP$": "whose",
    "WRB": "when",
}
"""For each tag, a word that seldom has another."""

OTHER_STAND_INS = {
    "IN": "of",
    "RB": "not",
    "VB": "be",
    "VBD": "was",
    "VBG": "being",
    "VBN": "been",
    "VBP": "are",
    "VBZ": "is",
}
"""Words that have the same tag as the first stand-in, and another place in a tree."""


def penn_tags(name: object, known: Collection[str]) -> frozenset[str] | None:
    """Those of a parser's tags that a user's tag allows. None and "_" allow any.

    >>> sorted(penn_tags("NOUN", VERBS | NOUNS))
    ['NN', 'NNS']
    """
    if isinstance(name, str):
        if name == "_":
            return None
        if allowed := frozenset(UNIVERSAL.get(name, name).split()).intersection(known):
            return allowed
    elif name is None:
        return None
    raise FunctorialError(
        f"the parser has no tag {brief(name)}; give a UPOS tag such as NOUN, a Penn tag such as "
        "NNS, or None"
    )
