"""A control for English: the same tokens in the same order, and no grammar."""

from collections.abc import Sequence
from typing import Any

from functorial.english.sentences import tokens_of
from functorial.syntax import Analysis, Grammar, Parse
from functorial.syntax.grammar import check_text
from functorial.syntax.process import tree


class BalancedTree(Grammar):
    """Joins neighbouring tokens in pairs, then the pairs in pairs, all by one box.

    What a model gains on English over this tree is due to grammar, and not to word order.

    >>> [box.name for box in Grammar.load("balanced-tree").parse("It isn't dull").boxes]
    ['It', 'is', "n't", 'dull', 'right next', 'right next', 'right next']
    """

    language = "en"

    def tokenise(self, text: str) -> list[str]:
        return tokens_of(check_text(text))

    def parse_tokens(self, tokens: Sequence[str]) -> Parse:
        # A token's head is at its own position with the lowest set bit cleared.
        heads = tuple([i and (i & (i - 1)) + 1 for i in range(len(tokens))])
        relations = tuple(["next" if head else "root" for head in heads])
        analysis = Analysis(tuple(tokens), heads=heads, relations=relations, language=self.language)
        return tree(tokens, analysis)

    def describe(self) -> dict[str, Any]:
        return {"kind": "balanced-tree"}

    def __repr__(self) -> str:
        return "BalancedTree()"
