"""The neural language model against enumeration, and sampling with a discriminator."""

from collections import Counter
from itertools import product
from random import Random

import numpy as np
import pytest
import torch
from scipy.stats import chisquare

from functorial import FunctorialError, Grammar, NeuralFunctor, Parse, TensorFunctor, learn
from functorial.learn.tasks import adversarial
from functorial.neural import softmax
from functorial.neural.derivations import LEFT, RIGHT, STOP, derivation, graph_of

WORDS = "a", "b", "other"
HEADS = {1: [0], 2: [2, 0], 3: [2, 0, 2], 4: [2, 0, 4, 2]}
TEXTS = ["a b", "b", "b a", "a b a", "a b b", "a c"]


def tree(text):
    heads = HEADS[len(text.split())]
    relations = ["dep" if head else "root" for head in heads]
    return Parse.from_dependencies(text.split(), heads, relations)


def fitted(corpus, epochs=10, **settings):
    functor = NeuralFunctor(8, vectors=None, update=True)
    return learn.LanguageModel(functor, epochs=epochs, random_state=0, **settings).fit(corpus)


@pytest.fixture(scope="module")
def with_joins():
    return fitted(list(map(tree, TEXTS)))


@pytest.fixture(scope="module")
def sequence():
    return fitted(TEXTS, grammar="word-sequence")


def prefixes(length):
    """Every sequence of so many words and joins, possible or not."""
    return list(product([0, 1, 2, LEFT, RIGHT], repeat=length))


def is_possible(steps):
    return bool((np.cumsum([1 if step >= 0 else -1 for step in steps]) > 0).all())


@torch.no_grad()
def step_chances(lm, sequences):
    """For possible sequences of one length: the chance of each step, and then of a stop."""
    logs = lm.backend_(lm.functor_, [np.array([*steps, STOP]) for steps in sequences])
    return logs.view(len(sequences), -1).double().exp().numpy()


def test_derivations_that_stop_and_those_that_go_on_add_up_to_one(with_joins):
    stopped = 0.0
    for length in range(6):
        chances = step_chances(with_joins, list(filter(is_possible, prefixes(length))))
        assert stopped + chances[:, :-1].prod(axis=1).sum() == pytest.approx(1, abs=1e-5)
        stopped += chances.prod(axis=1).sum()
    assert 0.3 < stopped < 1


def test_without_joins_the_scores_of_texts_add_up_to_one(sequence):
    texts = [" ".join(row) for length in range(5) for row in product(WORDS, repeat=length)]
    longer = step_chances(sequence, list(product(range(3), repeat=5)))[:, :-1].prod(axis=1).sum()
    assert np.exp(sequence.score_samples(texts)).sum() + longer == pytest.approx(1, abs=1e-5)
    assert longer < 0.5


def test_a_score_is_that_of_the_parse_s_own_derivation(with_joins):
    a, b = map(with_joins.words_.index, "ab")
    expected = step_chances(with_joins, [(a, b, LEFT, 2, RIGHT)]).prod()
    assert np.exp(with_joins.score_samples([tree("a b unseen")])) == pytest.approx(expected, 1e-5)


def test_a_derivation_makes_the_dependencies_of_english_texts():
    texts = ["The owl that we saw hoots. It flew away!", "Did you not eat the fresh fish?"]
    for parse in Grammar.load("english").parse_all(texts):
        graph, _ = graph_of([derivation(range(len(parse.tokens)), parse.heads)], parse.tokens)
        head_words, heads = list(range(len(parse.tokens))), [0] * len(parse.tokens)
        for head, dependent in graph.reads.reshape(-1, 2):
            heads[head_words[dependent]] = head_words[head] + 1
            head_words.append(head_words[head])
        assert heads == list(parse.heads) and len(graph.outputs) == heads.count(0)


def test_a_crossing_dependency_is_left_unjoined():
    assert derivation([0, 1, 2, 3], [3, 4, 0, 3]).tolist() == [0, 1, 2, 3, STOP]


def test_words_in_several_bands_are_normalised_together(monkeypatch):
    monkeypatch.setattr(softmax, "BAND", 3)
    layer, states = softmax.BandedSoftmax(dim=4, words=8), torch.randn(8, 4)
    torch.testing.assert_close(layer(states).exp().sum(dim=1), torch.ones(8))
    torch.testing.assert_close(layer.of(states, np.arange(8)), layer(states).diagonal())


@pytest.mark.parametrize(("model", "read"), [("with_joins", tree), ("sequence", str)])
def test_holes_are_summed_over_and_filled_jointly(model, read, request):
    lm, template = request.getfixturevalue(model), read("___ b ___ a")
    fillings = list(product(WORDS, repeat=2))
    chances = np.exp(lm.score_samples([read(f"{x} b {y} a") for x, y in fillings]))
    assert np.exp(lm.score_samples([template]))[0] == pytest.approx(chances.sum(), rel=1e-4)
    shares = dict(zip(map(" ".join, fillings), chances / chances.sum(), strict=True))
    known = {filling: share for filling, share in shares.items() if "other" not in filling}
    assert dict(lm.top(template, k=20)) == pytest.approx(known, rel=1e-4)
    counts = Counter(lm.sample(400, template, random_state=0))
    assert set(counts) <= {f"{x} b {y} a" for x, y in product("ab", repeat=2)}
    assert counts["a b a a"] / 400 == pytest.approx(known["a a"] / sum(known.values()), abs=0.08)


