import numpy as np
import pytest
import torch

from functorial import CircuitFunctor, Grammar, Parse, learn
from functorial.core.table import Table
from functorial.learn.training.optimisers import Rule
from functorial.learn.training.spsa import Perturber
from functorial.quantum import words

topics = Grammar.load("topics")
tiny = Grammar(
    {"cats": "n", "fish": "n", "kelp": "n", "eat": ["n.r s n.l", "n.r s"], "so": "s.r s"}
)


@pytest.mark.parametrize(
    ("ansatz", "optimiser"), [("ghz", "adam"), ("iqp", "adam"), ("sim15", "adam"), ("ghz", "spsa")]
)
def test_topics_are_learnt(ansatz, optimiser):
    Q = CircuitFunctor({"n": 1, "s": 1}, ansatz=ansatz)
    clf = learn.Classifier(Q, grammar=topics, optimiser=optimiser, random_state=0)
    assert clf.fit(*topics.corpus()).score(*topics.corpus()) >= 0.95
    assert clf.score(*topics.corpus("test")) >= (0.95 if ansatz == "ghz" else 0.7)


@pytest.mark.parametrize(("classes", "qubits"), [(2, 0), (3, 1), (3, 2), (5, 1), (5, 3)])
def test_any_number_of_classes_and_sentence_qubits(classes, qubits):
    X = [Parse([f"w{i}", "run"], ["n", "n.r s"], [(0, 1)]) for i in range(2 * classes)]
    y = [f"class {i // 2}" for i in range(2 * classes)]
    Q = CircuitFunctor({"n": 2, "s": qubits}, vectors=None)
    assert learn.Classifier(Q, random_state=0).fit(X, y).predict(X).tolist() == y


def test_spsa_follows_spall_s_gains_and_moves_only_the_rows_read():
    table = Table(1)
    table.append(torch.ones(2, 1))
    spsa = Perturber(dict.fromkeys(table.parameters(), Rule(0)), learn.SPSA(0.05, 0.1, 3), 9, table)
    expected = 1.0
    for k in 1, 2, 3:
        spsa.step(lambda: table(np.array([0])).pow(3).sum())
        expected -= 0.05 / (k + 3) ** 0.602 * (3 * expected**2 + (0.1 / k**0.101) ** 2)
    np.testing.assert_allclose(table(np.arange(2)).detach().flatten(), [expected, 1], rtol=1e-4)


@pytest.mark.parametrize("max_dense", [8, 1])
def test_missing_words_follow_the_born_rule(max_dense, monkeypatch):
    monkeypatch.setattr(words, "MAX_DENSE", max_dense)
    monkeypatch.setattr(words, "word_circuit", words.WordCircuit)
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
