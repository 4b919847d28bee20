import json
from itertools import pairwise

import numpy as np
import pennylane as qml
import pytest
import torch

from functorial import ChannelFunctor, CircuitFunctor, FunctorialError, Grammar, Parse, learn
from functorial.core.table import Table
from functorial.learn.saving.migrations import migrated
from functorial.learn.training.optimisers import Rule
from functorial.learn.training.spsa import SPSAOptimiser
from functorial.quantum import arrows, word

topics = Grammar.load("topics")
tiny = Grammar(
    {"cats": "n", "fish": "n", "kelp": "n", "eat": ["n.r s n.l", "n.r s"], "so": "s.r s"}
)


@pytest.mark.parametrize(
    ("ansatz", "optimiser"),
    [("ising", "adam"), ("ghz", "adam"), ("iqp", "adam"), ("sim15", "adam"), ("ising", "spsa")],
)
def test_topics_are_learnt(ansatz, optimiser):
    Q = CircuitFunctor({"n": 1, "s": 1}, ansatz=ansatz)
    clf = learn.Classifier(Q, grammar=topics, optimiser=optimiser, random_state=0)
    assert clf.fit(*topics.corpus()).score(*topics.corpus()) >= 0.95
    assert clf.score(*topics.corpus("test")) >= (0.95 if ansatz in ("ising", "ghz") else 0.7)


def test_spsa_learns_topics_with_the_ghz_ansatz():
    Q = CircuitFunctor({"n": 1, "s": 1}, ansatz="ghz")
    scores = []
    for seed in range(3):  # about one run in four ends in a poor minimum
        clf = learn.Classifier(Q, grammar=topics, optimiser="spsa", random_state=seed)
        scores.append(clf.fit(*topics.corpus()).score(*topics.corpus("test")))
    assert np.median(scores) >= 0.95


@pytest.mark.parametrize(("classes", "qubits"), [(2, 0), (3, 1), (3, 2), (5, 1), (5, 3)])
def test_any_number_of_classes_and_sentence_qubits(classes, qubits):
    X = [Parse([f"w{i}", "run"], ["n", "n.r s"], [(0, 1)]) for i in range(2 * classes)]
    y = [f"class {i // 2}" for i in range(2 * classes)]
    Q = CircuitFunctor({"n": 2, "s": qubits}, vectors=None)
    assert learn.Classifier(Q, random_state=0).fit(X, y).predict(X).tolist() == y


def test_spsa_follows_spall_s_gains_and_moves_only_the_rows_read():
    table = Table(1)
    table.append(torch.ones(2, 1))
    spsa = SPSAOptimiser(
        dict.fromkeys(table.parameters(), Rule(0)), learn.SPSA(0.05, 0.1, 3), 9, table
    )
    expected = 1.0
    for k in 1, 2, 3:
        spsa.step(lambda: table(np.array([0])).pow(3).sum())
        expected -= 0.05 / (k + 3) ** 0.602 * (3 * expected**2 + (0.1 / k**0.101) ** 2)
    np.testing.assert_allclose(table(np.arange(2)).detach().flatten(), [expected, 1], rtol=1e-4)


@pytest.mark.parametrize("max_dense", [8, 1])
def test_missing_words_follow_the_born_rule(max_dense, monkeypatch):
    monkeypatch.setattr(word, "MAX_DENSE", max_dense)
    monkeypatch.setattr(arrows, "word_circuit", word.word_circuit.__wrapped__)
    Q = CircuitFunctor({"n": 1, "s": 1}, ansatz="iqp", vectors=None)
    lm = learn.MissingWord(Q, grammar=tiny, epochs=100, random_state=0).fit(["cats eat fish"])
    guesses = dict(lm.top("cats eat ___"))
    weights = (
        lm.functor_(tiny.parse_all(f"cats eat {w}" for w in guesses)).abs().square().sum(dim=1)
    )
    assert next(iter(guesses)) == "fish" and len(guesses) == 4
    np.testing.assert_allclose(
        list(guesses.values()), weights.detach() / weights.sum().item(), atol=1e-5
    )


def test_discoword_vectors_are_padded_states(tmp_path):
    X = ["cats eat fish", "fish eat", "cats eat so"]
    model = learn.DisCoWord(width=8, grammar=tiny, epochs=5, random_state=0).fit(X, [0, 1, 1])

    def state(word, type_):
        amplitudes = model.functor_.word(word, type_).detach().flatten().numpy()
        amplitudes = np.pad(amplitudes, (0, 4 - len(amplitudes)))
        return np.concatenate([amplitudes.real, amplitudes.imag])

    odd = Parse(["so", "wide"], ["n", "n.r s s.l s"], [(0, 1), (3, 4)])
    seen, strange = model.transform(["kelp eat fish", odd])
    unknown, too_wide, known = state("kelp", "n"), state("eat", "n.r s"), state("fish", "n")
    np.testing.assert_allclose(seen, [unknown, too_wide, known], atol=1e-6)
    np.testing.assert_allclose(strange, [state("so", "s.r s"), np.zeros(8)], atol=1e-6)
    model.set_params(width=16).save(tmp_path)
    model = learn.load(tmp_path)
    mean = model.transform([Parse(["eat"], ["s"])])[0][0]
    both = model.transform(X[:2])
    np.testing.assert_allclose(mean, (both[0][1] + both[1][1]) / 2, atol=1e-6)


