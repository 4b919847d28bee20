"""The missing-word models that come with the library."""

import warnings

import numpy as np
import pytest
import torch
from scipy.special import logit
from sklearn.linear_model import Ridge
from typer.testing import CliRunner

from functorial import FunctorialError, NeuralFunctor, cli, learn
from functorial.learn.heads.probe import PENALTY
from functorial.learn.saving.folder import BUNDLED, bundled

REVIEWS = ["a fine film", "a dull film", "I loved it", "I hated it"], [1, 0, 1, 0]


def loaded(name):
    with warnings.catch_warnings(action="error"):  # it must be saved for today's parser
        return learn.load(name)


@pytest.fixture(scope="module")
def lm():
    return loaded("english")


@pytest.fixture(scope="module")
def exact():
    return loaded("english-tensors")


def test_the_models_are_small_and_the_neural_one_has_many_words(lm):
    sizes = [sum(file.stat().st_size for file in bundled(name).iterdir()) for name in BUNDLED]
    assert sizes[1] < sizes[0] < 30e6 and len(lm.words_) >= 30_000


def test_both_know_some_english(lm, exact):
    texts = ["She poured herself a cup of ___.", "I do not ___ what you mean.", "He ___ gone home."]
    for model in lm, exact:
        drink, verb, auxiliary = model.predict(texts)
        assert drink in ("coffee", "tea") and verb in ("know", "understand")
        assert auxiliary in ("has", "had", "is", "'s", "was")
        good, bad = model.score_samples(["The dogs are hungry.", "The dogs is hungry."])
        assert good > bad


def test_sentence_vectors_are_of_use_untrained(lm):
    near, far = lm.similarity("A man is playing a guitar.", ["He makes music.", "Taxes rose."])
    assert near > far + 0.2


def test_the_exact_model_s_scores_are_the_contraction_of_its_words(exact):
    F, parse = exact.functor_, exact.grammar_.parse("Dogs love water")
    subject, verb, object = (F.word(box.name, box.cod) for box in parse.boxes)
    with torch.no_grad():
        by_hand = torch.einsum("i,isj,j->s", subject, verb, object)
        torch.testing.assert_close(F(parse), by_hand, rtol=1e-3, atol=1e-4 * by_hand.norm().item())
    chances = F(exact.diagram("I drink ___."))
    assert exact.candidates_["n"][chances.argmax()] in dict(exact.top("I drink ___.", k=10))


def test_a_saved_model_of_the_same_name_wins_but_another_folder_does_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "english").mkdir()
    result = CliRunner().invoke(cli.app, ["fill", "english", "Paris is the ___ of France."])
    assert "capital" in result.output
    own = learn.Classifier(epochs=1, probe=True, random_state=0).fit(*REVIEWS)
    own.save("english")
    np.testing.assert_allclose(
        learn.load("english").predict_proba(REVIEWS[0]), own.predict_proba(REVIEWS[0]), atol=1e-6
    )
    (tmp_path / "english" / "model.json").unlink()
    with pytest.raises(FunctorialError, match="cannot be read"):
        learn.load("english")


def test_on_few_rows_a_classifier_probes_the_meanings_as_they_were_before_training(lm):
    vectors = lm.embed(REVIEWS[0])
    ridge = Ridge(PENALTY * vectors.var(axis=0).sum()).fit(vectors, REVIEWS[1])
    for functor in None, lm.functor_:
        probe = learn.Classifier(functor, epochs=2, probe=True).fit(*REVIEWS).calibration_.probe
        np.testing.assert_allclose(probe.weights[:, 1], ridge.coef_, atol=1e-4)
    for control in {"grammar": "bag-of-words"}, {"functor": NeuralFunctor()}:
        clf = learn.Classifier(epochs=2, probe=True, **control).fit(*REVIEWS)
        assert clf.calibration_.probe.reader is None


def test_an_explanation_is_the_change_that_each_word_s_absence_makes():
    clf = learn.Classifier(epochs=2, probe=True, random_state=0).fit(*REVIEWS)
    parse = clf.grammar_.parse("a truly fine film")
    explanation = clf.explain(parse)
    blanked = [parse.replaced(place, "") for place in parse.alignment()]
    odds = logit([clf.predict_proba([own])[0, explanation.outcome] for own in [parse, *blanked]])
    np.testing.assert_allclose(
        [fall for _, fall in explanation.words], odds[0] - odds[1:], atol=1e-4
    )
