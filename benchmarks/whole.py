"""Every grammar, functor and task, from Python and the command line, at four sizes.

Each job runs in a new process. "Cold" is its time until the first fit and prediction are done,
imports included, and the later calls in it are "warm". The texts are distinct generated sentences
of about seven words, which every grammar parses, so no data folder is needed: give any path. A
child inherits this process's peak memory, so `one_sentence`, which trains here, comes last.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from itertools import count, pairwise, product
from pathlib import Path
from random import Random
from statistics import fmean, median
from time import perf_counter, time
from typing import Any

from common import main, report

import functorial
from functorial import Grammar

REPEATS = {1: 5, 1000: 5, 10_000: 4, 100_000: 1}
NOUNS = [f"{a}{b}s" for a in "bdfgklmnpt" for b in ("ird", "oat", "ole", "ish", "ark")]
ADJECTIVES, VERBS = ["big", "small", "old", "young", "sly"], ["eat", "see", "fear", "chase"]
TYPES = {"pregroup": ("n", "n n.l", "n.r s n.l"), "ccg": ("NP", "NP/NP", r"(S\NP)/NP")}
GRAMMARS = "english", *TYPES, "bag-of-words", "word-sequence"
FUNCTORS = "neural", "matrices", "network", "circuits", "channels", "phrases"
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
    if name == "neural":
        return functorial.NeuralFunctor()
    if name == "channels":
        return functorial.ChannelFunctor()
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


def job(grammar_name: str, functor: str, task: str, largest: str = "100000") -> dict[str, Any]:
    """Warm seconds at each size, for an epoch and for prediction, both with parsing.

    Smaller jobs are repeated on new texts, and averaged.
    """
    grammar, seeds = grammar_of(grammar_name), count()
    model = getattr(functorial.learn, task)(functor_of(functor), grammar=grammar, epochs=1)

    def fit(size: int) -> float:
        texts, labels = corpus(max(size, 8), next(seeds))
        given = [labels] if task in ("Classifier", "Regressor") else []
        return seconds(partial(model.fit, texts, *given))

    def predict(size: int) -> float:
        texts, _ = corpus(size, next(seeds))
        if task == "MissingWord":
            texts = [text.rpartition(" ")[0] + " ___" for text in texts]
        method = model.score_samples if task == "LanguageModel" else model.predict
        return seconds(partial(method, texts))

    repeats = REPEATS if int(largest) == max(REPEATS) else {1: 5, int(largest): 1}
    fit(1), predict(1)
    result: dict[str, Any] = {"ready": time()}
    fit(500)  # a job this large loads the compiled code
    for call in fit, predict:
        result[call.__name__] = [
            fmean(map(call, [size] * times)) for size, times in repeats.items()
        ]
    return result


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


def show(*names: str, note: str = "") -> list[float]:
    """Report a job, and return what ten times the input costs at each step from 1,000 texts."""
    start = time()
    output, cost = spawn(__file__, "--job", *names)
    result = json.loads(output)
    series = result["fit"], result["predict"]
    fit, predict = (", ".join(f"{x:.3g}" for x in times) for times in series)
    cells = f"{result['ready'] - start:.1f}", fit, predict, cost.split(", ")[1]
    report(", ".join(names) + note, " | ".join(cells))
    return [large / small for times in series for small, large in pairwise(times[1:])]


def pairings(_: Path) -> None:
    """Every grammar with every functor and task. Two jobs first fill the English parse cache."""
    shutil.rmtree(CACHE, ignore_errors=True)
    ratios = show("english", "matrices", "Classifier", note=", uncached")
    ratios += show("english", "matrices", "MissingWord", note=", holes uncached")
    for grammar, functor in product(GRAMMARS, FUNCTORS):
        for task in (*TASKS, "LanguageModel") if functor == "matrices" else TASKS:
            ratios += show(grammar, functor, task)
    report("ten times the input: median and worst cost", f"{median(ratios):.1f}, {max(ratios):.1f}")
    report(f"steps of {len(ratios)} that cost over 12", sum(ratio > 12 for ratio in ratios))


def quick(_: Path) -> None:
    """Every functor on a lexicon's sentences, at 1 and 10,000 texts."""
    for functor, task in product(FUNCTORS, TASKS[:2]):
        show("pregroup", functor, task, "10000")


def streaming(_: Path) -> None:
    """Prediction over files in which every row has a new word."""
    with tempfile.TemporaryDirectory() as folder:
        path, model = Path(folder, "rows.csv"), Path(folder, "model")
        for functor in "tensor", "circuit", "phrase":
            write_csv(path, zip(*corpus(100, 0), strict=True))
            options = "--functor", functor, "--grammar", "word-sequence", "--epochs", 1
            spawn("-m", "functorial", "train", path, "--out", model, "--force", *options)
            for size in 100_000, 1_000_000:
                write_csv(path, ((f"big birds eat x{i} and old moles", 0) for i in range(size)))
                report(
                    f"{functor}, {size:,} texts",
                    spawn("-m", "functorial", "predict", model, path)[1],
                )


def write_csv(path: Path, rows: Iterable[tuple[str, int]]) -> None:
    with path.open("w") as file:
        file.write("text,label\n")
        file.writelines(f"{text},{label}\n" for text, label in rows)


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
        times = [seconds(partial(model.predict, [row])) for row in rows]
        report(f"{type(model).__name__}, 25 words", f"{1000 * median(times):.1f} ms")


def command_line(_: Path) -> None:
    """Cold. `parse` fills the cache that the others read."""
    shutil.rmtree(CACHE, ignore_errors=True)
    report("--help", spawn("-m", "functorial", "--help")[1])
    report("demo", spawn("-m", "functorial", "demo")[1])
    with tempfile.TemporaryDirectory() as folder:
        path, model = Path(folder, "rows.csv"), Path(folder, "model")
        for size in REPEATS:
            write_csv(path, zip(*corpus(max(size, 8), size), strict=True))
            train = "train", path, "--out", model, "--force", "--epochs", 1
            for command in ("parse", path), train, ("predict", model, path):
                report(f"{command[0]}, {size:,} texts", spawn("-m", "functorial", *command)[1])


if __name__ == "__main__":
    if sys.argv[1:2] == ["--job"]:
        print(json.dumps(job(*sys.argv[2:])))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["FUNCTORIAL_CACHE"] = CACHE = f"{scratch}/cache"
            main(__doc__, quick, pairings, command_line, streaming, one_sentence)
