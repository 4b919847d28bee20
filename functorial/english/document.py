"""The English parser's sentences, as one parse."""

from collections.abc import Sequence

from functorial.syntax import Parse
from functorial.syntax.dependencies.document import Document
from functorial.syntax.dependencies.sentence import Sentence
from functorial.syntax.languages import ENGLISH


def to_parse(text: str, sentences: Sequence[Sentence]) -> Parse:
    """The diagram of a text, which ends in `s`, with everything else that was found."""
    return Document(text, tuple(sentences), ENGLISH).to_parse()
