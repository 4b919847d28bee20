"""The ways in which sources lay out their rows. Each function reads one split."""

import html
import json
import random
import re
from typing import NamedTuple

from functorial.datasets.sources import Source
from functorial.files.formats import babi_questions
from functorial.files.reader import Text

Rows = list[tuple[Text, str]]
Span = tuple[int, int, int]
"""The place of a phrase's first word, the place after its last, and its label."""


class Tree(NamedTuple):
    """A sentence, and its labelled phrases. Each comes after its parts, so the whole is last."""

    text: str
    spans: list[Span]


def side_by_side(texts: str, labels: str, encoding: str, source: Source, split: str) -> Rows:
    """A file of texts and a file of labels, line for line."""
    columns = source.lines(texts.format(split), encoding), source.lines(labels.format(split))
    return list(zip(*columns, strict=True))


def label_first(source: Source, split: str) -> Rows:
    lines = (line.split(maxsplit=1) for line in source.lines(f"{source.name}_{split}_data.txt"))
    return [(text, label) for label, text in lines]


def sick_pairs(label: str, source: Source, split: str) -> Rows:
    table = source.table({"trial": "dev", "test_annotated": "test"}.get(split, split))
    lines = source.lines(table.name if table else f"SICK_{split}.txt")
    names, *cells = (line.split("\t") for line in lines)
    rows = (dict(zip(names, row, strict=True)) for row in cells)
    return [((row["sentence_A"], row["sentence_B"]), row[label]) for row in rows]


def sentences(classes: dict[str, int], source: Source, split: str) -> Rows:
    return [(text, str(spans[-1][2])) for text, spans in sentiment_trees(classes, source, split)]


def sentiment_trees(classes: dict[str, int], source: Source, split: str) -> list[Tree]:
    """The treebank's sentences and phrases, less those whose grade is not among the ``classes``."""
    lines = source.lines(f"{split}.txt")
    if split == "train":
        dev = source.lines("dev.txt")
        if lines[-len(dev) :] == dev:  # as in the source's training file
            del lines[-len(dev) :]
    return [_tree(line, classes) for line in lines if line[1] in classes]


def _tree(line: str, classes: dict[str, int]) -> Tree:
    """
    >>> _tree("(4 (2 so) (4 fine))", {"0": 0, "4": 1})
    Tree(text='so fine', spans=[(1, 2, 1), (0, 2, 1)])
    """
    words: list[str] = []
    spans: list[Span] = []
    unclosed: list[tuple[int, str]] = []
    for token in re.findall(r"\(\d|\)|[^()\s]+", line):
        if token.startswith("("):
            unclosed.append((len(words), token[1]))
        elif token == ")":
            start, grade = unclosed.pop()
            if grade in classes:
                spans.append((start, len(words), classes[grade]))
        else:
            words.append(token)
    if unclosed or not spans:
        raise ValueError(f"{line!r} is not a whole tree")
    return Tree(" ".join(words), spans)


def stories(source: Source, file: str) -> Rows:
    questions = babi_questions(enumerate(source.lines(file), start=1))
    return [((story, question), answer) for _, (story, question, answer) in questions]


def tweets(source: Source, split: str) -> Rows:
    """A seeded four fifths of each class are the training split."""
    shuffle = random.Random(0).shuffle
    parts: dict[str, Rows] = {"train": [], "test": []}
    for label, mood in enumerate(("negative", "positive")):
        texts = [json.loads(line)["text"] for line in source.lines(f"{mood}_tweets.json")]
        shuffle(texts)
        for i, tweet in enumerate(texts):
            text = re.sub(r"@\w+", "@user", re.sub(r"https?://\S+", "URL", html.unescape(tweet)))
            parts["train" if 5 * i < 4 * len(texts) else "test"].append((text, str(label)))
    for rows in parts.values():
        shuffle(rows)
    return parts[split]
