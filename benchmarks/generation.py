"""Perplexity beside a Kneser-Ney trigram, and sampling with a discriminator, as GPT-2 judges it."""

import gzip
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from random import Random
from statistics import fmean
from time import process_time
from typing import Any

import numpy as np
import torch
from common import main, report, spread
from language import ENGLISH, sick
from ngrams import KneserNey
from sklearn.metrics import roc_auc_score

from functorial import NeuralFunctor, Parse, learn
from functorial.syntax import WordSequence

SEEDS = 3
SAMPLES, CANDIDATES = 300, 8
WIKI_TRAIN, WIKI_TEST, WIKI_EPOCHS = 100_000, 30_000, 4
SEQUENCE = WordSequence(lowercase=False)


def without_grammar(parses: Sequence[Parse]) -> list[Parse]:
    return [SEQUENCE.parse_tokens(parse.tokens) for parse in parses]


def trigram(lm: learn.LanguageModel, train: Sequence[Parse], test: Sequence[Parse]) -> float:
    """Its perplexity over the model's vocabulary. It also counts the texts that were held out."""
    known = set(lm.words_)
    counted, scored = (
        [[word if word in known else "<unk>" for word in parse.tokens] for parse in part]
        for part in (train, test)
    )
    return KneserNey(counted, len(known)).perplexity(scored)


@cache
def on_sick(data: Path, seed: int) -> learn.LanguageModel:
    return learn.LanguageModel(random_state=seed).fit(sick(data)[0])


def perplexity(data: Path) -> None:
    train, test = sick(data)
    start = process_time()
    models = [on_sick(data, seed) for seed in range(SEEDS)]
    report("seconds of processor time a fit", f"{(process_time() - start) / SEEDS:.0f}")
    report("words and dependencies", spread([lm.perplexity(test) for lm in models], 1))
    report("Kneser-Ney trigram", spread([trigram(lm, train, test) for lm in models], 1))


def words_alone(data: Path) -> None:
    train, test = map(without_grammar, sick(data))
    models = (learn.LanguageModel(grammar=SEQUENCE, random_state=seed) for seed in range(SEEDS))
    report("words alone", spread([lm.fit(train).perplexity(test) for lm in models], 1))


def from_scratch(data: Path) -> None:
    train, test = sick(data)
    lm = learn.LanguageModel(NeuralFunctor(vectors=None), random_state=0).fit(train)
    report("words and dependencies, with no pretrained vectors", f"{lm.perplexity(test):.1f}")


def tensors(data: Path) -> None:
    train, test = sick(data)
    lm = learn.LanguageModel(slack=0.2, validation_fraction=0.05, random_state=0).fit(train)
    report("words and diagram", f"{lm.perplexity(test):.1f}")
    report("Kneser-Ney trigram", f"{trigram(lm, train, test):.1f}")
    logs = np.array([(lm.structures_.log_probability(p), len(p.words) + 1) for p in test])
    cost, words = logs[np.isfinite(logs[:, 0])].sum(axis=0)
    report("the structure's factor in the first", f"{np.exp(-cost / words):.2f}")


def wiki_sentences(path: Path, most_words: int) -> list[Parse]:
    """The file's own tokens, with a text for each heading, and for each stretch up to a " . "."""
    sentences, words = [], 0
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        for line in lines:
            sentences += filter(None, map(str.split, line.replace(" . ", " . \n").split("\n")))
            words += len(line.split())
            if words >= most_words:
                break
    return [ENGLISH.parse_tokens(tokens) for tokens in sentences]


def wikitext(data: Path) -> None:
    train = wiki_sentences(data / "wikitext2" / "train.txt.gz", WIKI_TRAIN)
    test = wiki_sentences(data / "wikitext2" / "test.txt.gz", WIKI_TEST)
    lm = learn.LanguageModel(epochs=WIKI_EPOCHS, validation_fraction=0, random_state=0)
    for name, grammar, read in (
        ("words alone", SEQUENCE, without_grammar),
        ("words and dependencies", ENGLISH, list),
    ):
        start = process_time()
        lm.set_params(grammar=grammar).fit(read(train))
        seconds = process_time() - start
        report(name, f"{lm.perplexity(read(test)):.1f} ({seconds:.0f} s)")
    report("Kneser-Ney trigram", f"{trigram(lm, train, test):.1f}")
    known = set(lm.words_) - {"<unk>"}
    unknown = fmean(word not in known for parse in test for word in parse.tokens)
    report("vocabulary; test words outside it", f"{len(lm.words_):,}; {unknown:.1%}")


