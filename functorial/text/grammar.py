"""The grammar from English texts to stories."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from functorial.english import English
from functorial.english.sentences import sentences
from functorial.errors import FunctorialError, brief, map_rows
from functorial.syntax import Grammar
from functorial.syntax.grammar import check_rows, check_text
from functorial.text.clusters import Clusters
from functorial.text.sentence import Sentence, sentences_of
from functorial.text.story import Story, told


class DisCoCirc(Grammar):
    """Parses each sentence with ``english``, and joins the mentions of each entity by a wire.

    >>> DisCoCirc().parse("Ada and Bob met a cat. They fed it.").clusters
    [[0, 7], [2, 7], [5, 9]]
    """

    language = "en"

    def __init__(self, english: English | None = None) -> None:
        if not isinstance(english, English | None):
            raise FunctorialError(
                f"english is an English grammar, not {brief(english)}; "
                "give another grammar's parses to Story.from_parses"
            )
        self.english = english or English()

    def tokenise(self, text: str) -> list[str]:
        return self.english.tokenise(text)

    def parse(self, text: str, clusters: Clusters | None = None) -> Story:
        """The story of a text. ``clusters`` are as in `Story.from_parses`; see `tokenise`."""
        own = _sentences(text)
        parsed = {sentence: sentences_of(self.english.parse(sentence)) for sentence in set(own)}
        return self._story(own, parsed, clusters)

    def parse_tokens(self, tokens: Sequence[str]) -> Story:
        return self.parse(" ".join(tokens))

    def parse_all(self, texts: Iterable[str]) -> list[Story]:
        """One story for each text. A sentence is parsed once, however many of them have it."""
        rows = check_rows(texts)
        split = map_rows(_sentences, rows)
        distinct = list(dict.fromkeys(sentence for own in split for sentence in own))
        trees = map(sentences_of, self.english.parse_all(distinct))
        parsed = dict(zip(distinct, trees, strict=True))
        stories = dict(zip(rows, split, strict=True))
        found = {text: self._story(own, parsed, None) for text, own in stories.items()}
        return [found[text] for text in rows]

    def _story(
        self, texts: Sequence[str], parsed: Mapping[str, list[Sentence]], clusters: Clusters | None
    ) -> Story:
        return told([tree for text in texts for tree in parsed[text]], self.language, clusters)

    @classmethod
    def from_manifest(cls, folder: Path, manifest: Mapping[str, Any]) -> DisCoCirc:
        return cls()

    def describe(self) -> dict[str, Any]:
        return {"kind": "discocirc", "english": self.english.describe()}

    @classmethod
    def from_description(cls, data: Mapping[str, Any]) -> Grammar:
        english = English.from_description(data["english"])
        assert isinstance(english, English)
        return cls(english)

    def __repr__(self) -> str:
        return f"<DisCoCirc on {self.english!r}>"


def _sentences(text: str) -> list[str]:
    return [text[tokens[0][0] : tokens[-1][1]] for tokens in sentences(check_text(text))]
