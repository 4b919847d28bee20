"""Other languages, from the Universal Dependencies treebanks in DATA/ud."""

from pathlib import Path
from time import process_time

import numpy as np
import torch
from common import main, report, spread
from ngrams import Neighbours

from functorial import Parse, TensorFunctor, learn
from functorial.syntax import WordSequence, read_conllu

SEEDS = 3


def parses(path: Path) -> list[Parse]:
    return [entry.parse for entry in read_conllu(path)]


def conversion(data: Path) -> None:
    """Sentences a second of processor time, and the share of words with at most 8 wires."""
    sentences, seconds = 0, 0.0
    for path in sorted((data / "ud").glob("*.conllu.gz")):
        start = process_time()
        found = parses(path)
        reading = process_time() - start
        trees = [(p.words, p.heads, p.relations, p.tags, p.language) for p in found]
        passes = []
        for _ in range(3):
            start = process_time()
            for tree in trees:
                Parse.from_dependencies(*tree)
            passes.append(process_time() - start)
        sentences, seconds = sentences + len(found), seconds + np.median(passes)
        wires = np.array([len(type_.atoms) for p in found for type_ in p.types])
        report(
            f"{path.name}, {len(wires) / len(found):.0f} words a sentence",
            f"{len(found) / np.median(passes):,.0f}/s, read {len(found) / reading:,.0f}/s; "
            f"{np.mean(wires <= 8):.2%} narrow, widest {wires.max()}",
        )
    report(f"all {sentences:,} sentences", f"{sentences / seconds:,.0f}/s")


@torch.no_grad()
def evaluation(data: Path) -> None:
    found = [p for path in sorted((data / "ud").glob("*.conllu.gz")) for p in parses(path)]
    F = TensorFunctor({"n": 2, "s": 2}, vectors=None).extend(found)
    batches = [found[i : i + 256] for i in range(0, len(found), 256)]
    F(batches[0])  # Numba loads
    for name in "planned and evaluated", "evaluated again":
        start = process_time()
        finite = sum(F(batch).isfinite().all(1).sum() for batch in batches)
        report(
            f"{name}, {finite:,} of {len(found):,} finite",
            f"{len(found) / (process_time() - start):,.0f}/s",
        )


def french_holes(data: Path) -> None:
    """Each word of Sequoia's test sentences is a hole in turn, in its gold tree."""
    train, test = (parses(data / f"ud/fr_sequoia-ud-{s}.conllu.gz") for s in ("train", "test"))
    counts, chain = Neighbours(train), WordSequence(lowercase=False, language="fr")
    holes = [(p, k) for p in test for k in range(len(p.words))]
    for name, typed in ("neighbour counts", False), ("  among the words of the hole's type", True):
        right = [
            counts.predict(p.words, k, p.types[k] if typed else None) == p.words[k]
            for p, k in holes
        ]
        report(name, f"{100 * np.mean(right):.1f}")
    for name, read in (
        ("MissingWord(epochs=6)", lambda p: p),
        ("  on word sequences", lambda p: chain.parse_tokens(p.words)),
    ):
        start, scores = process_time(), []
        for seed in range(SEEDS):
            lm = learn.MissingWord(epochs=6, random_state=seed, verbose=False).fit(
                list(map(read, train))
            )
            scores.append(lm.score(list(map(read, test))))
        report(name, f"{spread(scores)} ({(process_time() - start) / SEEDS:.0f} s)")


if __name__ == "__main__":
    main(__doc__, conversion, evaluation, french_holes)