@cache
def judge() -> tuple[Any, Any]:
    from transformers import AutoModelForCausalLM, AutoTokenizer

    name = "distilbert/distilgpt2"
    return AutoTokenizer.from_pretrained(name), AutoModelForCausalLM.from_pretrained(name)


@torch.no_grad()
def judged(texts: Sequence[str]) -> float:
    """The judge's perplexity by word piece, with a capital and a full stop put on each text."""
    tokeniser, model = judge()
    by_length = defaultdict(list)
    for text in texts:
        pieces = tokeniser.encode(text.capitalize().rstrip(" .") + ".")
        by_length[len(pieces)].append([tokeniser.bos_token_id, *pieces])
    losses = []
    for rows in map(torch.tensor, by_length.values()):
        scores = model(rows[:, :-1]).logits.flatten(0, 1)
        losses.append(
            torch.nn.functional.cross_entropy(scores, rows[:, 1:].flatten(), reduction="none")
        )
    return torch.cat(losses).mean().exp().item()


def figures(texts: Sequence[str], seen: set[str]) -> dict[str, float]:
    rows = [text.split() for text in texts]
    pairs = [pair for row in rows for pair in pairwise(row)]
    pairs = pairs[: 6 * SAMPLES]  # as many of each sampler's, since more would repeat more
    return {
        "the judge's perplexity": judged(texts),
        "distinct pairs of words, %": 100 * len(set(pairs)) / len(pairs),
        "texts not in the corpus, %": 100 * fmean(text not in seen for text in texts),
        "words a text": fmean(map(len, rows)),
    }


def by_own_score(lm: learn.LanguageModel, seed: int) -> list[str]:
    """The control: the same resampling, by the inverse of the model's own perplexity."""
    pool, random = lm.sample(SAMPLES * CANDIDATES, random_state=seed), Random(seed)
    weights = np.exp(lm.score_samples(pool) / [len(text.split()) + 1 for text in pool])
    groups = zip(np.reshape(pool, (SAMPLES, -1)), weights.reshape(SAMPLES, -1), strict=True)
    return [str(random.choices(texts, own)[0]) for texts, own in groups]


def adversarial(data: Path) -> None:
    train, test = sick(data)
    seen, real = {" ".join(p.tokens) for p in train}, [" ".join(p.tokens) for p in test]
    results, areas = defaultdict(list), []
    for seed in range(SEEDS):
        lm = on_sick(data, seed)
        critic = lm.train_discriminator(train, random_state=seed)
        fresh = seed + SEEDS  # so that these samples are not those that it learnt from
        plain = lm.sample(SAMPLES, random_state=fresh)
        known = set(lm.words_)  # an unknown word would give a real text away
        unseen = [text for text in real if known.issuperset(text.split())]
        chances = critic.predict_proba(unseen + plain)[:, 0]
        areas.append(roc_auc_score([1] * len(unseen) + [0] * len(plain), chances))
        chosen = lm.sample(SAMPLES, random_state=fresh, discriminator=critic, candidates=CANDIDATES)
        results["plain samples"].append(figures(plain, seen))
        results["by the discriminator's odds"].append(figures(chosen, seen))
        results["by the model's own score"].append(figures(by_own_score(lm, fresh), seen))
    results["real test texts"].append(figures(real[:SAMPLES], seen))
    report("the discriminator's AUC on test texts, %", spread(areas))
    for name, runs in results.items():
        for figure in runs[0]:
            report(f"{name}: {figure}", spread([run[figure] for run in runs], 1))


if __name__ == "__main__":
    main(__doc__, perplexity, words_alone, from_scratch, tensors, wikitext, adversarial)
