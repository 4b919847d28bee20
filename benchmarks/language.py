"""Missing words and the encoding network, beside counts, DistilBERT and a bag of words."""

import tempfile
from functools import cache
from pathlib import Path
from random import Random
from time import perf_counter
from typing import Any

import numpy as np
import reasoning
import torch
from common import accuracy, labelled, main, peak_gigabytes, report, spread, table
from ngrams import Neighbours

from functorial import Grammar, Parse, TensorFunctor, learn
from functorial.tensor import EncodingNetwork

MASKED = 1000  # holes in the setting where only the masked text is parsed
ENGLISH = Grammar.load("english")


def network(width: int = 32) -> TensorFunctor:
    return TensorFunctor({"n": width, "s": width}, EncodingNetwork(positive=True))


@cache
def sick(data: Path) -> tuple[list[Parse], list[Parse]]:
    """The distinct sentences in lower case, and a seeded tenth of them to test on."""
    rows = [
        row for split in ("train", "dev", "test") for row in table(data / "sick" / f"{split}.tsv")
    ]
    texts = sorted({row[f"sentence_{side}"].lower().strip() for row in rows for side in "AB"})
    Random(0).shuffle(texts)
    parses = ENGLISH.parse_all(texts)
    return parses[len(texts) // 10 :], parses[: len(texts) // 10]


def million_words(data: Path) -> None:
    files = "mr/train", "mr/test", "sst2/train", "twitter/train", "offenseval/train"
    texts = [text for file in files for text in labelled(data / f"{file}.tsv")[0]]
    texts += [" ".join(parse.words) for part in sick(data) for parse in part]
    lengths = [
        len(p.words)
        for i in range(0, len(texts), 5000)
        for p in ENGLISH.parse_all(texts[i : i + 5000])
    ]
    while sum(lengths) < 1_000_000:  # the sets hold a little less, so some come twice
        texts, lengths = texts + texts[:1000], lengths + lengths[:1000]
    marks = [perf_counter()]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "corpus.txt")).write_text("\n".join(texts), encoding="utf-8")
        lm = learn.MissingWord(epochs=1, callbacks=[lambda *_: marks.append(perf_counter())]).fit(
            path
        )
    name = f"{sum(lengths):,} words of {len(lm.words_):,} kinds: counting and an epoch"
    report(name, f"{marks[1] - marks[0]:.0f} s, {peak_gigabytes():.1f} GB")


def missing_words(data: Path) -> None:
    train, test = sick(data)
    holes = [(p, k, i) for p in test for k, i in enumerate(p.alignment())]
    masked, answers = [p.replaced(i, "___") for p, _, i in holes], [p.words[k] for p, k, _ in holes]
    scores, counts = [], Neighbours(train)
    for seed in range(3):
        marks = [perf_counter()]
        lm = learn.MissingWord(
            random_state=seed, callbacks=[lambda *_, m=marks: m.append(perf_counter())]
        )
        scores.append(lm.set_params(validation_fraction=0.05).fit(train).score(masked, answers))
    rate = 0.95 * sum(len(p.words) for p in train) / np.median(np.diff(marks))
    report("SICK, the hole's type given", f"{spread(scores)} ({marks[-1] - marks[0]:.0f} s)")
    right = [counts.predict(p.words, k, p.types[k]) == p.words[k] for p, k, _ in holes]
    report("  neighbour counts", f"{100 * np.mean(right):.1f}")
    report(f"  holes a second in training, {len(lm.words_):,} words", f"{rate:,.0f}")
    from_text("SICK", lm, counts, test)
    train, test = (
        ENGLISH.parse_all(labelled(data / "mr" / f"{s}.tsv")[0]) for s in ("train", "test")
    )
    from_text("MR", learn.MissingWord(epochs=6, random_state=0).fit(train), Neighbours(train), test)


@torch.no_grad()
def from_text(name: str, lm: Any, counts: Neighbours, test: list[Parse]) -> None:
    from transformers import pipeline

    holes = Random(0).sample([(p.words, k) for p in test for k in range(len(p.words))], MASKED)
    texts = [" ".join([*words[:k], "___", *words[k + 1 :]]) for words, k in holes]
    bert = pipeline("fill-mask", "distilbert/distilbert-base-uncased", top_k=1)
    guesses = {
        "functorial": lm.predict(texts),
        "neighbour counts": [counts.predict(words, k, None) for words, k in holes],
        "DistilBERT, not fine-tuned": [
            bert(t.replace("___", "[MASK]"))[0]["token_str"] for t in texts
        ],
    }
    for model, found in guesses.items():
        right = [word == words[k] for word, (words, k) in zip(found, holes, strict=True)]
        report(f"{name}, from the masked text: {model}", f"{100 * np.mean(right):.1f}")


def classification(data: Path) -> None:
    for name in "mr", "sst2":
        for grammar in "english", "bag-of-words":
            report(
                f"{name}, {grammar}",
                accuracy(learn.Classifier(network(), grammar=grammar), data / name),
            )


def structure(data: Path) -> None:
    train, test = (
        reasoning.examples(4000, range(3), seed=0),
        reasoning.examples(1000, range(5, 7), seed=2),
    )
    longest = max(len(text.split()) for text in train[0])
    assert all(len(text.split()) > longest for text in test[0])
    for name, grammar in ("its lexicon", reasoning.LEXICON), ("bag of words", "bag-of-words"):
        models = (
            learn.Classifier(network(), grammar=grammar, random_state=seed) for seed in range(5)
        )
        report(name, spread([model.fit(*train).score(*test) for model in models]))


def explanations(data: Path) -> None:
    """Words are masked in the text, which is then parsed again."""
    clf = learn.Classifier(random_state=0).fit(*labelled(data / "mr" / "train.tsv"))
    random = Random(0)
    parses = ENGLISH.parse_all(random.sample(labelled(data / "mr" / "test.tsv")[0], 300))
    parses = [parse for parse in parses if len(parse.words) > 6]
    choices = {
        "ranked highest": [np.argsort([-x for _, x in clf.explain(p).words])[:3] for p in parses],
        "at random": [random.sample(range(len(p.words)), 3) for p in parses],
    }
    for name, chosen in choices.items():
        texts = [
            " ".join("___" if i in own else word for i, word in enumerate(p.words))
            for p, own in zip(parses, chosen, strict=True)
        ]
        changed = np.mean(clf.predict(texts) != clf.predict(parses))
        report(f"predictions changed by masking 3 words {name}", f"{100 * changed:.0f}%")


if __name__ == "__main__":
    main(__doc__, million_words, missing_words, classification, structure, explanations)
