"""Public data sets, downloaded once and checked by hash, or read from a folder.

>>> list(SETS)
['mr', 'sst2', 'offenseval', 'mc', 'rp', 'sick', 'twitter']
"""

import html
import json
import random
import re
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from functorial.errors import FunctorialError, check_choice
from functorial.files import Corpus, stream
from functorial.files.folders import cache_folder

Rows = list[tuple[Any, Any]]
Find = Callable[[str], Path]
"""From the name of a source's file to a copy of it."""
GITHUB = "https://raw.githubusercontent.com"


class DataSet(NamedTuple):
    """Where a set's files are, and how a split is read from them."""

    splits: Sequence[str]
    read: Callable[[Find, str], Rows]
    address: str = ""
    hashes: Mapping[str, str] = {}
    """The SHA-256 of each file at that address."""


def load(
    name: str, split: str = "train", folder: str | PathLike[str] | None = None, *, label: str = ""
) -> Corpus:
    """The texts and labels of a split: "train", "test" or, where the set has one, "dev".

    A ``folder`` holds the source's own files, or ``train.tsv`` and so on, perhaps in a subfolder
    named after the set. Without one, the files are downloaded to the cache.

    Labels are 0 and 1. SICK's texts are pairs of sentences, and its labels are their
    "relatedness" from 1 to 5 or, with ``label="entailment"``, their relation.

    >>> from functorial import Grammar
    >>> load("mr", "dev", Grammar.load("topics").folder)
    Traceback (most recent call last):
    functorial.errors.FunctorialError: the split of mr is 'dev'; choose from 'train', 'test'
    """
    check_choice("the data set", name, SETS)
    check_choice(f"the split of {name}", split, SETS[name].splits)
    check_choice(f"the label of {name}", label, ("", *_SICK_LABELS) if name == "sick" else ("",))
    place = None if folder is None else Path(folder).expanduser()
    if place and (place / name).is_dir():
        place /= name
    try:
        if place and (table := place / f"{split}.tsv").is_file():
            rows = _pairs(table) if name == "sick" else _table(table)
        else:
            rows = SETS[name].read(lambda file: _find(name, file, place), split)
        if name == "sick":
            column, kind = _SICK_LABELS[label or "relatedness"]
            return Corpus([pair for pair, _ in rows], [kind(row[column]) for _, row in rows])
        return Corpus([" ".join(text.split()) for text, _ in rows], [int(y) for _, y in rows])
    except FunctorialError:
        raise
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise FunctorialError(f"the files in {place} are not those of {name}: {error!r}") from None


def _find(name: str, file: str, folder: Path | None) -> Path:
    if folder is None:
        return _from_nltk(file) if name == "twitter" else _download(name, file)
    for path in folder / file, folder / "trees" / file:
        if path.is_file():
            return path
    raise FunctorialError(f"{folder} has neither {name}'s {file} nor a .tsv file of that split")


def _download(name: str, file: str) -> Path:
    import pooch

    folder, url = cache_folder() / "datasets" / name, f"{SETS[name].address}/{file}"
    try:
        return Path(pooch.retrieve(url, f"sha256:{SETS[name].hashes[file]}", file, folder))
    except (OSError, ValueError) as error:
        raise FunctorialError(
            f"cannot download {url}; fetch it yourself and save it as {folder / file} ({error})"
        ) from None


def _from_nltk(file: str) -> Any:
    import nltk

    for corpus in "twitter_samples", "twitter_samples.zip/twitter_samples":
        try:
            return nltk.data.find(f"corpora/{corpus}/{file}")
        except LookupError:
            continue
    raise FunctorialError(
        "the tweets come with NLTK: run `python -m nltk.downloader twitter_samples`, "
        f"or give the folder that holds {file}"
    )


def _lines(path: Any, encoding: str = "utf-8-sig") -> list[str]:
    # As bytes, since a text may hold characters at which a string would also be split.
    with path.open("rb") if isinstance(path, Path) else path.open() as file:
        return [line.decode(encoding) for line in file.read().rstrip(b"\r\n").splitlines()]


def _table(path: Path, **options: Any) -> Rows:
    return [row[:2] for row in stream(path, labelled=True, **options)]


def _mr(find: Find, split: str) -> Rows:
    texts, labels = _lines(find(f"text_{split}.txt"), "cp1252"), _lines(find(f"label_{split}.txt"))
    return list(zip(texts, labels, strict=True))


def _offenseval(find: Find, split: str) -> Rows:
    stem = "val" if split == "dev" else split
    texts, labels = (_lines(find(f"{stem}_{part}.txt")) for part in ("text", "labels"))
    return list(zip(texts, labels, strict=True))


def _sst2(find: Find, split: str) -> Rows:
    """The leaves of the trees that are not neutral; 0 and 1 are negative, 3 and 4 positive."""
    trees = _lines(find(f"{split}.txt"))
    if split == "train" and trees[-len(dev := _lines(find("dev.txt"))) :] == dev:
        del trees[-len(dev) :]  # the source's training file ends with a copy of the dev trees
    leaves = re.compile(r"\(\d ([^()]+)\)").findall
    return [(" ".join(leaves(tree)), int(tree[1]) > 2) for tree in trees if tree[1] != "2"]


def _lambeq(name: str) -> Callable[[Find, str], Rows]:
    return lambda find, split: _table(find(f"{name}_{split}_data.txt"), format="lambeq")


def _pairs(path: Path) -> Rows:
    names, *lines = (line.split("\t") for line in _lines(path))
    rows = [dict(zip(names, (" ".join(c.split()) for c in line), strict=True)) for line in lines]
    return [((row["sentence_A"], row["sentence_B"]), row) for row in rows]


