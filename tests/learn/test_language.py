"""The normalised language model against enumeration."""

from collections import Counter
from itertools import product
from random import Random

import numpy as np
import pytest
from scipy.stats import chisquare

from functorial import FunctorialError, Grammar, TensorFunctor, learn
from functorial.syntax.structures import Structures

WORDS = {"cats": "n", "fish": ["n", "n.r s"], "eat": ["n.r s n.l", "n.r s"], "so": "s.r s"}
CORPUS = ["cats eat fish", "cats eat", "fish fish", "cats fish", "fish eat cats", "cats eat so"] * 2


def texts_up_to(length, words=WORDS):
    return [" ".join(row) for n in range(length + 1) for row in product(words, repeat=n)]


def fitted(slack, grammar=WORDS, corpus=CORPUS):
    F = TensorFunctor({"n": 3, "s": 2})
    return learn.LanguageModel(F, grammar=grammar, slack=slack, epochs=8, random_state=0).fit(
        corpus
    )


@pytest.fixture(scope="module")
def lm():
    return fitted(slack=0)


@pytest.fixture(scope="module")
def chances(lm):
    """Of every sentence of up to six words, which is all but 1% of the whole."""
    texts = list(filter(lm.grammar_.accepts, texts_up_to(6)))
    return dict(zip(texts, np.exp(lm.score_samples(texts)), strict=True))


def test_probabilities_sum_to_one(lm, chances):
    longer = [f"{start}{' so' * n}" for start in ("___ ___", "___ ___ ___") for n in range(40)]
    structures = {p for text in longer for p, _ in lm.grammar_.best(text.replace("so", "___"), 9)}
    assert sum(np.exp(lm.structures_.log_probability(p)) for p in structures) == pytest.approx(1)
    short = sum(np.exp(lm.structures_.log_probability(p)) for p in structures if len(p.words) <= 6)
    assert sum(chances.values()) == pytest.approx(short, rel=1e-5)


def test_with_slack_every_string_of_a_length_shares_that_length_s_mass():
    model = fitted(0.3, "word-sequence", ["a b", "b", "b a", "a c"])
    for length in 1, 2, 3:
        texts = [" ".join(row) for row in product(["a", "b", "other"], repeat=length)]
        total = np.exp(model.score_samples(texts)).sum()
        assert total == pytest.approx(np.exp(model.score_samples(["___ " * length]))[0], rel=1e-5)
    assert np.exp(model.score_samples(["___ " * n for n in range(60)])).sum() == pytest.approx(
        1, abs=1e-4
    )


def test_samples_follow_the_probabilities(lm, chances):
    counts = Counter(lm.sample(1500, random_state=0))
    common = [text for text, chance in chances.items() if chance > 0.01]
    observed, expected = [counts[t] for t in common], [1500 * chances[t] for t in common]
    assert (
        chisquare([*observed, 1500 - sum(observed)], [*expected, 1500 - sum(expected)]).pvalue
        > 0.01
    )
    assert all(map(lm.grammar_.accepts, counts))


def test_several_holes_are_filled_jointly(lm, chances):
    fitting = {
        f"{t.split()[0]} {t.split()[2]}": p
        for t, p in chances.items()
        if t.split()[1:-1] == ["eat"]
    }
    expected = {words: p / sum(fitting.values()) for words, p in fitting.items() if p}
    assert dict(lm.top("___ eat ___", k=20)) == pytest.approx(expected, rel=1e-4)
    counts = Counter(lm.sample(300, "___ eat ___", random_state=0))
    assert counts["cats eat fish"] / 300 == pytest.approx(expected["cats fish"], abs=0.08)


def test_perplexity_explanations_and_saving(lm, chances, tmp_path):
    lm.save(tmp_path)
    back = learn.load(tmp_path)
    assert back.perplexity(["cats eat fish"]) == pytest.approx(chances["cats eat fish"] ** (-1 / 4))
    assert back.sample(5, random_state=1) == lm.sample(5, random_state=1)
    rest = chances["cats eat fish"] + chances["fish eat fish"]
    assert back.explain("cats eat fish").words[0][1] == pytest.approx(
        np.log(chances["cats eat fish"] / rest), abs=1e-5
    )


def test_english_structures_come_back_from_the_rules():
    texts = ["The owl that we saw hoots. It flew away!", "so very cute", "Did you not eat?"]
    parses = Grammar.load("english").parse_all(texts)
    structures, random = Structures.fit((p, 1) for p in parses), Random(0)
    assert all(structures.log_probability(p) > -np.inf for p in parses)
    for _ in range(20):
        sample = structures.sample(random)
        assert (
            sample.diagram.cod == parses[0].diagram.cod
            and structures.log_probability(sample) > -np.inf
        )
    model = learn.LanguageModel(TensorFunctor({"n": 8, "s": 8}), min_count=1, epochs=5).fit(texts)
    assert np.isfinite(model.perplexity(["Colourless green ideas sleep furiously", ""]))
    assert len(model.sample(2, "The ___ hoots ___", random_state=0)[0].split()) == 4


def test_the_unknown_word_is_never_offered(tmp_path):
    (path := tmp_path / "a.txt").write_text("\n".join(f"cats see {w}" for w in ["cats", *"abcdef"]))
    lm = learn.LanguageModel(TensorFunctor({"s": 4}), grammar="word-sequence", epochs=20).fit(path)
    assert {word for word, _ in lm.top("cats see ___")} == {"cats", "see"}
    assert lm.sample(1, "cats ___ zyzzyvas")[0].endswith(" zyzzyvas")
    with pytest.raises(FunctorialError, match="no texts"):
        lm.perplexity([])


def test_other_functors_are_refused():
    with pytest.raises(FunctorialError, match="whose ar is not given"):
        learn.LanguageModel(TensorFunctor({"n": 1}, {}), grammar=WORDS).fit(CORPUS)
