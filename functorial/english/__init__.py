"""English: a trained parser, and rules from its dependencies to CCG.

text ─tokens→ words ─parser→ Sentence ─roles, derivation→ CCG ─document→ Parse
"""

from functorial.english.grammar import English

__all__ = ["English"]
