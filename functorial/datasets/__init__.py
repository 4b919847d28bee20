"""Public data sets, downloaded once and checked by hash, or read from a folder.

>>> list(SETS)
['mr', 'sst2', 'sst5', 'offenseval', 'mc', 'rp', 'sick', 'twitter', 'babi']
"""

import html
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from functorial.datasets import layouts
from functorial.datasets.layouts import Rows, Span
from functorial.datasets.sources import Source
from functorial.errors import FunctorialError, check_choice
from functorial.files import Corpus, stream
from functorial.files.reader import Text

__all__ = ["SETS", "load", "spans"]


class DataSet(NamedTuple):
    """A set's source, what that calls each split, and how a split is read."""

    source: str
    splits: Mapping[str, str]
    read: Callable[[Source, str], Rows]
    label_type: Callable[[str], int | float | str] = int
    decode: Callable[[str], str] = str


_TWO = {"train": "train", "test": "test"}
_THREE = {"train": "train", "dev": "dev", "test": "test"}
_CLASSES = {
    "sst2": {"0": 0, "1": 0, "3": 1, "4": 1},
    "sst5": {"0": 0, "1": 1, "2": 2, "3": 3, "4": 4},
}
_SICK = DataSet(
    "sick",
    _THREE | {"dev": "trial", "test": "test_annotated"},
    partial(layouts.sick_pairs, "relatedness_score"),
    float,
)
_SICK_LABELS = {
    "": _SICK,
    "relatedness": _SICK,
    "entailment": _SICK._replace(
        read=partial(layouts.sick_pairs, "entailment_judgment"), label_type=str
    ),
}
SETS = {
    "mr": DataSet(
        "mr", _TWO, partial(layouts.side_by_side, "text_{}.txt", "label_{}.txt", "cp1252")
    ),
    "sst2": DataSet("sst2", _THREE, partial(layouts.sentences, _CLASSES["sst2"])),
    "sst5": DataSet("sst2", _THREE, partial(layouts.sentences, _CLASSES["sst5"])),
    "offenseval": DataSet(
        "offenseval",
        _THREE | {"dev": "val"},
        partial(layouts.side_by_side, "{}_text.txt", "{}_labels.txt", "utf-8-sig"),
        decode=html.unescape,
    ),
    "mc": DataSet("mc", _THREE, layouts.label_first),
    "rp": DataSet("rp", _TWO, layouts.label_first),
    "sick": _SICK,
    "twitter": DataSet("twitter", _TWO, layouts.tweets),
    "babi": DataSet(
        "babi",
        {
            "train": "en/qa{task}_*_train.txt",
            "train10k": "en-10k/qa{task}_*_train.txt",
            "test": "en/qa{task}_*_test.txt",
        },
        layouts.stories,
        str,
    ),
}


def load(
    name: str,
    split: str = "train",
    folder: str | PathLike[str] | None = None,
    *,
    label: str = "",
    task: int | None = None,
) -> Corpus[Text, int | float | str]:
    """The texts and labels of a split: "train", "test" or, where the set has one, "dev".

    A ``folder`` holds the source's own files, or ``train.tsv`` and so on, perhaps in a subfolder
    named after the set. Without one, the files are downloaded to the cache.

    SICK's texts are pairs of sentences, and its labels are their "relatedness" from 1 to 5 or, with
    ``label="entailment"``, their relation. bAbI needs a ``task`` from 1 to 20; its texts are pairs
    of a story and a question, and its labels are the answers. The other sets' labels are integers.

    >>> from functorial import Grammar
    >>> load("mr", "dev", Grammar.load("topics").folder)
    Traceback (most recent call last):
    functorial.errors.FunctorialError: the split of mr is 'dev'; choose from 'train', 'test'
    """
    check_choice("the data set", name, SETS)
    check_choice(f"the label of {name}", label, _SICK_LABELS if name == "sick" else [""])
    check_choice(f"the task of {name}", task, range(1, 21) if name == "babi" else [None])
    data = _SICK_LABELS[label] if name == "sick" else SETS[name]
    with _source(name, split, folder) as source:
        table = source.table(split)
        # A plain table holds no pairs, and one beside the sentiment trees has only two classes.
        if table and name not in ("sick", "sst5", "babi"):
            rows = [(row.text, str(row.label)) for row in stream(table, labelled=True)]
        else:
            rows = data.read(source, data.splits[split].format(task=task))
        texts = [_tidy(text, data.decode) for text, _ in rows]
        return Corpus(texts, [data.label_type(label.strip()) for _, label in rows])


def spans(
    name: str, split: str = "train", folder: str | PathLike[str] | None = None
) -> list[list[Span]]:
    """The labelled phrases of each text that `load` gives for "sst2" or "sst5".

    A phrase is ``(start, stop, label)``, where ``text.split()[start:stop]`` are its words. Single
    words count as phrases; the whole sentence does not, nor a neutral phrase in "sst2".
    """
    check_choice("a data set with labelled phrases", name, _CLASSES)
    with _source(name, split, folder) as source:
        return [tree.spans[:-1] for tree in layouts.sentiment_trees(_CLASSES[name], source, split)]


@contextmanager
def _source(name: str, split: str, folder: str | PathLike[str] | None) -> Iterator[Source]:
    """A set's files. Files that do not have its layout give an error that says so."""
    check_choice(f"the split of {name}", split, SETS[name].splits)
    source = SETS[name].source
    place = None if folder is None else Path(folder).expanduser()
    if place is not None:
        place = next((place / sub for sub in (name, source) if (place / sub).is_dir()), place)
    try:
        yield Source(source, place)
    except FunctorialError:
        raise
    except (OSError, EOFError, ValueError, LookupError, TypeError) as error:
        raise FunctorialError(f"the files in {place} are not those of {name}: {error!r}") from None


def _tidy(text: Text, decode: Callable[[str], str]) -> Text:
    if isinstance(text, str):
        return " ".join(decode(text).split())
    return tuple(" ".join(decode(part).split()) for part in text)
