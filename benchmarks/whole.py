"""Every grammar, functor and task, from Python and the command line, at four sizes.

Each job runs in a new process. "Cold" is the whole process, imports included, and "warm" a second
call in it. The texts are distinct generated sentences of about seven words, which every grammar
parses, so no data folder is needed: give any path. A child inherits this process's peak memory, so
`one_sentence`, which trains here, comes last.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from random import Random
from time import perf_counter
from typing import Any

from common import main, report

import functorial
from functorial import Grammar

SIZES = 1, 1000, 10_000, 100_000
NOUNS = [f"{a}{b}s" for a in "bdfgklmnpt" for b in ("ird", "oat", "ole", "ish", "ark")]
ADJECTIVES, VERBS = ["big", "small", "old", "young", "sly"], ["eat", "see", "fear", "chase"]
TYPES = {"pregroup": ("n", "n n.l", "n.r s n.l"), "ccg": ("NP", "NP/NP", r"(S\NP)/NP")}
GRAMMARS = "english", *TYPES, "bag-of-words", "word-sequence"
FUNCTORS = "matrices", "network", "circuits", "phrases"
TASKS = "Classifier", "MissingWord", "Regressor"


def corpus(size: int, seed: int) -> tuple[list[str], list[int]]:
    random, texts = Random(seed), dict[str, int]()
    while len(texts) < size:
        left, right = (
            [*random.sample(ADJECTIVES, random.randint(1, 3)), random.choice(NOUNS)] for _ in "ab"
        )
        verb = random.choice(VERBS)
        texts[" ".join([*left, verb, *right])] = VERBS.index(verb) % 2
    return list(texts), list(texts.values())


def grammar_of(name: str) -> Grammar:
    if name not in TYPES:
        return Grammar.load(name)
    return Grammar(
        {
            w: t
            for words, t in zip((NOUNS, ADJECTIVES, VERBS), TYPES[name], strict=True)
            for w in words
        }
    )


def functor_of(name: str) -> Any:
    if name == "network":
        from functorial.tensor import EncodingNetwork

        return functorial.TensorFunctor({"n": 32, "s": 32}, EncodingNetwork())
    if name == "circuits":
        return functorial.CircuitFunctor({"n": 1, "s": 1})
    return (
        functorial.PhraseFunctor()
        if name == "phrases"
        else functorial.TensorFunctor({"n": 4, "s": 2})
    )


def seconds(call: Callable[[], object]) -> float:
    start = perf_counter()
    call()
    return perf_counter() - start


def job(grammar_name: str, functor: str, task: str) -> dict[str, list[float]]:
    """Warm seconds at each size: for parsing alone, or for an epoch and for prediction."""
    grammar, times = grammar_of(grammar_name), dict[str, list[float]]()
    for size in 100, *SIZES:
        (texts, labels), (unseen, _) = corpus(max(size, 8), size), corpus(size, size + 1)
        if not functor:
            calls = {"parse": lambda rows=unseen: grammar.parse_all(rows)}
        else:
            model = getattr(functorial.learn, task)(functor_of(functor), grammar=grammar, epochs=1)
            if task == "MissingWord":
                labels, unseen = None, [text.rpartition(" ")[0] + " ___" for text in unseen]
            calls = {
                "fit": lambda m=model, x=texts, y=labels: m.fit(x, y),
                "predict": lambda m=model, x=unseen: m.predict(x),
            }
        for name, call in calls.items():
            times.setdefault(name, []).append(seconds(call))
    return {name: row[1:] for name, row in times.items()}


def spawn(*arguments: object) -> tuple[str, str]:
    """A process's output, and its time and peak memory in words."""
    with tempfile.TemporaryFile("w+") as output:
        start = perf_counter()
        child = subprocess.Popen(
            [sys.executable, *map(str, arguments)], stdout=output, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0, arguments
        output.seek(0)
        return output.readline(), f"{perf_counter() - start:.1f} s, {usage.ru_maxrss / 1e6:.2f} GB"


def show(*names: str) -> None:
    output, cost = spawn(__file__, "--job", *names)
    for name, times in json.loads(output).items():
        cells = "".join(f"{time:10.3f}" for time in times)
        report(f"{' '.join(filter(None, names))}: {name}", f"{cells}   {cost.split(', ')[1]}")


def parsing(_: Path) -> None:
    for grammar in GRAMMARS:
        show(grammar, "", "")


def pairings(_: Path) -> None:
    """Every functor with every task, on one grammar; and the other grammars with one of them."""
    for functor in FUNCTORS:
        for task in TASKS:
            show("pregroup", functor, task)
    for grammar in set(GRAMMARS) - {"pregroup"}:
        show(grammar, "matrices", "Classifier")


def one_sentence(_: Path) -> None:
    """The default models on new English sentences, warm."""
    texts, labels = corpus(1000, 0)
    long = [
        f"{a} while {b}, and then {c}"
        for a, b, c in zip(*[iter(corpus(90, 1)[0])] * 3, strict=True)
    ]
    classifier = functorial.learn.Classifier(epochs=1).fit(texts, labels)
    filler = functorial.learn.MissingWord(epochs=1).fit(texts)
    for model, rows in (classifier, long), (filler, [f"{text} ___" for text in long]):
        times = sorted(seconds(lambda m=model, r=row: m.predict([r])) for row in rows)
        report(f"{type(model).__name__}, 25 words", f"{1000 * times[len(times) // 2]:.1f} ms")


def command_line(_: Path) -> None:
    """Cold."""
    report("--help", spawn("-m", "functorial", "--help")[1])
    report("demo", spawn("-m", "functorial", "demo")[1])
    with tempfile.TemporaryDirectory() as folder:
        path, model = Path(folder, "rows.csv"), Path(folder, "model")
        for size in SIZES:
            rows = zip(*corpus(max(size, 8), size), strict=True)
            path.write_text("text,label\n" + "".join(f"{text},{label}\n" for text, label in rows))
            train = "train", path, "--out", model, "--force", "--epochs", 1
            for command in ("parse", path), train, ("predict", model, path):
                report(f"{command[0]}, {size:,} texts", spawn("-m", "functorial", *command)[1])


if __name__ == "__main__":
    if sys.argv[1:2] == ["--job"]:
        print(json.dumps(job(*sys.argv[2:])))
    else:
        with tempfile.TemporaryDirectory() as os.environ["FUNCTORIAL_CACHE"]:
            main(__doc__, parsing, pairings, command_line, one_sentence)
