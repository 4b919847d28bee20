"""Accuracy of TensorFunctor with default training, beside plain baselines."""

from pathlib import Path

from baselines import tfidf
from common import accuracy, labelled, main, mc_lexicon, report, spread, table

from functorial import TensorFunctor, learn
from functorial.english import English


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
    compare(data / "mc", mc_lexicon(data), {"n": 4, "s": 2})


def mr_bag_of_words(data: Path) -> None:
    compare(data / "mr", "bag-of-words", {"s": 2})


def mr_english(data: Path) -> None:
    compare(data / "mr", English(cache=False), {"n": 4, "s": 2}, seeds=3)


def compare(folder: Path, grammar: object, ob: dict[str, int], seeds: int = 5) -> None:
    clf = learn.Classifier(TensorFunctor(ob), grammar=grammar)
    report(f"{seeds} seeds", accuracy(clf, folder, seeds))
    rows = labelled(folder / "train.tsv"), labelled(folder / "test.tsv")
    report("TF-IDF with logistic regression", f"{100 * tfidf(*rows):.1f}")


if __name__ == "__main__":
    main(__doc__, flm, mc, mr_bag_of_words, mr_english)
