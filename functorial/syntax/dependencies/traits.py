"""The little that the rules need to know about a word.

It comes from the word's tag and features, in any language. For English, a few closed classes and
a table of verbs add what a tree leaves unsaid, such as whether "read" is short of an object.
"""

import json
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


UNIVERSAL_TAGS = _words(
    "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X"
)
PENN_TAGS = _words(
    """$ '' , -LRB- -LSB- -RRB- -RSB- . : # `` ADD AFX CC CD DT EX FW GW HYPH IN JJ JJR JJS LS MD
    NFP NN NNP NNPS NNS PDT POS PRP PRP$ RB RBR RBS RP SYM TO UH VB VBD VBG VBN VBP VBZ WDT WP WP$
    WRB"""
)
_WH_WORDS = _words("how what whatever when where which whichever who whoever whom whose why")
_NOT_RELATIVE = _words(
    """anybody anyone everybody everyone he i it nobody one she somebody someone there they this
    u we you"""
)
_NEGATIONS = _words("not n't n’t n‘t nt never")
_OPENING_MARKS = _words("( [ { “ « „ 「 『 （ 《 【 ``")
_TOUGH = _words(
    """awkward comfortable convenient dangerous difficult easier easiest easy enjoyable expensive
    fun good great hard harder hardest impossible interesting nice painful pleasant simple simpler
    tough tougher tricky unpleasant"""
)
_CIRCUMSTANCES = _words(
    """afternoon amount day days direction evening hour instant manner minute moment month months
    morning night period place places point reason reasons second summer time times way ways week
    weekend weeks winter year years"""
)


class Traits(NamedTuple):
    verbal: bool = False
    finite: bool = False
    bare: bool = False
    """A verb's plain form, as after "to"."""
    quality: bool = False
    """An adjective or an adverb."""
    pronoun: bool = False
    """A word that is a relative pronoun if it opens a relative clause."""
    preposition: bool = False
    to: bool = False
    """The particle that marks an infinitive."""
    wh: bool = False
    """A relative pronoun or a question word."""
    negation: bool = False
    opening: bool = False
    """An opening bracket or quotation mark."""

    english: bool = False
    """Whether the rest were looked up."""
    transitive: bool = False
    """A verb that mostly has an object. Most verbs are neither this nor `intransitive`."""
    intransitive: bool = False
    controls: bool = False
    """A verb that has an object even beside a clause, as in "ask her to leave"."""
    tough: bool = False
    """An adjective that describes the object of its infinitive, as in "easy to please"."""
    circumstance: bool = False
    """A noun whose relative clause need lack nothing, as in "the day I left"."""


@lru_cache(maxsize=1 << 12)
def of_tag(tag: str, features: str = "") -> Traits:
    """The traits that a UPOS or Penn tag shows, with CoNLL-U's features if there are any.

    >>> of_tag("PRON", "PronType=Dem,Rel").wh, of_tag("VBZ").finite
    (True, True)
    """
    values = dict(feature.partition("=")[::2] for feature in features.split("|"))
    kinds, form = values.get("PronType", ""), values.get("VerbForm")
    return Traits(
        verbal=tag.startswith(("VB", "MD", "VERB", "AUX")),
        finite=tag in ("VBZ", "VBD", "VBP", "MD") or form == "Fin",
        bare=tag == "VB" or form == "Inf",
        quality=tag.startswith(("JJ", "RB", "ADJ", "ADV")),
        pronoun=tag == "PRON" and not kinds,
        preposition=tag in ("IN", "TO", "RP", "ADP"),
        to=tag in ("TO", "PART"),
        wh=tag in ("WDT", "WP", "WP$", "WRB") or "Rel" in kinds or "Int" in kinds,
        negation=values.get("Polarity") == "Neg",
        opening=tag in ("``", "-LRB-"),
    )


@lru_cache(maxsize=1 << 16)
def of_word(word: str, tag: str, features: str, english: bool) -> Traits:
    """The traits of a tag, with those that the word adds.

    >>> of_word("Bought", "VBD", "", english=True).transitive
    True
    """
    traits = of_tag(tag, features)
    if tag == "PUNCT":
        return traits._replace(opening=word in _OPENING_MARKS)
    if not english:
        return traits
    word, verbs = word.lower(), _english_verbs()
    return traits._replace(
        english=True,
        pronoun=word == "that" or (traits.pronoun and word not in _NOT_RELATIVE),
        wh=traits.wh or (tag in UNIVERSAL_TAGS and word in _WH_WORDS),
        negation=word in _NEGATIONS,
        transitive=traits.verbal and word in verbs["transitive"],
        intransitive=traits.verbal and word in verbs["intransitive"],
        controls=traits.verbal and word in verbs["controls"],
        tough=word in _TOUGH,
        circumstance=word in _CIRCUMSTANCES,
    )


@cache
def _english_verbs() -> dict[str, frozenset[str]]:
    table = files("functorial.grammars") / "english" / "verbs.json"
    return {name: _words(verbs) for name, verbs in json.loads(table.read_bytes()).items()}


_TAG_OF_RELATION = {
    **dict.fromkeys(("acl", "advcl", "ccomp", "csubj", "xcomp"), "VERB"),
    **{"aux": "AUX", "cop": "AUX", "amod": "ADJ", "advmod": "ADV", "case": "ADP", "det": "DET"},
    **{"mark": "SCONJ", "cc": "CCONJ", "punct": "PUNCT"},
}
_OF_VERBS = {"nsubj", "csubj", "expl", "obj", "iobj", "ccomp", "xcomp", "aux"}


def guess_tags(heads: Sequence[int], relations: Sequence[str]) -> list[str]:
    """The UPOS tags that an untagged tree suggests.

    >>> guess_tags([2, 3, 0], ["amod", "nsubj", "root"])
    ['ADJ', 'NOUN', 'VERB']
    """
    relations = [relation.partition(":")[0] for relation in relations]
    below: list[set[str]] = [set() for _ in range(len(heads) + 1)]
    for head, relation in zip(heads, relations, strict=True):
        below[head].add(relation)
    tags = []
    for relation, own in zip(relations, below[1:], strict=True):
        if "cop" in own:
            tags.append("NOUN" if own & {"det", "case", "amod", "nummod"} else "ADJ")
        elif own & _OF_VERBS:
            tags.append("VERB")
        else:
            tags.append(_TAG_OF_RELATION.get(relation, "NOUN"))
    for i, relation in enumerate(relations):
        if relation == "conj" and heads[i] and tags[i] == "NOUN" and "det" not in below[i + 1]:
            tags[i] = tags[heads[i] - 1]
    return tags
