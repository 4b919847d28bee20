"""A text's annotated sentences, as one parse."""

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce

from functorial.english.annotation import Sentence
from functorial.english.categories import combine
from functorial.english.derivation import derive
from functorial.english.tokens import Offset
from functorial.syntax import Analysis, Derivation, Parse
from functorial.syntax.parse import Span


def to_parse(text: str, sentences: Sequence[Sentence]) -> Parse:
    """The diagram of a text, which ends in `s`, with everything else that was found."""
    diagram = Parse.merged([derive(sentence).to_parse() for sentence in sentences])
    return diagram.analysed(Document(text, tuple(sentences)))


class Document(Analysis):
    """An analysis whose layers are put together when first asked for, to keep a corpus small."""

    language = "en"

    def __init__(self, text: str, sentences: tuple[Sentence, ...]) -> None:
        self.text, self.sentences = text, sentences

    def _placed(self) -> Iterator[tuple[int, Sentence]]:
        """Each sentence, after the number of tokens before it."""
        before = 0
        for sentence in self.sentences:
            yield before, sentence
            before += len(sentence.words)

    @cached_property
    def tokens(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(word for sentence in self.sentences for word in sentence.words)

    @cached_property
    def offsets(self) -> tuple[Offset, ...]:  # type: ignore[override]
        offsets, stop = [], 0
        for token in self.tokens:
            start = self.text.index(token, stop)
            stop = start + len(token)
            offsets.append((start, stop))
        return tuple(offsets)

    @cached_property
    def tags(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(tag for sentence in self.sentences for tag in sentence.tags)

    @cached_property
    def heads(self) -> tuple[int, ...]:  # type: ignore[override]
        return tuple(head and before + head for before, s in self._placed() for head in s.heads)

    @cached_property
    def relations(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(relation for sentence in self.sentences for relation in sentence.relations)

    @cached_property
    def constituents(self) -> tuple[Span, ...]:  # type: ignore[override]
        return tuple(
            (label, before + start, before + stop)
            for before, sentence in self._placed()
            for label, start, stop in sentence.constituents
        )

    @property
    def derivation(self) -> Derivation | None:  # type: ignore[override]
        """CCG has no merge box, so here each later sentence modifies the text before it."""
        if not self.sentences:
            return None
        first = derive(self.sentences[0])
        category = first.category
        later = (derive(sentence, category.under(category)) for sentence in self.sentences[1:])
        return reduce(lambda text, more: combine(text, more, False, category), later, first)
