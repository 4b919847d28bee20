"""Both tasks, in a few seconds."""

from functorial import Grammar, NeuralFunctor, learn

HIDDEN = 128
"""A cell so wide runs on torch alone. Numba would compile a narrower one, or a tensor functor's
loops, which takes longer after installing than the whole demo does."""
HOLES = [
    "The chef ___ a delicious meal.",
    "She poured herself a cup of ___.",
    "Lisbon is the ___ of Portugal.",
    "The children ___ playing outside.",
]


def run() -> None:
    print("Missing words, from the bundled model", flush=True)
    for text, ranking in zip(HOLES, learn.load("english").top_all(HOLES, k=3), strict=True):
        guesses = ", ".join(f"{word} {p:.0%}" for word, p in ranking)
        print(f"  {text:<44}{guesses}")

    topics = Grammar.load("topics")
    (texts, labels), (unseen, answers) = topics.corpus(), topics.corpus("test")
    print(f"\nTopics, learnt from {len(texts)} labelled sentences", flush=True)
    clf = learn.Classifier(NeuralFunctor(hidden=HIDDEN), grammar=topics, epochs=6, random_state=0)
    clf.fit(texts, labels)
    for text, row in zip(unseen[:4], clf.predict_proba(unseen[:4]), strict=True):
        print(f"  {text:<44}{clf.classes_[row.argmax()]} {row.max():.0%}")
    print(f"  Accuracy on {len(unseen)} unseen sentences: {clf.score(unseen, answers):.0%}")
