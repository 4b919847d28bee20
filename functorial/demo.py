"""Both tasks on the bundled grammars, in a few seconds."""

from functorial import Grammar, NeuralFunctor, learn

HIDDEN = 128
"""A cell so wide runs on torch alone. Numba would compile a narrower one, or a tensor functor's
loops, which takes longer after installing than the whole demo does."""


def run() -> None:
    animals = Grammar.load("animals")
    sentences, _ = animals.corpus()
    print(f"Missing words, learnt from {len(sentences)} sentences about animals", flush=True)
    lm = learn.MissingWord(NeuralFunctor(hidden=HIDDEN), grammar=animals, epochs=3, random_state=0)
    lm.fit(sentences)
    for text in "otters eat ___", "___ hunt rabbits", "grey wolves ___", "owls fly ___ dark woods":
        guesses = ", ".join(f"{word} {p:.0%}" for word, p in lm.top(text, k=3))
        print(f"  {text:<44}{guesses}")

    topics = Grammar.load("topics")
    (texts, labels), (unseen, answers) = topics.corpus(), topics.corpus("test")
    print(f"\nTopics, learnt from {len(texts)} labelled sentences", flush=True)
    clf = learn.Classifier(NeuralFunctor(hidden=HIDDEN), grammar=topics, epochs=6, random_state=0)
    clf.fit(texts, labels)
    for text, row in zip(unseen[:4], clf.predict_proba(unseen[:4]), strict=True):
        print(f"  {text:<44}{clf.classes_[row.argmax()]} {row.max():.0%}")
    print(f"  Accuracy on {len(unseen)} unseen sentences: {clf.score(unseen, answers):.0%}")
