"""Build the data folder from the sets that `functorial.datasets` downloads.

A set that already has a folder there is left as it is.
"""

import argparse
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from functorial import FunctorialError, datasets
from functorial.datasets.sources import DOWNLOADS, Source

NAMES = "mr", "sst2", "offenseval", "twitter", "mc", "rp", "sick", "babi"
SICK_COLUMNS = "sentence_A", "sentence_B", "relatedness_score", "entailment_judgment"
File = tuple[str, list[str]]
"""A path within a set's folder, and its lines."""


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """The loaders leave no tab or line break in a text, so nothing needs quoting."""
    return ["\t".join(map(str, row)) for row in (header, *rows)]


def labelled_texts(name: str, sources: Path | None) -> Iterator[File]:
    for split in datasets.SETS[name].splits:
        texts, labels = datasets.load(name, split, sources)
        yield f"{split}.tsv", table(("text", "label"), zip(texts, labels, strict=True))


def sick(sources: Path | None) -> Iterator[File]:
    for split in datasets.SETS["sick"].splits:
        pairs, scores = datasets.load("sick", split, sources)
        _, judgments = datasets.load("sick", split, sources, label="entailment")
        rows = [(*pair, *labels) for pair, *labels in zip(pairs, scores, judgments, strict=True)]
        yield f"{split}.tsv", table(SICK_COLUMNS, rows)


def originals(name: str, sources: Path | None) -> Iterator[File]:
    """The source's own files, for sets that no table holds: trees and stories."""
    source = Source(name, sources and sources / name)
    for file in DOWNLOADS[name].hashes:
        yield file, source.lines(file)


def files_of(name: str, sources: Path | None) -> list[File]:
    match name:
        case "sick":
            return list(sick(sources))
        case "babi":
            return list(originals(name, sources))
        case "sst2":
            trees = [(f"trees/{file}", lines) for file, lines in originals(name, sources)]
            return [*labelled_texts(name, sources), *trees]
    return list(labelled_texts(name, sources))


def build(folder: Path, sources: Path | None) -> None:
    """Write one set, which the folder is named after. All of it is read first."""
    for file, lines in files_of(folder.name, sources):
        path = folder / file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8", newline="")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--only", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--sources", type=Path, help="has a folder for each set, to read instead")
    arguments = parser.parse_args()
    missing = []
    for name in arguments.only:
        try:
            if not (arguments.data / name).exists():
                build(arguments.data / name, arguments.sources)
            print(arguments.data / name)
        except FunctorialError as error:
            missing.append(f"{name}: {error}")
    if missing:
        sys.exit("\n".join(missing))


if __name__ == "__main__":
    main()
