"""A text's annotated sentences, as one parse."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, reduce
from operator import index

from functorial.errors import FunctorialError, brief
from functorial.syntax.box import Box
from functorial.syntax.ccg import Derivation
from functorial.syntax.dependencies.categories import combine
from functorial.syntax.dependencies.derivation import derive
from functorial.syntax.dependencies.phrases import constituents
from functorial.syntax.dependencies.sentence import Sentence, check
from functorial.syntax.languages import language_code
from functorial.syntax.parse import Analysis, Parse
from functorial.syntax.spans import Span
from functorial.syntax.types import SENTENCE, UNIT

Offset = tuple[int, int]

_ANY_SENTENCE = Box.spider((), SENTENCE.atoms)


def from_dependencies(
    words: Iterable[str],
    heads: Iterable[int],
    relations: Iterable[str],
    tags: Iterable[str] | None,
    language: str,
) -> Parse:
    """The parse of one tree, given as `Parse.from_dependencies` takes it."""
    try:
        numbers = tuple(map(index, heads))
    except TypeError:
        raise FunctorialError(f"the heads are {brief(heads)}; give whole numbers") from None
    sentence = Sentence(
        _strings("words", words, len(numbers)),
        () if tags is None else _strings("tags", tags, len(numbers)),
        numbers,
        _strings("relations", relations, len(numbers)),
    )
    if not numbers:
        raise FunctorialError("a dependency tree has at least one word")
    check(sentence)
    return Document(" ".join(sentence.words), (sentence,), language_code(language)).to_parse()


def _strings(name: str, values: Iterable[str], length: int) -> tuple[str, ...]:
    try:
        strings = tuple(map(str.__str__, values))
    except TypeError:
        strings = None
    if strings is None or isinstance(values, str):
        raise FunctorialError(f"the {name} are {brief(values)}; give a list of strings")
    if len(strings) != length:
        raise FunctorialError(f"there are {length} heads but {len(strings)} {name}")
    return strings


class Document(Analysis):
    """An analysis whose layers are put together when first asked for, to keep a corpus small."""

    __setattr__ = object.__setattr__  # its grammar fills it in, unlike a plain Analysis
    language: str

    def __init__(
        self,
        text: str,
        sentences: tuple[Sentence, ...],
        language: str,
        offsets: Sequence[Offset] | None = None,
    ) -> None:
        """`offsets` are needed only where the words are not all in the text as they stand."""
        self.text, self.sentences, self.language = text, sentences, language
        if offsets is not None:
            self.offsets = tuple(offsets)

    def to_parse(self) -> Parse:
        """The diagram of the text, which ends in `s`, with this analysis."""
        diagrams = [derive(sentence, self.language).to_parse() for sentence in self.sentences]
        whole = diagrams[0].coerced() if len(diagrams) == 1 else Parse.merged(diagrams)
        return whole.analysed(self)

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
    def tags(self) -> tuple[str, ...] | None:  # type: ignore[override]
        if not all(sentence.tags for sentence in self.sentences):
            return None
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
            for label, start, stop in sentence.constituents or constituents(sentence, self.language)
        )

    @property
    def derivation(self) -> Derivation | None:  # type: ignore[override]
        """CCG has no merge box, so here each later sentence modifies the text before it."""
        if not self.sentences:
            return None
        first = derive(self.sentences[0], self.language)
        category = first.category
        later = (derive(s, self.language, category.under(category)) for s in self.sentences[1:])
        return reduce(lambda text, more: combine(text, more, False, category), later, first)


class Deferred(Parse):
    """A document's parse, whose diagram is derived when it is first read.

    Its words, tags and trees need none, and neither does its process.
    """

    __slots__ = ()
    _DERIVED = "boxes", "ends", "_hash"
    analysis: Document

    def __new__(cls, document: Document) -> "Deferred":
        self = object.__new__(cls)
        object.__setattr__(self, "dom", UNIT)
        object.__setattr__(self, "cod", SENTENCE)
        object.__setattr__(self, "analysis", document)
        return self

    @property
    def words(self) -> tuple[str, ...]:
        return tuple([word for sentence in self.analysis.sentences for word in sentence.words])

    def unwired(self) -> Parse:
        """The same words and process, for a reader that needs no more: the words have no legs."""
        words = [Box.word(word, UNIT) for word in self.words]
        return Parse.unchecked((*words, _ANY_SENTENCE), (0,), UNIT, SENTENCE, self.analysis)

    def __getattr__(self, name: str) -> object:
        """Python asks here only for a field that is not set yet."""
        if name not in self._DERIVED:
            return object.__getattribute__(self, name)
        whole = self.analysis.to_parse()
        for field in self._DERIVED:
            object.__setattr__(self, field, getattr(whole, field))
        return getattr(whole, name)
