"""Learning where sentences end: `python -m functorial.english.training.stops --help`."""

import gzip
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Annotated

import typer
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from typer import Argument, Option

from functorial.english.sentences import paragraphs
from functorial.english.stops import Stop, StopModel
from functorial.english.training.treebanks import passages

OPENERS = 500
SHARES, MARGIN = {"number": 0.35, "name": 0.7, "else": 0.2}, 2
"""A word is an abbreviation if such a share of its followers, and a few more, are of one kind."""

MIN_FEATURE_USES = 10
INVERSE_PENALTY = 1.0
PROSE_STEP = 6
"""One line of prose in so many gives examples, so that they do not drown the treebanks'."""

_RARE_STOP = re.compile(r"""[.!?]["”)]* [a-z]|[!?]"|\b[A-Z][a-z]{0,3}\. """)
_SHORT_WORD_AND_NEXT = re.compile(r"(?<![\w.'’-])([A-Za-z]{2,6})\.(?= (\w+)|(,)|$)")


def find_openers(lines: Sequence[str]) -> frozenset[str]:
    """The commonest first words of a line, without names, which are rare in lower case."""
    uses = Counter(word for line in lines for word in line.split())
    firsts = Counter(first[0] for line in lines if (first := re.match(r"[A-Z][a-z]*\b", line)))
    common = (word for word, _ in firsts.most_common() if uses[word.lower()] > uses[word] / 8)
    return frozenset(["i", *[word.lower() for word in common][:OPENERS]])


def find_abbreviations(lines: Iterable[str], openers: frozenset[str]) -> dict[str, str]:
    """The words whose full stop is seldom followed by the start of a sentence, with their kinds."""
    followers: dict[str, Counter[str]] = defaultdict(Counter)
    for line in lines:
        for word, following, comma in _SHORT_WORD_AND_NEXT.findall(line):
            followers[word][_kind_of_follower(following or comma, openers)] += 1
    kinds = {word: _kind_of_abbreviation(counts) for word, counts in sorted(followers.items())}
    return {word: kind for word, kind in kinds.items() if kind}


def _kind_of_abbreviation(followers: Counter[str]) -> str | None:
    """After an ordinary word, most followers are a "start". Few sightings need a larger share."""
    for kind, share in SHARES.items():
        if followers[kind] >= share * followers.total() + MARGIN:
            return kind
    return None


def _kind_of_follower(word: str, openers: frozenset[str]) -> str:
    if not word or (word[0].isupper() and word.lower() in openers):
        return "start"
    if word[0].isupper():
        return "name"
    return "number" if word[0].isdigit() else "else"


def spaced(text: str) -> str:
    """A text as some corpora have it, with spaces around all its punctuation.

    >>> spaced("Mr. Deeds (2002)... Why?")
    'Mr . Deeds ( 2002 ) . . . Why ?'
    """
    return " ".join(re.sub(r"""([.,!?;:()"])""", r" \1 ", text).split())


def tokenised(text: str) -> str:
    """A sentence as a treebank has it, where only the last full stop stands apart."""
    return " ".join(re.sub(r"""([,!?;:()"]|\.+(?=\W*$))""", r" \1 ", text).split())


STYLES: dict[str, Callable[[str], str]] = {
    "as written": str,
    "lower case": str.lower,
    "tokenised": tokenised,
    "lower case, spaced": lambda text: spaced(text).lower(),
}


def running_text(sentences: Sequence[str]) -> tuple[str, set[int]]:
    """The sentences with a space between them, and where each but the first starts."""
    return " ".join(sentences), set(accumulate(len(text) + 1 for text in sentences[:-1]))


def examples(model: StopModel, texts: Iterable[list[str]]) -> Iterator[tuple[list[str], bool]]:
    """The features of each stop in each style of writing, and whether it ends a sentence."""
    for sentences in texts:
        for style in STYLES.values():
            text, starts = running_text(list(map(style, sentences)))
            for paragraph in paragraphs(text):
                for stop in paragraph.stops(model.abbreviations):
                    reach = paragraph.offsets[stop.mark + 1 : stop.after + 1]
                    yield model.features(paragraph, stop), any(i in starts for i, _ in reach)


def plain_cases(model: StopModel, lines: Iterable[str]) -> Iterator[tuple[list[str], bool]]:
    """Examples from edited prose, for the abbreviations and quotations that treebanks lack.

    There a small letter never opens a sentence, and a capital on a common opener nearly always
    does. The same examples in lower case teach the model to decide without that help.
    """
    for line in filter(_RARE_STOP.search, lines):
        for written, lowered in zip(paragraphs(line), paragraphs(line.lower()), strict=False):
            if written.offsets != lowered.offsets:
                continue
            for stop in written.stops(model.abbreviations):
                ends = _plain_answer(model, written.words, stop)
                if ends is not None:
                    yield model.features(written, stop), ends
                    yield model.features(lowered, stop), ends


def _plain_answer(model: StopModel, words: Sequence[str], stop: Stop) -> bool | None:
    before, following = words[stop.mark - 1], words[stop.after]
    if model.kind_of_word(before) == "short" and following.isdigit() and len(following) <= 2:
        return False  # "Eq. 4"
    if words[stop.mark : stop.after] == ["."] and before not in model.abbreviations:
        return None  # the treebanks have plenty of these, from less careful writers too
    if following.islower() or model.abbreviations.get(before) == "name":
        return False
    return True if following.lower() in model.openers else None


def fit(lines: Sequence[str], texts: Iterable[list[str]]) -> StopModel:
    """A model whose word lists come from plain lines, and its weights from lists of sentences."""
    openers = find_openers(lines)
    model = StopModel(find_abbreviations(lines, openers), openers, {})
    rows, labels = zip(
        *examples(model, texts), *plain_cases(model, lines[::PROSE_STEP]), strict=True
    )
    uses = Counter(name for row in rows for name in row)
    table = DictVectorizer()
    matrix = table.fit_transform({n: 1 for n in row if uses[n] >= MIN_FEATURE_USES} for row in rows)
    regression = LogisticRegression(C=INVERSE_PENALTY, fit_intercept=False, max_iter=1000)
    weights = zip(table.feature_names_, regression.fit(matrix, labels).coef_[0], strict=True)
    return model._replace(weights={n: round(float(w), 2) for n, w in weights if abs(w) >= 0.1})


def main(
    path: Annotated[Path, Argument(help="The JSON file to write.")],
    text: Annotated[list[Path], Option(help="Gzipped prose, a paragraph a line.")],
    train: Annotated[list[Path], Option(help="A CoNLL-U file with `# text` comments.")],
) -> None:
    """Learn which words are abbreviations, and which stops end a sentence."""
    lines = [
        line for file in text for line in gzip.decompress(file.read_bytes()).decode().split("\n")
    ]
    model = fit(lines, [passage for file in train for passage in passages(file)])
    data = model._asdict() | {"openers": sorted(model.openers)}
    path.write_text(json.dumps(data, indent=0), encoding="utf-8")


if __name__ == "__main__":
    typer.run(main)
