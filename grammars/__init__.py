"""The grammars that ship with the library: one folder each, with a ``grammar.toml``."""