def test_samples_follow_the_sum_over_derivations():
    lm = fitted([tree(text) for text in TEXTS[:-1]], min_count=1)
    with torch.no_grad():
        lm.backend_.softmax.bands[0].bias[-1] = -50  # no "<unk>", which samples leave out
    chances = Counter()
    for length in range(6):
        sequences = list(filter(is_possible, prefixes(length)))
        for steps, own in zip(sequences, step_chances(lm, sequences), strict=True):
            chances[" ".join(lm.words_[step] for step in steps if step >= 0)] += own.prod()
    common = [text for text, chance in chances.items() if chance > 0.01 and len(text.split()) < 4]
    counts = Counter(lm.sample(2000, random_state=0))
    observed, expected = [counts[t] for t in common], [2000 * chances[t] for t in common]
    test = chisquare([*observed, 2000 - sum(observed)], [*expected, 2000 - sum(expected)])
    assert len(common) > 3 and test.pvalue > 0.01


def test_a_word_is_explained_by_what_comes_before_it(with_joins):
    a, b = map(with_joins.words_.index, "ab")
    first, second, join, third, _, _ = np.log(step_chances(with_joins, [(a, b, LEFT, a, RIGHT)]))[0]
    found = [log for _, log in with_joins.explain(tree("a b a")).words]
    assert found == pytest.approx([first, second, join + third], abs=1e-5)


def test_the_default_for_english_learns_its_corpus_and_is_saved(tmp_path):
    texts = ["The owl hoots.", "The cat eats fish.", "The owl eats mice. It flies away!"]
    lm = learn.LanguageModel(min_count=1, epochs=30, random_state=0).fit(texts)
    lm.save(tmp_path)
    back = learn.load(tmp_path)
    assert isinstance(back.functor_, NeuralFunctor) and back.perplexity(texts) < 2
    assert back.top("The ___ eats fish.", k=1)[0][0] == "cat"
    assert back.sample(5, random_state=1) == lm.sample(5, random_state=1)
    assert back.sample(1, "Zebras ___ fish.")[0].startswith("Zebras ")
    odd = ["", "Colourless green ideas", "Purple new thoughts", *texts]
    alone = [back.score_samples([text])[0] for text in odd]
    assert lm.score_samples(odd) == pytest.approx(alone, rel=1e-4) and np.isfinite(alone).all()
    assert back.similarity("zebras", "yaks") == pytest.approx(1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"grammar": "bag-of-words"}, "generates dependencies"),
        ({"grammar": "word-sequence", "slack": 0.1}, "slack has no effect"),
    ],
)
def test_what_a_neural_functor_cannot_use_is_refused(settings, message):
    with pytest.raises(FunctorialError, match=message):
        fitted(TEXTS, **settings)


def test_meanings_that_see_later_words_are_refused():
    functor = NeuralFunctor(8, vectors=None, meanings=TensorFunctor({"s": 2}))
    with pytest.raises(FunctorialError, match="later words"):
        learn.LanguageModel(functor, grammar="word-sequence").fit(TEXTS)


def test_resampling_by_the_true_odds_approaches_the_real_distribution():
    real, sampled = {"x": 0.7, "y": 0.2, "z": 0.1}, {"x": 0.2, "y": 0.3, "z": 0.5}

    class Perfect(learn.Classifier):
        classes_ = "real", "sample"

        def predict_proba(self, texts):
            both = np.array([(real[text], sampled[text]) for text in texts])
            return both / both.sum(axis=1, keepdims=True)

    def sampler(n, random=Random(0)):  # noqa: B008
        return random.choices(list(sampled), list(sampled.values()), k=n)

    for candidates, expected in (1, sampled), (64, real):
        counts = Counter(adversarial.resample(2000, sampler, Perfect(), candidates, Random(0)))
        assert {t: n / 2000 for t, n in counts.items()} == pytest.approx(expected, abs=0.035)


def test_a_classifier_of_your_own_steers_the_samples_to_the_real_texts():
    texts = ["cats", "dogs"] * 30
    animals = ["cats", "dogs", "owls", "bees", "ants", "eels"] * 2
    lm = fitted(animals, epochs=40, grammar="word-sequence", learning_rate=0.05)
    functor = NeuralFunctor(16, vectors=None)
    classifier = learn.Classifier(functor, grammar="word-sequence", validation_fraction=0)
    critic = lm.train_discriminator(texts, classifier.set_params(random_state=0), random_state=0)
    plain = lm.sample(40, random_state=0)
    chosen = lm.sample(40, random_state=0, discriminator=critic, candidates=24)
    assert sum(text in texts for text in plain) < 20
    assert sum(text in texts for text in chosen) > 32
    assert set(texts) <= set(chosen) and not hasattr(classifier, "history_")


def test_the_default_discriminator_trains_a_copy_of_the_model_and_is_saved(sequence, tmp_path):
    before = sequence.score_samples(TEXTS)
    critic = sequence.train_discriminator(["a b a"] * 3, random_state=0)
    assert (sequence.score_samples(TEXTS) == before).all()
    assert not torch.equal(critic.functor_.generator.kinds_in, sequence.backend_.kinds_in)
    critic.save(tmp_path)
    back = learn.load(tmp_path)
    assert back.predict_proba(TEXTS) == pytest.approx(critic.predict_proba(TEXTS))
    assert back.predict(["a b a"]).tolist() == ["real"]
    assert len(sequence.sample(3, random_state=0, discriminator=back)) == 3


def test_a_bad_discriminator_is_refused(sequence):
    with pytest.raises(FunctorialError, match="a discriminator is a Classifier fitted"):
        sequence.sample(discriminator=learn.Classifier())
    with pytest.raises(FunctorialError, match="without a discriminator"):
        sequence.sample(candidates=4)
    with pytest.raises(FunctorialError, match="give a Classifier"):
        sequence.train_discriminator(TEXTS, learn.Regressor())