def test_the_paper_s_recipe_starts_from_the_vectors():
    vectors = {"cats": [0.1, 0.2, 0.3], "fish": [0.4, 0.5, 0.6], "eat": [0.7, 0.8, 0.9]}
    model = learn.DisCoWord.paper(vectors, grammar=tiny, epochs=0).fit(
        ["cats eat", "fish eat"], [0, 1]
    )
    assert model.optimiser == "spsa" and model.functor_.get_params()["ansatz"] == "iqp"
    np.testing.assert_allclose(model.functor_.angles("fish").detach(), vectors["fish"], atol=2e-3)


@pytest.mark.parametrize("seed", range(3))
def test_the_default_circuits_tell_a_subject_from_an_object(seed):
    texts = ["dogs chase cats", "cats chase dogs"]
    clf = learn.Classifier(CircuitFunctor({"n": 1, "s": 1}), random_state=seed).fit(texts, [0, 1])
    assert clf.predict_proba(texts).diagonal().min() > 0.9


def rungs(angles, wires, layers):
    for _ in range(layers):
        for wire in wires:
            qml.RY(next(angles), wire)
        for pair in pairwise(wires):
            qml.CNOT(pair)


def test_an_ansatz_of_one_s_own_starts_as_a_bag_of_words():
    parse, ob = tiny.parse("cats eat fish so"), {"n": 1, "s": 1}
    Q = CircuitFunctor(ob, ansatz=rungs, vectors={"cats": [1.0], "so": [-1.0]}).extend(parse)
    torch.testing.assert_close(Q.probabilities(parse), torch.tensor([0.5, 0.5]), atol=0.02, rtol=0)
    Q.ar.source.words.projection.data[0, 0] = 0.2  # a tilt of t adds about 2t to the log odds
    odds = Q.probabilities([parse.replaced(3, "cats"), parse.replaced(0, "so")]).log().diff()
    torch.testing.assert_close(odds.flatten(), torch.tensor([0.8, -0.8]), atol=0.1, rtol=0)


def test_a_format_1_ansatz_of_one_s_own_keeps_its_angles(tmp_path):
    Q = CircuitFunctor({"n": 1, "s": 1}, ansatz=rungs, start="vectors")
    model = learn.Classifier(Q, grammar=tiny, epochs=3).fit(["cats eat", "fish eat"], [0, 1])
    model.save(tmp_path)
    data = json.loads((tmp_path / "model.json").read_text())["model"]["state"]["functor_"]
    del data["settings"]["start"]
    assert migrated(data, version=1)["settings"]["start"] == "vectors"


@pytest.mark.parametrize("settings", [{}, {"coherent": False}, {"qubits": 1, "ansatz": "sim14"}])
def test_channels_learn_topics(settings):
    clf = learn.Classifier(ChannelFunctor(**settings), grammar=topics, epochs=25, random_state=0)
    assert clf.fit(*topics.corpus()).score(*topics.corpus("test")) >= 0.9


@pytest.mark.parametrize("backend", [None, "overlap"])
def test_channels_compare_pairs(backend):
    texts = ["cats eat", "fish eat", "kelp eat"]
    pairs = [(first, second) for first in texts for second in texts]
    same = [first == second for first, second in pairs]
    clf = learn.Classifier(ChannelFunctor(), backend=backend, grammar=tiny, random_state=0)
    assert clf.set_params(epochs=80).fit(pairs, same).predict(pairs).tolist() == same


def test_a_channel_s_word_vectors_are_density_matrices():
    model = learn.DisCoWord(ChannelFunctor(1), width=8, grammar=tiny, epochs=5, random_state=0)
    (vectors,) = model.fit(["cats eat", "fish eat"], [0, 1]).transform(["kelp eat cats"])
    state = model.functor_(Parse(["eat"], ["w"])).detach().flatten()
    np.testing.assert_allclose(vectors[1], torch.cat([state.real, state.imag]), atol=1e-6)
    with pytest.raises(FunctorialError, match="fit in width=4"):
        model.set_params(width=4).transform(["fish eat"])


def test_a_long_text_s_first_sentence_counts():
    Q = CircuitFunctor({"s": 1}, vectors={"good": [1.0]})
    Q.ar.source.words.projection.data[0, 0] = 0.5
    good, filler = Parse(["good"], ["s"]), Parse(["so"], ["s"])
    first, last = Q.probabilities([Parse.merged([good] + [filler] * 20), good])[:, 1]
    assert 0.5 + 0.75 * (last - 0.5) < first < last


def test_channels_read_stories():
    X = ["A fox found a hen. It chased her.", "A hen found a fox. It fled."]
    clf = learn.Classifier(ChannelFunctor(1), grammar="discocirc", epochs=15, random_state=0)
    assert clf.fit(X, [0, 1]).predict(X).tolist() == [0, 1]


@pytest.mark.parametrize("seed", range(3))
def test_four_texts_teach_the_default_circuits_a_sentiment(seed):
    texts, labels = ["a fine film", "a dull film", "I loved it", "I hated it"], [1, 0, 1, 0]
    clf = learn.Classifier(CircuitFunctor({"n": 1, "s": 1}), random_state=seed).fit(texts, labels)
    assert clf.predict(["a great film", "a boring film"]).tolist() == [1, 0]
