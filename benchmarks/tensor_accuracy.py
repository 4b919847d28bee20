"""Accuracy of TensorFunctor with default training, beside plain baselines."""

from pathlib import Path

from baselines import tfidf
from common import accuracy, labelled, main, mc_lexicon, report, spread, table

from functorial import TensorFunctor, learn


def flm(data: Path) -> None:
    lexicon: dict[str, list[str]] = {}
    for row in table(data / "flm" / "vocabulary.tsv"):
        lexicon.setdefault(row["word"], []).append(row["pregroup_type"])
    train, test = table(data / "flm" / "train.tsv"), table(data / "flm" / "test.tsv")
    runs = []
    for seed in range(10):
        lm = learn.MissingWord(TensorFunctor({"n": 7, "s": 1}), grammar=lexicon, random_state=seed)
        lm.fit([row["text"] for row in train], [row["target"] for row in train])
        runs.append(list(zip(lm.predict([row["text"] for row in test]), test, strict=True)))
    published = [[(row["published_prediction"], row) for row in test]]
    for name, results in ("10 seeds", runs), ("published", published):
        exact = [sum(word == row["target"] for word, row in run) for run in results]
        attested = [sum(word in row["attested"].split() for word, row in run) for run in results]
        report(
            f"{name}: exact, attested of {len(test)}", f"{spread(exact, 1)}, {spread(attested, 1)}"
        )


def mc(data: Path) -> None:
    clf = learn.Classifier(TensorFunctor({"n": 4, "s": 2}), grammar=mc_lexicon(data))
    report("5 seeds", accuracy(clf, data / "mc"))
    report_tfidf(data / "mc")


def mr(data: Path) -> None:
    grammar_and_bag(data / "mr")


def sst2(data: Path) -> None:
    grammar_and_bag(data / "sst2")


def grammar_and_bag(folder: Path) -> None:
    """One functor, on English diagrams and on a bag of words."""
    for grammar in "english", "bag-of-words":
        clf = learn.Classifier(TensorFunctor({"n": 4, "s": 2}), grammar=grammar)
        report(f"{grammar}, 5 seeds", accuracy(clf, folder))
    report_tfidf(folder)


def banking77(data: Path) -> None:
    """Many classes, on wide wires."""
    clf = learn.Classifier(TensorFunctor({"n": 32, "s": 32}))
    report("english, 1 seed", accuracy(clf, data / "banking77", seeds=1))


def report_tfidf(folder: Path) -> None:
    rows = labelled(folder / "train.tsv"), labelled(folder / "test.tsv")
    report("TF-IDF with logistic regression", f"{100 * tfidf(*rows):.1f}")


if __name__ == "__main__":
    main(__doc__, flm, mc, mr, sst2, banking77)
