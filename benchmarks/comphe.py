"""The ComPhE paper's tables, and our best settings. Finished runs are kept in comphe.jsonl, in the
current folder, and are not repeated; several processes can share the work with --only."""

import json
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from statistics import fmean
from time import perf_counter
from typing import Any

from baselines import nbsvm, tfidf
from common import Rows, labelled, main, report, spread

from functorial import Grammar, PhraseFunctor, Transformer, learn
from functorial.phrase import Encoder

RESULTS, SEEDS = Path("comphe.jsonl"), 3
SETS = {  # train, validation (else a seeded tenth of train), test
    "mr": ("mr/train", None, "mr/test"),
    "sst2": ("sst2/train", "sst2/dev", "sst2/test"),
    "twitter": ("twitter/train", None, "twitter/test"),
    "twitter_no_emoticons": ("twitter/train_no_emoticons", None, "twitter/test_no_emoticons"),
    "offenseval": ("offenseval/train", None, "offenseval/dev"),  # the paper's test set
}
Fit = Callable[[Any], Any]


def comphe(fit: Fit, phrasing: str = "b2t", discoword: bool = False, **transformer: Any) -> Any:
    """The paper's setting: token vectors learnt from scratch, with positions added to them."""
    meanings = fit(learn.DisCoWord()) if discoword else None
    backend = Transformer(**{"positions": "sum"} | transformer)
    return fit(
        learn.Classifier(PhraseFunctor(phrasing, vectors=None, meanings=meanings), backend=backend)
    )


MODELS: dict[str, Callable[[Fit], Any]] = {
    "Transformer, no phrases": partial(comphe, phrasing="none"),
    "ComPhE, B2T": comphe,
    "ComPhE, T2B": partial(comphe, phrasing="t2b"),
    "ComPhE with DisCoWord": partial(comphe, discoword=True),
    "ComPhE with QSA": partial(comphe, attention="quantum"),
    "positions: none": partial(comphe, positions="none"),
    "positions: concatenated": partial(comphe, positions="concat"),
    "positions: relative": partial(comphe, positions="relative"),
    "bundled vectors": lambda fit: fit(learn.Classifier(PhraseFunctor())),
    "with naive Bayes": lambda fit: fit(learn.Classifier(PhraseFunctor(), bayes=True)),
}


def with_e5(fit: Fit) -> Any:
    functor = PhraseFunctor(meanings=Encoder("intfloat/e5-small-v2", prefix="query: "))
    return fit(learn.Classifier(functor))


@cache
def parsed(path: Path) -> Rows:
    texts, labels = labelled(path)
    return Grammar.load("english").parse_all(texts), labels


def run(data: Path, name: str, models: dict[str, Callable[[Fit], Any]]) -> None:
    train, dev, test = (file and parsed(data / f"{file}.tsv") for file in SETS[name])
    for title, make in models.items():
        lines = RESULTS.read_text().splitlines() if RESULTS.exists() else []
        runs = [r for r in map(json.loads, lines) if (r["set"], r["model"]) == (name, title)]
        for seed in range(len(runs), SEEDS):
            start = perf_counter()
            model = make(lambda m, s=seed: m.set_params(random_state=s).fit(*train, validation=dev))
            seconds = perf_counter() - start
            runs.append({"set": name, "model": title, "score": model.score(*test), "time": seconds})
            with RESULTS.open("a") as file:
                print(json.dumps(runs[-1]), file=file)
        slowest = max(r["time"] for r in runs)
        report(title, f"{spread([r['score'] for r in runs])} (at most {slowest:.0f} s)")


def part(name: str) -> Callable[[Path], None]:
    def tables(data: Path) -> None:
        rows = [labelled(data / f"{SETS[name][i]}.tsv") for i in (0, 2)]
        report("TF-IDF, NBSVM", f"{100 * tfidf(*rows):.1f}, {100 * nbsvm(*rows):.1f}")
        parses = parsed(data / f"{SETS[name][0]}.tsv")[0]
        functors = (PhraseFunctor(phrasing, vectors=None) for phrasing in ("none", "b2t", "t2b"))
        lengths = (fmean(len(F.phrases(parse)) for parse in parses) for F in functors)
        report("mean length: tokens, B2T, T2B", ", ".join(f"{n:.2f}" for n in lengths))
        run(data, name, MODELS)

    tables.__name__ = name
    return tables


def e5(data: Path) -> None:
    for name in "mr", "sst2":
        run(data, name, {f"{name}: e5-small-v2": with_e5})


if __name__ == "__main__":
    main(__doc__, *map(part, SETS), e5)
