"""From a Universal Dependencies tree, in any language, to a CCG derivation and its diagram.

Sentence ─nodes→ a projective tree ─roles, gaps→ each word's part ─derivation→ CCG ─document→ Parse
"""
