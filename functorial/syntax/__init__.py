"""Grammars, and the diagrams that they give to texts."""

from functorial.syntax.box import HOLE, Box
from functorial.syntax.category import Category
from functorial.syntax.ccg import Derivation
from functorial.syntax.dependencies.conllu import read_conllu, stream_conllu
from functorial.syntax.grammar import Grammar
from functorial.syntax.imports import as_parse, read_auto, stream_auto
from functorial.syntax.lexicon import Lexicon
from functorial.syntax.parse import Analysis, Parse
from functorial.syntax.readers import BagOfWords, WordSequence
from functorial.syntax.treebanks import Entry, Treebank
from functorial.syntax.types import Type

__all__ = [
    "HOLE",
    "Analysis",
    "BagOfWords",
    "Box",
    "Category",
    "Derivation",
    "Entry",
    "Grammar",
    "Lexicon",
    "Parse",
    "Treebank",
    "Type",
    "WordSequence",
    "as_parse",
    "read_auto",
    "read_conllu",
    "stream_auto",
    "stream_conllu",
]
