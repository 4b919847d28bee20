"""What the benchmarks share: reading the data folder, timing, and reporting."""

import argparse
import csv
import json
import random
import resource
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean, pstdev
from time import perf_counter
from typing import Any

from functorial import Parse

Rows = tuple[Sequence[Any], Sequence[str]]


def main(description: str | None, *parts: Callable[[Path], None]) -> None:
    """Run the parts that the command line names, or all of them, on its data folder."""
    named = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the data folder that docs/benchmarks.md lays out")
    parser.add_argument("--only", nargs="+", choices=named, default=list(named))
    arguments = parser.parse_args()
    for name in arguments.only:
        print(f"\n## {name}", flush=True)
        named[name](arguments.data)


def table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def labelled(path: Path) -> tuple[list[str], list[str]]:
    rows = table(path)
    return [row["text"] for row in rows], [row["label"] for row in rows]


def mc_lexicon(data: Path) -> dict[str, str]:
    """A lexicon read off the tags of the meaning classification set."""
    types = {"N": "n", "ADJ": "n n.l", "TV": "n.r s n.l"}
    texts = [text for path in (data / "mc").glob("*_tagged.tsv") for text in labelled(path)[0]]
    return {
        word: types[tag] for text in texts for word, tag in (t.split("_") for t in text.split())
    }


def accuracy(model: Any, folder: Path, seeds: int = 5) -> str:
    """A classifier's test accuracy over several seeds, and its slowest fit, from raw text."""
    train, test = labelled(folder / "train.tsv"), labelled(folder / "test.tsv")
    scores, times = [], []
    for seed in range(seeds):
        start = perf_counter()
        model.set_params(random_state=seed).fit(*train)
        times.append(perf_counter() - start)
        scores.append(model.score(*test))
    return f"{spread(scores)} (at most {max(times):.1f} s)"


def treebank_diagrams(data: Path) -> list[Parse]:
    with (data / "diagrams" / "ewt.jsonl").open(encoding="utf-8") as file:
        return [Parse(**json.loads(line)) for line in file]


def to_lambeq(parse: Parse) -> Any:
    from lambeq.backend.grammar import Cup, Diagram, Ty, Word

    words = [
        Word(box.name, Ty().tensor([Ty(a.name, z=a.z) for a in box.cod.atoms]))
        for box in parse.boxes
    ]
    cups = sorted(parse.cups, key=lambda cup: cup[1] - cup[0])
    return Diagram.create_pregroup_diagram(words, [(Cup, i, j) for i, j in cups])


def throughput(
    step: Callable[[Sequence[Any]], object], items: Sequence[Any], batch: int = 64, passes: int = 1
) -> float:
    """Items a second, over freshly shuffled batches: the median pass."""
    order, rates = list(items), []
    for seed in range(passes):
        random.Random(seed).shuffle(order)
        start = perf_counter()
        for first in range(0, len(order), batch):
            step(order[first : first + batch])
        rates.append(len(order) / (perf_counter() - start))
    return sorted(rates)[passes // 2]


def spread(values: Sequence[float], scale: float = 100) -> str:
    return f"{scale * fmean(values):.1f} ± {scale * pstdev(values):.1f}"


def peak_gigabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def report(name: str, value: object) -> None:
    print(f"{name:<64}{value}", flush=True)