def _sick(find: Find, split: str) -> Rows:
    stem = {"dev": "trial", "test": "test_annotated"}.get(split, split)
    return _pairs(find(f"SICK_{stem}.txt"))


def _twitter(find: Find, split: str) -> Rows:
    """A seeded four fifths of each class are the training split."""
    shuffle = random.Random(0).shuffle
    parts: dict[str, Rows] = {"train": [], "test": []}
    for label, mood in enumerate(("negative", "positive")):
        tweets = [json.loads(line)["text"] for line in _lines(find(f"{mood}_tweets.json"))]
        shuffle(tweets)
        for i, tweet in enumerate(tweets):
            text = re.sub(r"@\w+", "@user", re.sub(r"https?://\S+", "URL", html.unescape(tweet)))
            parts["train" if 5 * i < 4 * len(tweets) else "test"].append((text, label))
    for rows in parts.values():
        shuffle(rows)
    return parts[split]


_SICK_LABELS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "relatedness": ("relatedness_score", float),
    "entailment": ("entailment_judgment", str),
}
_TWO, _THREE = ("train", "test"), ("train", "dev", "test")
SETS = {
    "mr": DataSet(
        _TWO,
        _mr,
        f"{GITHUB}/yao8839836/text_gcn/962223652e9bb164ac2d83cd09fc7b8845ce860b/data/mr",
        {
            "text_train.txt": "489977e84cd6d57d0ab591b2ef733705ae48a959c7c736f57baca520a0894624",
            "text_test.txt": "aedd6f56eb6e48ba1ca5f960fbbf3c88dde0abddfb65bae7e13e39de69856676",
            "label_train.txt": "907aa5c98d29cb760f81077d185ef27411cb1eac58be5eb5f564f8d23339a3ca",
            "label_test.txt": "91d53aef668fc3c7168d9a75ed0d58223c70b6fdadb10d3776f9daa3ca94e2f8",
        },
    ),
    "sst2": DataSet(
        _THREE,
        _sst2,
        f"{GITHUB}/munikarmanish/RNTN/12bb731ba9fbdcdf2368b8515a241773f2b97547/trees",
        {
            "train.txt": "3287e6df56acb2ccba2bc3ebb7a696c0daee8d2fa00988348bbf37796bc3739d",
            "dev.txt": "0e9336aed6e4730e19f58d00a77b3f0297efdb755f7b5e598c98a05e3f97ea40",
            "test.txt": "6e54806dee95cf80cd918e7dfb3f6770f6df24bf826f289a4d1f709e1c8f6761",
        },
    ),
    "offenseval": DataSet(
        _THREE,
        _offenseval,
        f"{GITHUB}/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66"
        "/datasets/offensive",
        {
            "train_text.txt": "78a7a32e38b10af7d8970b008bf17f661c8d0a90dad145fa0fa6a944669650db",
            "train_labels.txt": "c0b7d6ebdaa4ebcf6fc557ef1e775d92eda160218a0e3b1dd48eb8234dc892a6",
            "val_text.txt": "816f36d180c35f15a5104838cb73856a0bef42043482fe738f3481b06242a55c",
            "val_labels.txt": "ed2deb776bd1c52fb8221fadd3360e32d9dfe46842d78053528126e46363a258",
            "test_text.txt": "25b08c3333c26190f1023961c4508ec9aab24d4722b1a3ea7a6040724c120547",
            "test_labels.txt": "41d05a7aa0b01f5dafab21b95adb4f979cb4226c046ff315702774d10dac1605",
        },
    ),
    "mc": DataSet(
        _THREE,
        _lambeq("mc"),
        f"{GITHUB}/CQCL/lambeq/00812e1f264f4629f911a7dd7e67210c9db787f5/docs/examples/datasets",
        {
            "mc_train_data.txt": "a6bbd09b3f50e7db667f1ab7678b5b2dd3ee5ed82d5a5f76da05658c3e6112e9",
            "mc_dev_data.txt": "1a81ff2b8459d83dc4a9a46f72085d8aadac8b3c3d15402c7a6fdd43048fd0b1",
            "mc_test_data.txt": "39dc1762a06631ed7c0fa5abc933adbf646590b13f92af3abde7f632e7fdbb41",
        },
    ),
    "rp": DataSet(
        _TWO,
        _lambeq("rp"),
        f"{GITHUB}/CQCL/lambeq/00812e1f264f4629f911a7dd7e67210c9db787f5/docs/examples/datasets",
        {
            "rp_train_data.txt": "c5d45b0e9e278b2e054c44e6003ad9caa63effe597f033533300d569b07dccbd",
            "rp_test_data.txt": "6bd4dabdd7b87bee54be8429e2e52cbd0f01a0f516ca69fad2aaa146e4c34985",
        },
    ),
    "sick": DataSet(
        _THREE,
        _sick,
        f"{GITHUB}/brmson/dataset-sts/e1d3375f5b3bc24f21aa4e46f96eb379e9fc1081/data/sts/sick2014",
        {
            "SICK_train.txt": "266cf8047149bd1d68138dd30439f3122bff30069740ac6705bb6197d9f1b48e",
            "SICK_trial.txt": "5a88cfb62f8c6bd2a3cce0f2421ba2cb8c2be5ab4a800f6f01e2c64aafb7db56",
            "SICK_test_annotated.txt": (
                "2b8aa806658d6fc23c6824c83776c2d4fee7556000817b5ec0f982861413b7d0"
            ),
        },
    ),
    "twitter": DataSet(_TWO, _twitter),
}
