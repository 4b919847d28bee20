"""A large corpus, parsed once into a folder of small files and read back a few at a time."""

import json
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from io import BytesIO
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile
from zlib import crc32

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from tqdm import tqdm

from functorial import files
from functorial.core.settings import digest
from functorial.english import English
from functorial.english.sentences import sentences
from functorial.english.tokens import mended
from functorial.errors import FunctorialError, check_count
from functorial.learn.saving.storage import write_whole
from functorial.process.trees import Trees
from functorial.syntax import HOLE, Grammar
from functorial.syntax.grammar import check_text
from functorial.syntax.process import relations_of

HIDDEN = 0.15
"""The share of words that the parser is not shown."""
PART_CHARACTERS = 500_000  # of text in one file of the folder
PARTS_AT_ONCE = 32  # in memory, and shuffled together
SHORT, LONGEST = 24, 64
"""Sentences share a text while it has up to `SHORT` tokens. One of over `LONGEST` is left out."""
HELD_OUT = 400  # one line in so many, up to `MOST_HELD_OUT` texts
MOST_HELD_OUT = 5000
MANIFEST = "corpus.json"
Source = str | PathLike[str]
Text = list[list[str]]
"""Sentences of tokens."""
Teaches = Callable[[list[str]], NDArray[np.floating]]
"""From texts to a vector for each."""


class ParsedCorpus:
    """The dependency trees of English text files, which `MissingWord.fit` takes for its texts.

    Prediction parses a text around its hole, so here too some words are hidden from the parser.

    Args:
        folder: One that `parse` wrote.
        max_words: How many of the commonest words are candidates.
    """

    def __init__(self, folder: Source, max_words: int = 32_000) -> None:
        self.folder = Path(folder).expanduser()
        try:
            manifest = json.loads((self.folder / MANIFEST).read_bytes())
        except (OSError, ValueError) as error:
            raise FunctorialError(f"{self.folder} holds no finished corpus: {error}") from None
        self.parts: list[str] = manifest["parts"]
        self.rows: int = manifest["rows"]
        self.mean_size: float = manifest["tokens"] / self.rows
        self.counts: Counter[str] = Counter(manifest["words"])
        """How often each word occurs, in its own letter case."""
        self.relations: list[str] = manifest["relations"]
        self.grammar: dict[str, Any] = manifest["grammar"]
        """The description of the grammar that parsed it."""
        self.max_words = check_count("max_words", max_words)
        self._teacher: str | None = None

    @classmethod
    def parse(
        cls,
        sources: Source | Iterable[Source],
        folder: Source,
        grammar: Grammar | None = None,
        jobs: int = 1,
        max_words: int = 32_000,
    ) -> Self:
        """Parse files into a folder, in ``jobs`` processes. What it holds already is kept.

        A file that is listed twice counts twice.
        """
        folder, grammar = Path(folder).expanduser(), grammar or English(readings=1)
        sources = [sources] if isinstance(sources, str | PathLike) else sources
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise FunctorialError(f"cannot write to the folder {folder}: {error}") from None
        names: list[str] = []

        def tasks() -> Iterator[object]:
            for lines in chain.from_iterable(map(_stretches, sources)):
                name = digest(json.dumps(grammar.describe()), *lines)
                if name not in names and not (folder / f"{name}.json").exists():
                    yield delayed(_parse_part)(grammar, lines, folder, name)
                names.append(name)

        waiting = tqdm(tasks(), desc="parsing", unit="part", disable=None)
        Parallel(check_count("jobs", jobs), batch_size=1)(iter(waiting))
        parts, words, relations, rows = [], Counter[str](), set(), 0
        for name in names:
            summary = json.loads((folder / f"{name}.json").read_bytes())
            parts += [name] if summary["rows"] else []
            words.update(summary["words"])
            relations.update(summary["relations"])
            rows += summary["rows"]
        if not rows:
            raise FunctorialError("nothing to train on: the files have no sentences")
        manifest = {
            "grammar": grammar.describe(),
            "parts": parts,
            "rows": rows,
            "tokens": words.total(),
            "words": dict(words.most_common()),
            "relations": sorted(relations),
        }
        write_whole(folder / MANIFEST, json.dumps(manifest).encode(), draft=MANIFEST)
        return cls(folder, max_words)

    @property
    def first(self) -> Trees:
        """Some texts, by which a checkpoint knows the corpus."""
        return self.read(self.parts[0])[:256]

    @property
    def held_out(self) -> Trees:
        """Texts of lines that no part has, from all the files."""
        most = math.ceil(MOST_HELD_OUT / len(self.parts))
        return Trees.joined([_read(self.folder / f"{p}.held.npz")[:most] for p in self.parts])

    def read(self, part: str) -> Trees:
        """The texts of one part, with their meanings if `teach` was called."""
        trees = _read(self.folder / f"{part}.npz")
        if self._teacher is None:
            return trees
        return replace(trees, meanings=np.load(self.folder / f"{part}.{self._teacher}.npy"))

    def teach(self, teacher: Teaches, name: str, jobs: int = 1, every: int = 1) -> None:
        """Give one text in ``every`` the vector that its meaning is to point along.

        The folder keeps them under the teacher's ``name``, and finds them by it the next time.
        """
        key, jobs = digest(name, str(check_count("every", every))), check_count("jobs", jobs)
        paths = {self.folder / f"{p}.npz": self.folder / f"{p}.{key}.npy" for p in self.parts}
        waiting = [(source, target) for source, target in paths.items() if not target.exists()]
        shares = [waiting[job::jobs] for job in range(min(jobs, len(waiting)))]
        Parallel(jobs)(delayed(_teach_parts)(teacher, share, every) for share in shares)
        self._teacher = key

    def batcher(self, size: int, padded: bool) -> Callable[[np.random.Generator], Iterator[Trees]]:
        """What gives the shuffled batches of an epoch, of ``size`` texts on average.

        A batch's texts are of like length, as its steps follow the depth of its deepest tree.
        """

        def batches(random: np.random.Generator) -> Iterator[Trees]:
            groups = math.ceil(len(self.parts) / PARTS_AT_ONCE)
            for parts in np.array_split(random.permutation(self.parts), groups):
                trees = Trees.joined(list(map(self.read, parts)))
                order = np.argsort(trees.lengths * random.lognormal(0, 0.3, len(trees)))
                ends, count = trees.lengths[order].cumsum(), math.ceil(len(trees) / size)
                cuts = np.searchsorted(ends, np.arange(1, count) * ends[-1] / count, "right")
                rows = [own for own in np.split(order, cuts) if len(own)]
                yield from (trees[rows[i]] for i in random.permutation(len(rows)))

        return batches


