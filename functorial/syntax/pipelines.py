"""spaCy's pipelines as grammars, for any language that they parse."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from sys import intern
from typing import TYPE_CHECKING, Any, Self

from functorial.errors import FunctorialError, brief, import_extra, listing, map_rows
from functorial.syntax.box import HOLE
from functorial.syntax.dependencies.document import Document
from functorial.syntax.dependencies.schemes import Word, to_universal
from functorial.syntax.dependencies.sentence import Sentence, check, check_length
from functorial.syntax.dependencies.traits import UNIVERSAL_TAGS
from functorial.syntax.grammar import Grammar, check_rows, check_text
from functorial.syntax.languages import language_code
from functorial.syntax.parse import Parse

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc, Token

STAND_IN = "zib"
"""The unknown word that spaCy sees for a hole, which it would take for three punctuation marks."""


class Spacy(Grammar):
    """A spaCy pipeline with a dependency parser, given as itself, its name or its folder."""

    language: str

    def __init__(self, nlp: Language | str) -> None:
        spacy = import_extra("spacy", "spacy")
        self.nlp: Language = _load(nlp) if isinstance(nlp, str) else nlp
        if not isinstance(self.nlp, spacy.Language):
            raise FunctorialError(f"{brief(nlp)} is not a spaCy pipeline, nor the name of one")
        self.language = language_code(self.nlp.lang)
        self.name = f"{self.nlp.meta['lang']}_{self.nlp.meta['name']}"

    def tokenise(self, text: str) -> list[str]:
        return [_spelling(token, text) for token in self._tokens(text) if not token.is_space]

    def parse(self, text: str) -> Parse:
        return self._parse(self.nlp(self._tokens(text)), text)

    def parse_tokens(self, tokens: Sequence[str]) -> Parse:
        """The parse of these tokens as one sentence."""
        from spacy.tokens import Doc

        words = [check_text(token) for token in check_rows(tokens, "tokens")]
        if "" in words:
            raise FunctorialError(f"token {words.index('')} of {brief(words)} is empty")
        shown = [word.replace(HOLE, STAND_IN) for word in words]
        starts: list[bool | int | None] = [i == 0 for i in range(len(words))]
        doc = self.nlp(Doc(self.nlp.vocab, shown, sent_starts=starts))
        return self._parse(doc, " ".join(words))

    def parse_all(self, texts: Iterable[str]) -> list[Parse]:
        texts = check_rows(texts)
        docs = self.nlp.pipe(map_rows(self._tokens, texts))
        return map_rows(lambda row: self._parse(*row), zip(docs, texts, strict=True))

    def parse_doc(self, doc: Doc) -> Parse:
        """The parse of a ``Doc`` that has its dependencies already."""
        return self._parse(doc, doc.text)

    def _parse(self, doc: Doc, text: str) -> Parse:
        if len(doc) and not doc.has_annotation("DEP"):
            raise FunctorialError(f"the spaCy pipeline {self.name} gives no dependencies")
        if not doc.text.startswith(text.replace(HOLE, STAND_IN)):  # its tokeniser respells
            text = doc.text
        spans = ([token for token in span if not token.is_space] for span in doc.sents)
        groups = [tokens for tokens in spans if tokens] if len(doc) else []
        sentences = tuple(_sentence(tokens, text, self.language) for tokens in groups)
        offsets = [(t.idx, t.idx + len(t)) for tokens in groups for t in tokens]
        return Document(text, sentences, self.language, offsets).to_parse()

    def _tokens(self, text: str) -> Doc:
        if len(check_text(text)) > self.nlp.max_length:
            raise FunctorialError(
                f"this pipeline takes {self.nlp.max_length:,} characters, and the text has "
                f"{len(text):,}: split it into several"
            )
        try:
            return self.nlp.make_doc(text.replace(HOLE, STAND_IN))
        except UnicodeError as error:
            raise FunctorialError(f"spaCy cannot read {brief(text)}: {error}") from None

    @property
    def is_describable(self) -> bool:
        return self.nlp.path is not None

    def describe(self) -> dict[str, Any]:
        if not self.is_describable:
            raise FunctorialError("this spaCy pipeline was not loaded, so it has no name to save")
        source = self.name if self.name in _installed() else str(Path(self.nlp.path).resolve())
        version, components = self.nlp.meta["version"], self.nlp.pipe_names
        return {"kind": "spacy", "name": source, "version": version, "components": components}

    @classmethod
    def from_description(cls, data: Mapping[str, Any]) -> Spacy:
        """The inverse of `describe`. It warns if the pipeline has changed since."""
        grammar = cls(check_text(data.get("name")))
        nlp = grammar.nlp
        components = data.get("components", nlp.pipe_names)
        if missing := [name for name in components if name not in nlp.pipe_names]:
            raise FunctorialError(f"the spaCy pipeline {grammar.name} lacks {listing(missing)}")
        nlp.select_pipes(enable=components)
        if (now := nlp.meta["version"]) != data.get("version", now):
            warnings.warn(
                f"this was saved with version {data['version']} of {grammar.name}, which is now "
                f"at {now}: some texts may parse differently",
                stacklevel=2,
            )
        return grammar

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self  # scikit-learn copies an estimator's settings, and a pipeline is large

    def __repr__(self) -> str:
        return f"<Grammar: spaCy's {self.name}>"


def _installed() -> list[str]:
    return import_extra("spacy", "spacy").util.get_installed_models()


def _load(name: str) -> Language:
    """A pipeline by its name or folder. spaCy itself would import any package of that name."""
    folder = Path(name).expanduser()
    if name not in _installed() and not (folder / "config.cfg").is_file():
        raise FunctorialError(
            f"{brief(name)} is neither an installed spaCy pipeline nor the folder of one; "
            "install it with: python -m spacy download NAME"
        )
    try:
        return import_extra("spacy", "spacy").load(name if name in _installed() else folder)
    except (OSError, ValueError, ImportError) as error:
        raise FunctorialError(f"cannot load the spaCy pipeline {name}: {error}") from None


def _spelling(token: Token, text: str) -> str:
    return text[token.idx : token.idx + len(token)]


def _sentence(tokens: Sequence[Token], text: str, language: str) -> Sentence:
    """A sentence in UD, without spaCy's tokens of white space."""
    check_length([token.text for token in tokens])  # before the tree is reshaped
    words = {
        token.i: Word(i, _spelling(token, text), token.pos_, token.dep_ or "dep")
        for i, token in enumerate(tokens)
    }
    root = None
    for token in tokens:
        word = words[token.i]
        word.head = next((words[above.i] for above in token.ancestors if above.i in words), None)
        if word.head is None:  # several, if they hung on white space
            word.head, word.label = root, "parataxis" if root else "root"
            root = root or word
    tree = list(words.values())
    to_universal(tree, language)
    tags = tuple(word.tag if word.tag in UNIVERSAL_TAGS else "_" for word in tree)
    sentence = Sentence(
        tuple(intern(word.text) for word in tree),
        () if set(tags) == {"_"} else tags,
        tuple(word.head.index + 1 if word.head else 0 for word in tree),
        tuple(intern(word.label) for word in tree),
        features=tuple(intern(str(token.morph)) for token in tokens),
    )
    check(sentence)
    return sentence
