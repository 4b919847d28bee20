"""Reading CoNLL-U and bracketed files, plain or gzipped."""

import re
from collections.abc import Iterator
from pathlib import Path

from nltk import Tree

from functorial.errors import FunctorialError
from functorial.syntax.dependencies.sentence import Sentence
from functorial.syntax.spans import Span
from functorial.syntax.treebanks import opened

SILENT = {"-NONE-", "CODE", "SU"}
"""Empty elements and transcript marks, which are not words of the text."""

WRAPPERS = {"", "ROOT", "TOP"}

_TEXT = re.compile(r"^# text = (.*)$", flags=re.MULTILINE)


def read(source: str) -> list[Sentence]:
    """The sentences of a file, or of `A.conllu,A.ptb`: two annotations of the same words."""
    first, *others = (_read_file(Path(name)) for name in source.split(","))
    for trees in others:
        if [len(s.words) for s in first] != [len(s.words) for s in trees]:
            raise FunctorialError(f"the files in {source} do not hold the same sentences")
        first = [s._replace(constituents=t.constituents) for s, t in zip(first, trees, strict=True)]
    return first


def texts(path: Path) -> list[str]:
    """The untokenised text of each sentence of a CoNLL-U file."""
    return _TEXT.findall(contents(path))


def passages(path: Path) -> list[list[str]]:
    """The texts of a CoNLL-U file's sentences, by paragraph, or by document where it marks none."""
    blocks = re.split(r"^# new(?:doc|par)\b", contents(path), flags=re.MULTILINE)
    return [found for block in blocks if (found := _TEXT.findall(block))]


def word_lines(conllu: str) -> Iterator[list[list[str]]]:
    """The ten columns of each word, for each sentence of a CoNLL-U text."""
    for block in conllu.split("\n\n"):
        # Comments, multiword tokens (1-2) and empty nodes (1.1) have no plain number.
        if rows := [line.split("\t") for line in block.split("\n") if re.match(r"\d+\t", line)]:
            yield rows


def contents(path: Path) -> str:
    """The whole text of a file."""
    with opened(path) as lines:
        return "".join(lines)


def _read_file(path: Path) -> list[Sentence]:
    reader = _dependencies if ".conllu" in path.suffixes else _constituents
    text = contents(path)
    try:
        sentences = list(reader(text))
    except (ValueError, IndexError) as error:
        raise FunctorialError(f"cannot read the treebank {path}: {error}") from None
    if not sentences:
        raise FunctorialError(f"the treebank {path} has no sentences")
    return sentences


def _dependencies(text: str) -> Iterator[Sentence]:
    for rows in word_lines(text):
        _, words, _, _, tags, _, heads, relations, _, _ = zip(*rows, strict=True)
        yield Sentence(words, tags, tuple(map(int, heads)), relations)


def _constituents(text: str) -> Iterator[Sentence]:
    for line in filter(str.strip, text.split("\n")):
        leaves: list[tuple[str, str]] = []
        spans = _spans(Tree.fromstring(line), leaves)
        if leaves:
            words, tags = zip(*leaves, strict=True)
            yield Sentence(words, tags, constituents=tuple(spans))


def _spans(tree: Tree, leaves: list[tuple[str, str]]) -> list[Span]:
    """A tree's constituents without function tags; its tagged words are added to `leaves`."""
    if tree.label() in SILENT:
        return []
    if isinstance(tree[0], str):
        leaves.append((tree[0], tree.label()))
        return []
    start = len(leaves)
    below = [span for child in tree for span in _spans(child, leaves)]
    span = re.split("[-=]", tree.label())[0], start, len(leaves)
    if start == len(leaves) or span[0] in WRAPPERS or span in below[:1]:
        return below
    return [span, *below]
