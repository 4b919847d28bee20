"""Treebank sentences as batches of tensors, varied as people vary their writing."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from random import Random
from typing import NamedTuple

import torch
from torch import Tensor

from functorial.english.pieces import CASES, Encoded, Pieces
from functorial.errors import FunctorialError
from functorial.syntax import HOLE
from functorial.syntax.dependencies.sentence import Sentence

BATCH_WORDS = 400
IGNORED = -100
"""The target that `cross_entropy` skips."""


class Example(NamedTuple):
    sentence: Sentence
    encoded: Encoded


class Batch(NamedTuple):
    """Sentences of one length. Words are numbered through the batch, boundary marks included."""

    pieces: Tensor  # (sentences, pieces), as are the cases
    cases: Tensor
    firsts: Tensor  # (sentences, words), as are the lasts
    lasts: Tensor
    tags: Tensor  # rows of (word, tag)
    arcs: Tensor  # rows of (dependent, head, relation)
    spans: Tensor  # rows of (first word, last word, phrase label)


def chains(sentence: Sentence) -> dict[tuple[int, int], str]:
    """One label for each span, such as "S+VP" where two constituents cover the same words."""
    spans = groupby(sentence.constituents, key=lambda span: span[1:])
    return {span: "+".join(label for label, _, _ in chain) for span, chain in spans}


def inventory(sentences: Sequence[Sentence]) -> dict[str, list[str]]:
    """The labels of each layer, without those too rare to learn."""

    def common(labels: Iterable[str]) -> list[str]:
        counts = Counter(labels)
        return sorted(label for label, n in counts.items() if n > counts.total() / 30_000)

    return {
        "tags": common(tag for s in sentences for tag in s.tags),
        "relations": common(relation for s in sentences for relation in s.relations),
        "phrases": common(chain for s in sentences for chain in chains(s).values()),
    }


def varied(sentence: Sentence, random: Random) -> Sentence:
    """The sentence, perhaps without its full stop, in one letter case, or with holes."""
    last = len(sentence.words) - 1
    stopped = last and sentence.words[last] == "." and last + 1 not in sentence.heads
    if stopped and random.random() < 0.15:
        words, tags, heads, relations, constituents, _ = sentence
        spans = tuple((label, i, min(j, last)) for label, i, j in constituents if i < last)
        sentence = Sentence(words[:-1], tags[:-1], heads[:-1], relations[:-1], spans)
    cases: list[Callable[[str], str]] = [str, str.lower, str.upper, str.capitalize]
    case = random.choices(cases, weights=[70, 26, 2, 2])[0]
    holes = random.choice([0.0, 0.14])
    # A hole stands for a word, so "cats eat ___" must not be read as ending in a full stop.
    hidden = [HOLE if w.isalnum() and random.random() < holes else w for w in sentence.words]
    return sentence._replace(words=tuple(map(case, hidden)))


class Corpus:
    """Treebanks whose conventions the parser follows, and secondary ones that only add data."""

    def __init__(self, primary: list[Sentence], secondary: list[Sentence], pieces: Pieces) -> None:
        self.primary, self.secondary, self.pieces = primary, secondary, pieces
        self.labels = inventory(primary + secondary)
        if not all(self.labels.values()):
            raise FunctorialError(
                "training needs both a CoNLL-U file and a file of bracketed trees"
            )

    def epoch(self, random: Random) -> list[list[Example]]:
        """Every sentence once, in shuffled groups of equal length, so that no word is padding."""
        by_length = defaultdict(list)
        for index, original in enumerate(self.primary + self.secondary):
            sentence = varied(original, random)
            encoded = self.pieces.encode(sentence.words)
            if index >= len(self.primary) and random.random() < 0.8:
                encoded = encoded._replace(cases=[case + len(CASES) for case in encoded.cases])
            by_length[len(encoded.firsts)].append(Example(sentence, encoded))
        groups = []
        for length, examples in by_length.items():
            examples.sort(key=lambda example: len(example.encoded.pieces) + 3 * random.random())
            count = min(len(examples), -(-len(examples) * length // BATCH_WORDS))
            cuts = [len(examples) * i // count for i in range(count + 1)]
            groups += [examples[cuts[i] : cuts[i + 1]] for i in range(count)]
        random.shuffle(groups)
        return groups

    def collate(self, examples: Sequence[Example]) -> Batch:
        """The tensors of a group of examples."""
        tag, relation, phrase = (
            defaultdict(lambda: IGNORED, {label: i for i, label in enumerate(self.labels[layer])})
            for layer in ("tags", "relations", "phrases")
        )
        tags, arcs, spans = [], [], []
        for row, (s, encoded) in enumerate(examples):
            root = row * len(encoded.firsts)
            tags += [(root + i, tag[name]) for i, name in enumerate(s.tags, 1)]
            arcs += [
                (root + i, root + head, relation[name])
                for i, (head, name) in enumerate(zip(s.heads, s.relations, strict=True), 1)
            ]
            spans += [(root + i + 1, root + j, phrase[name]) for (i, j), name in chains(s).items()]
        pieces, cases, firsts, lasts = (
            torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], batch_first=True)
            for rows in zip(*(example.encoded for example in examples), strict=True)
        )
        offsets = torch.arange(len(examples))[:, None] * pieces.shape[1]
        targets = (torch.tensor(rows, dtype=torch.long) for rows in (tags, arcs, spans))
        return Batch(pieces, cases, firsts + offsets, lasts + offsets, *targets)