def read_lines(source: Source) -> Iterator[str]:
    """The texts of a file in any of the formats that `functorial.files` reads."""
    for row in files.stream(source, labelled=False):
        yield check_text(row.text)


def _stretches(source: Source) -> Iterator[list[str]]:
    """A file's lines, a part's worth at a time."""
    lines, size = [], 0
    for line in read_lines(source):
        lines.append(line)
        size += len(line)
        if size >= PART_CHARACTERS:
            yield lines
            lines, size = [], 0
    if lines:
        yield lines


def _parse_part(grammar: Grammar, lines: list[str], folder: Path, name: str) -> None:
    """Write a part's files. The summary comes last, and so tells that the part is whole."""
    random = np.random.default_rng(int(name, 16))
    held: list[Text] = []
    kept: list[Text] = []
    for line in lines:
        is_held = crc32(line.lower().encode(errors="replace")) % HELD_OUT == 0
        (held if is_held else kept).extend(_texts(line))
    _parsed(grammar, held, random).write(folder / f"{name}.held.npz")
    trees = _parsed(grammar, kept, random)
    trees.write(folder / f"{name}.npz")
    words = Counter(word for text in kept for sentence in text for word in sentence)
    summary = {"rows": len(trees), "words": words, "relations": sorted(set(trees.relations))}
    write_whole(folder / f"{name}.json", json.dumps(summary).encode(), draft=name)


def _texts(line: str) -> Iterator[Text]:
    """A line's sentences. Short ones come together, as in a text of several."""
    text: Text = []
    for offsets in sentences(line):
        if text and sum(map(len, text)) + len(offsets) > SHORT:
            yield text
            text = []
        if len(offsets) <= LONGEST:
            text.append([" ".join(mended(line[start:stop]).split()) for start, stop in offsets])
    if text:
        yield text


def _parsed(grammar: Grammar, texts: Sequence[Text], random: np.random.Generator) -> Trees:
    words: list[str] = []
    relations: list[str] = []
    heads, hidden = [], []
    for text in texts:
        start = len(words)
        for sentence in text:
            hide = random.random(len(sentence)) < HIDDEN
            parse = grammar.parse_tokens(np.where(hide, HOLE, np.array(sentence, object)).tolist())
            heads += [head and len(words) - start + head for head in parse.heads]
            relations += relations_of(parse.analysis)
            hidden += hide.tolist()
            words += map(str.lower, sentence)
    return Trees(
        words=np.array(words, np.object_),
        heads=np.array(heads, np.int64),
        relations=np.array(relations, np.object_),
        hidden=np.array(hidden, bool),
        lengths=np.array([sum(map(len, text)) for text in texts], np.int64),
        meanings=np.empty((len(texts), 0), np.float16),
    )


def _teach_parts(teacher: Teaches, paths: list[tuple[Path, Path]], every: int) -> None:
    for source, target in paths:
        texts, data = _read(source).texts, BytesIO()
        taught = teacher(texts[::every])
        meanings = np.zeros((len(texts), taught.shape[1]), np.float16)
        meanings[::every] = taught
        np.save(data, meanings)
        write_whole(target, data.getvalue(), draft=target.name)


def _read(path: Path) -> Trees:
    try:
        return Trees.read(path)
    except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
        part = path.name.partition(".")[0]
        raise FunctorialError(
            f"{path} is damaged ({error}): delete {part}.* beside it, and parse the files again"
        ) from None
