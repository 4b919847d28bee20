"""Rewrites, which shrink a diagram by turning function words into plain wiring.

>>> from functorial import Parse
>>> p = Parse(["the", "cat", "naps"], ["n n.l", "n", "n.r s"], [(1, 2), (0, 3)])
>>> rewrite(p)
<Parse 'cat naps': s>
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any
from unicodedata import category

from functorial.errors import check_choice
from functorial.syntax.adapters import as_grammar
from functorial.syntax.box import Box
from functorial.syntax.grammar import Grammar
from functorial.syntax.imports import as_parse
from functorial.syntax.parse import Diagram, Parse
from functorial.syntax.types import Type
from functorial.syntax.wiring import Wiring

Groups = Sequence[Sequence[int]]
"""Sets of a word's legs to join: two by a wire, any other number by a spider. A spider has the
type of the first leg listed. The word keeps the legs in no set, and goes if there are none."""

_AUXILIARIES = {
    *("am", "are", "be", "been", "being", "is", "was", "were", "did", "do", "does"),
    *("had", "has", "have", "may", "might", "will", "'d", "'ll", "'m", "'re", "'s", "'ve"),
}


def _determiner(word: str, cod: Type) -> Groups:
    return [(0, 1)] if word in ("a", "an", "the") and cod == "n n.l" else []


def _auxiliary(word: str, cod: Type) -> Groups:
    return [(0, 3), (1, 2)] if word in _AUXILIARIES and cod == "n.r s s.l n" else []


def _coordination(word: str, cod: Type) -> Groups:
    n = len(cod.atoms) // 3
    joined = Type.of(cod.atoms[n : 2 * n])
    if word != "and" or cod != joined.r @ joined @ joined.l:
        return []
    return [(n + i, n - 1 - i, 3 * n - 1 - i) for i in range(n)]


def _relative_pronoun(word: str, cod: Type) -> Groups:
    if word not in ("that", "which", "who", "whom"):
        return []
    return {"n.r n s.l n": [(1, 0, 3), (2,)], "n.r n n.l.l s.l": [(1, 0, 2), (3,)]}.get(cod, [])


def _adverb(word: str, cod: Type) -> Groups:
    if cod in ("s.r n.r.r n.r s", "s.r n.r.r n.r s n.l"):
        return [(1, 2)]
    return [(0, 3)] if cod == "n.r s s.l n" else []


def _punctuation(word: str, cod: Type) -> Groups:
    n = len(cod.atoms) // 2
    left, right = Type.of(cod.atoms[:n]), Type.of(cod.atoms[n:])
    modifies = cod in (right.r @ right, left @ left.l)
    return [(i, 2 * n - 1 - i) for i in range(n)] if modifies and _is_mark(word) else []


def _is_mark(word: str) -> bool:
    """Whether a token is punctuation. An emoticon, which mixes its marks, is not."""
    if len(set(word)) != 1:
        return set(word) == {"?", "!"}
    return word[0] == "`" or (category(word[0]).startswith("P") and word[0] not in "#%&*/@_§")


RULES: dict[str, Callable[[str, Type], Groups]] = {
    "punctuation": _punctuation,
    "determiner": _determiner,
    "auxiliary": _auxiliary,
    "coordination": _coordination,
    "relative_pronoun": _relative_pronoun,
    "adverb": _adverb,
}


def rewrite(parse: Diagram, rules: str | Iterable[str] = tuple(RULES)) -> Parse:
    """A parse or diagram with each word rewritten by the first of `RULES` that is chosen and fits.

    The result keeps the tokens and trees of the original, and its other readings are rewritten too.

    >>> p = Parse(["cats", "and", "dogs"], ["n", "n.r n n.l", "n"], [(0, 1), (3, 4)])
    >>> [box.kind for box in rewrite(p, "coordination").boxes]
    ['word', 'spider', 'word']
    """
    parse, names = as_parse(parse), _names(rules)
    chosen = [RULES[name] for name in names]
    wiring, ends = Wiring(), []
    for box in parse.boxes:
        word = box.name.lower().replace("’", "'")
        fitting = filter(None, (rule(word, box.cod) for rule in chosen if box.kind == "word"))
        ends += _add(wiring, box, next(fitting, []))
    wiring.join((ends[i] for i, _ in parse.cups), (ends[j] for _, j in parse.cups))
    inputs, outputs = ([ends[leg] for leg in legs] for legs in (parse.inputs, parse.outputs))
    analysis = parse.analysis
    if analysis.tokens is None:
        analysis = replace(analysis, tokens=parse.words)
    result = wiring.finish(outputs, parse.cod, inputs, parse.dom).analysed(analysis)
    if analysis.others:
        return result.weighted(
            analysis.weight, [rewrite(other, names) for other in analysis.others]
        )
    return result


def _names(rules: str | Iterable[str]) -> list[str]:
    names = [rules] if isinstance(rules, str) or not isinstance(rules, Iterable) else list(rules)
    for name in names:
        check_choice("a rewrite rule", name, RULES)
    return [name for name in RULES if name in names]


def _add(wiring: Wiring, box: Box, groups: Groups) -> list[int]:
    """Add what stands for a box, and return the end that stands for each of its legs."""
    if not groups:
        return wiring.add(box)
    atoms = box.legs
    ends: dict[int, int] = {}
    if kept := [leg for leg in range(len(atoms)) if not any(leg in group for group in groups)]:
        smaller = Box.word(box.name, Type.of(atoms[leg] for leg in kept))
        ends.update(zip(kept, wiring.add(smaller), strict=True))
    for group in groups:
        if len(group) == 2:
            ends.update(zip(group, wiring.cap(*(atoms[leg] for leg in group)), strict=True))
            continue
        # A leg of an adjoint type is an input of the spider, bent round.
        atom = atoms[group[0]]
        inputs = [leg for leg in group if (atoms[leg].z - atom.z) % 2]
        outputs = [leg for leg in group if leg not in inputs]
        spider = Box.spider([atom] * len(inputs), [atom] * len(outputs))
        ends.update(zip(inputs + outputs, wiring.add(spider), strict=True))
    return [ends[leg] for leg in range(len(atoms))]


class Rewritten(Grammar):
    """Another grammar, whose parses are rewritten.

    >>> Rewritten({"the": "n n.l", "cat": "n", "naps": "n.r s"}).parse("the cat naps").words
    ('cat', 'naps')
    """

    def __init__(
        self, grammar: object = "english", rules: str | Iterable[str] = tuple(RULES)
    ) -> None:
        self.grammar, self.rules = as_grammar(grammar), _names(rules)
        self.language = self.grammar.language

    def tokenise(self, text: str) -> list[str]:
        return self.grammar.tokenise(text)

    def spelling(self, word: str) -> str:
        return self.grammar.spelling(word)

    def parse_tokens(self, tokens: Sequence[str]) -> Parse:
        return rewrite(self.grammar.parse_tokens(tokens), self.rules)

    def parse(self, text: str) -> Parse:
        return rewrite(self.grammar.parse(text), self.rules)

    def parse_all(self, texts: Iterable[str]) -> Sequence[Parse]:
        return [rewrite(parse, self.rules) for parse in self.grammar.parse_all(texts)]

    @property
    def is_describable(self) -> bool:
        return self.grammar.is_describable

    def describe(self) -> dict[str, Any]:
        return {"kind": "rewritten", "grammar": self.grammar.describe(), "rules": self.rules}

    @classmethod
    def from_description(cls, data: Mapping[str, Any]) -> Grammar:
        return cls(Grammar.from_description(data["grammar"]), data["rules"])

    def __repr__(self) -> str:
        return f"Rewritten({self.grammar!r}, {self.rules})"
