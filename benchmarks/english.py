"""The English parser's accuracy, coverage, speed and memory, beside spaCy's small model.

    OMP_NUM_THREADS=1 python benchmarks/english.py DATA

DATA holds `treebanks/ewt/test.conllu.gz`, `treebanks/masc/test.ptb.gz`, and tab-separated files
with a `text` column in `mr`, `sst2`, `twitter`, `offenseval` and `mr_ccg`, which also has a `tree`;
also `rp/*_tagged.tsv` and `phrases/relpron-dev.txt`.
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from pathlib import Path
from statistics import median
from typing import Annotated, Any

import typer
from nltk import Tree

from functorial.english import English
from functorial.english.training import treebanks
from functorial.english.training.scores import f1, score
from functorial.syntax import Derivation

FIRST_PARSE = "from functorial import Grammar; Grammar.load('english').parse('Cats eat fish.')"
FIRST_BATCH = """
import sys
from functorial import Grammar
Grammar.load('english').parse_all(sys.argv[1:])
"""
PEAK_MEMORY = """
import re, sys
from functorial import Grammar
parses = Grammar.load('english').parse_all(sys.stdin.read().split('\\n'))
print(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])
"""
SUBJECT_RELATIVE = ("NOUN", "PRON", "VERB", "NOUN"), ("n", "n.r n s.l n", "n.r s n.l", "n")
OBJECT_RELATIVE = ("NOUN", "PRON", "NOUN", "VERB"), ("n", "n.r n n.l.l s.l", "n", "n.r s n.l")


def column(paths: Iterable[Path], name: str = "text") -> list[str]:
    tables = (path.read_text(encoding="utf-8").split("\n") for path in sorted(paths))
    rows = (csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE) for table in tables)
    return [row[name] for table in rows for row in table]


def spans(tree: Tree) -> set[tuple[int, int]]:
    """The spans of two or more words, short of the whole text and without punctuation.

    They count letters and digits, so that they do not depend on how tokens were cut.
    """
    words = [word.replace("-LRB-", "").replace("-RRB-", "") for word in tree.leaves()]
    before = [0, *accumulate(sum(map(str.isalnum, word)) for word in words)]
    found = set()

    def visit(node: Tree | str, start: int) -> int:
        if isinstance(node, str):
            return start + 1
        stop = start
        for child in node:
            stop = visit(child, stop)
        if len(set(before[start : stop + 1])) > 2:
            found.add((before[start], before[stop]))
        return stop

    visit(tree, 0)
    return found - {(0, before[-1])}


def bracketing(derivation: Derivation) -> Tree:
    return derivation.fold(lambda node, below: Tree(node.rule, below or [node.word]))


def accuracy(data: Path, split: str) -> None:
    english = English()
    ewt, masc = data / f"treebanks/ewt/{split}.conllu.gz", data / f"treebanks/masc/{split}.ptb.gz"
    for name, path, texts in (
        ("EWT, gold tokens", ewt, None),
        ("EWT, raw sentences", ewt, treebanks.texts(ewt)),
        ("MASC, gold tokens", masc, None),
    ):
        scores = score(english, treebanks.read(str(path)), texts)
        print(f"{name}: " + ", ".join(f"{layer} {value:.2f}" for layer, value in scores.items()))
    written = column([data / f"mr_ccg/{split}.tsv"], "tree")
    trees = [Tree.fromstring(f"(TOP {tree})") for tree in written]  # one word has no brackets
    parses = english.parse_all(" ".join(tree.leaves()) for tree in trees)
    ours = (spans(bracketing(parse.derivation)) for parse in parses)
    print(f"CCG spans of MR: F1 {f1(zip(map(spans, trees), ours, strict=True)):.2f}")


def relative_clauses(data: Path) -> None:
    """Phrases of four words, which are right if their types are those of their kind of clause."""
    rp = sorted((data / "rp").glob("*_tagged.tsv"))
    relpron = (data / "phrases/relpron-dev.txt").read_text(encoding="utf-8").splitlines()
    sets = {"RP": column(rp), "RELPRON": [line.partition(": ")[2] for line in relpron]}
    english = English()
    for name, rows in sets.items():
        right: Counter[str] = Counter()
        for row in rows:
            words = [token.partition("_")[0] for token in row.split()]
            tags, types = OBJECT_RELATIVE if row.strip().endswith("_V") else SUBJECT_RELATIVE
            right["unaided"] += english.parse_tokens(words).types == types
            right["target"] += english.parse_tokens(words, target="n").types == types
            right["tags"] += english.parse_tokens(words, tags=tags).types == types
        shares = ", ".join(f"{way} {count / len(rows):.1%}" for way, count in right.items())
        print(f"{name}, {len(rows)} phrases: {shares}")


def coverage(data: Path) -> None:
    for name in ("mr", "sst2", "twitter", "offenseval"):
        texts = column((data / name).glob("*.tsv"))
        parses = English().parse_all(texts)
        whole = sum(
            parse.cod == "s" and parse.words == parse.tokens and bool(parse.words)
            for parse in parses
        )
        wide = sum(any(len(type_.atoms) > 8 for type_ in parse.types) for parse in parses)
        print(
            f"{name}: diagrams for {whole} of {len(texts)} rows; "
            f"a word of more than 8 wires in {wide} ({wide / len(texts):.2%})"
        )


def rate(job: Callable[[Sequence[str]], Any], texts: Sequence[str]) -> float:
    """Texts a second of processor time, which other processes disturb less than the clock."""
    start = time.process_time()
    job(texts)
    return len(texts) / (time.process_time() - start)


def speed(texts: Sequence[str], model: str) -> None:
    import spacy

    nlp, english = spacy.load(model), English(cache=False, jobs=1, progress=False)
    caching = English(jobs=1, progress=False)
    jobs: dict[str, Callable[[Sequence[str]], Any]] = {
        "English, tags and trees": english.parse_all,
        "English, with diagrams": lambda texts: [p.boxes for p in english.parse_all(texts)],
        "English, with diagrams, into the cache": caching.parse_all,
        "spaCy": lambda texts: list(nlp.pipe(texts)),
        "spaCy, tagger and parser alone": lambda texts: list(
            nlp.pipe(texts, disable=["ner", "lemmatizer", "attribute_ruler"])
        ),
    }
    for job in jobs.values():
        job(texts[-300:])
    # They take turns on fresh texts, so that neither a busy spell nor a word cache favours one.
    rates: dict[str, list[float]] = {name: [] for name in jobs}
    parts = (texts[i:-300:25] for i in range(25))
    for _ in range(5):
        for name, job in jobs.items():
            rates[name].append(rate(job, next(parts)))
    for name, measured in rates.items():
        print(f"{name}: {median(measured):.0f} texts a second on one thread")
    caching.parse_all(texts[:1000])
    print(f"English, from the cache: {rate(caching.parse_all, texts[:1000]):.0f} texts a second")


def threads(texts: Sequence[str]) -> None:
    """By the clock, so both cores must be idle."""

    def seconds(jobs: int, cache: bool, part: Sequence[str]) -> float:
        with tempfile.TemporaryDirectory() as empty:
            os.environ["FUNCTORIAL_CACHE"] = empty
            start = time.perf_counter()
            English(cache=cache, jobs=jobs, progress=False).parse_all(part)
            return time.perf_counter() - start

    for name, cache in ("tags and trees", False), ("with diagrams, into the cache", True):
        seconds(2, cache, texts[::6])
        gains = [seconds(1, cache, texts[::6]) / seconds(2, cache, texts[::6]) for _ in range(3)]
        print(f"Two threads against one, {name}: {min(gains):.2f} to {max(gains):.2f} times")


def new_processes(texts: Sequence[str]) -> None:
    """Numba starts with nothing on disk, as after installing."""
    runs = {
        "The demo": ["-m", "functorial", "demo"],
        "First parse": ["-c", FIRST_PARSE],
        "First 300 texts, compiling the decoders": ["-c", FIRST_BATCH, *texts[:300]],
        "First 300 texts, once they are compiled": ["-c", FIRST_BATCH, *texts[300:600]],
    }
    with tempfile.TemporaryDirectory() as empty:
        env = os.environ | {"NUMBA_CACHE_DIR": empty, "FUNCTORIAL_CACHE": empty}
        for name, arguments in runs.items():
            start = time.perf_counter()
            subprocess.check_output([sys.executable, *arguments], env=env)
            print(f"{name}, in a new process: {time.perf_counter() - start:.1f} s")
        command = [sys.executable, "-c", PEAK_MEMORY]
        peak = subprocess.check_output(command, input="\n".join(texts).encode(), env=env)
    print(f"Peak memory for all of MR: {int(peak) * 1024 / 1e6:.0f} MB")


def main(
    data: Path,
    split: str = "test",
    spacy_model: Annotated[str, typer.Option(help="A name or a folder.")] = "en_core_web_sm",
    only: Annotated[
        str, typer.Option(help="speed, threads, start, accuracy, clauses or coverage.")
    ] = "",
) -> None:
    mr = column((data / "mr").glob("*.tsv"))
    parts = {
        "speed": lambda: speed(mr, spacy_model),
        "threads": lambda: threads(mr),
        "start": lambda: new_processes(mr),
        "accuracy": lambda: accuracy(data, split),
        "clauses": lambda: relative_clauses(data),
        "coverage": lambda: coverage(data),
    }
    for name in [only] if only else parts:
        with tempfile.TemporaryDirectory() as empty:
            os.environ["FUNCTORIAL_CACHE"] = empty
            parts[name]()


if __name__ == "__main__":
    typer.run(main)
