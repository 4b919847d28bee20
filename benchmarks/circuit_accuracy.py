"""Accuracy of CircuitFunctor beside the published recipe and a bag of words; DisCoWord's cost."""

from pathlib import Path
from time import perf_counter

from baselines import nbsvm, tfidf
from common import accuracy, labelled, main, mc_lexicon, peak_gigabytes, report

from functorial import CircuitFunctor, Grammar, learn
from functorial.core.vectors import Vectors

OB = {"n": 1, "s": 1}


def discoword(data: Path) -> None:
    texts, labels = (
        a + b
        for a, b in zip(
            *(labelled(data / "mr" / f"{s}.tsv") for s in ("train", "test")), strict=True
        )
    )
    parses = Grammar.load("english").parse_all(texts)
    start = perf_counter()
    vectors = learn.DisCoWord(random_state=0).fit_transform(parses, labels)
    seconds, tokens = perf_counter() - start, sum(map(len, vectors))
    report(f"fit and transform of {tokens:,} tokens", f"{seconds:.0f} s, {peak_gigabytes():.2f} GB")


def mc(data: Path) -> None:
    clf = learn.Classifier(CircuitFunctor(OB, ansatz="iqp"), grammar=mc_lexicon(data))
    report("IQP", accuracy(clf, data / "mc"))


def sentiment(data: Path) -> None:
    glove = Vectors.load(next((data / "glove").glob("*.txt")))
    for name in "mr", "sst2":
        models = {
            "default": learn.Classifier(CircuitFunctor(OB)),
            "default, bag of words": learn.Classifier(CircuitFunctor(OB), grammar="bag-of-words"),
            "IQP, GloVe, SPSA": learn.DisCoWord.paper(glove),
        }
        for title, model in models.items():
            report(f"{name}: {title}", accuracy(model, data / name))
        rows = [labelled(data / name / f"{split}.tsv") for split in ("train", "test")]
        report(f"{name}: TF-IDF, NBSVM", f"{100 * tfidf(*rows):.1f}, {100 * nbsvm(*rows):.1f}")


if __name__ == "__main__":
    main(__doc__, discoword, mc, sentiment)
