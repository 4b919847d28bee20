"""Accuracy of TensorFunctor with default training, beside plain baselines."""

from pathlib import Path
from time import perf_counter

from common import labelled, main, report, spread, table
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from functorial import Grammar, TensorFunctor, learn

MC_TYPES = {"N": "n", "ADJ": "n n.l", "TV": "n.r s n.l"}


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
    tagged = [
        text
        for split in ("train", "dev", "test")
        for text in labelled(data / "mc" / f"{split}_tagged.tsv")[0]
    ]
    pairs = [token.split("_") for text in tagged for token in text.split()]
    compare(data / "mc", {word: MC_TYPES[tag] for word, tag in pairs}, {"n": 4, "s": 2})


def mr_bag_of_words(data: Path) -> None:
    compare(data / "mr", "bag-of-words", {"s": 2})


def mr_english(data: Path) -> None:
    english = Grammar.load("english")
    english.cache = False
    compare(data / "mr", english, {"n": 4, "s": 2}, seeds=3)


def compare(folder: Path, grammar: object, ob: dict[str, int], seeds: int = 5) -> None:
    train, test = labelled(folder / "train.tsv"), labelled(folder / "test.tsv")
    scores, times = [], []
    for seed in range(seeds):
        start = perf_counter()
        clf = learn.Classifier(TensorFunctor(ob), grammar=grammar, random_state=seed).fit(*train)
        times.append(perf_counter() - start)
        scores.append(clf.score(*test))
    report(f"test accuracy, {seeds} seeds", spread(scores))
    report("seconds for the slowest fit, from raw text", f"{max(times):.1f}")
    tfidf = TfidfVectorizer(token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 2), sublinear_tf=True)
    baseline = make_pipeline(tfidf, LogisticRegression(C=10, solver="liblinear")).fit(*train)
    report("TF-IDF with logistic regression", f"{100 * baseline.score(*test):.1f}")


if __name__ == "__main__":
    main(__doc__, flm, mc, mr_bag_of_words, mr_english)
