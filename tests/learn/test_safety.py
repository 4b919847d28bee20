"""Defaults that must hold: in threads, on little data, and on disk."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV

from functorial import CircuitFunctor, FunctorialError, Grammar, PhraseFunctor, TensorFunctor, learn
from functorial.core import Embedding
from functorial.learn.heads.probe import PENALTY
from functorial.learn.training.splitting import Copies
from functorial.phrase import Encoder
from functorial.quantum import Hardware
from functorial.syntax import BagOfWords

topics = Grammar.load("topics")
X, Y = (column[:40] for column in topics.corpus())
OB = {"n": 2, "s": 2}


def test_two_fits_in_two_threads_give_what_they_give_alone():
    dropping = torch.nn.Sequential(torch.nn.Dropout(0.5), torch.nn.Linear(2, len(set(Y))))
    models = [(PhraseFunctor(width=8), None), (TensorFunctor(OB), dropping)] * 2

    def fit(seed):
        functor, backend = models[seed]
        settings = {"grammar": topics, "epochs": 10, "batch_size": 8, "random_state": seed}
        return learn.Classifier(functor, backend=backend, **settings).fit(X, Y).predict_proba(X)

    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(fit, range(4)))
    np.testing.assert_array_equal(together, list(map(fit, range(4))))


@pytest.mark.parametrize("task", [learn.Classifier, learn.MissingWord])
def test_a_served_model_answers_as_one_thread_and_does_not_grow(task):
    model = task(epochs=2, random_state=0).fit(X, Y if task is learn.Classifier else None)
    stored = pickle.dumps(model)
    requests = [[f"zorb{i} plays the ___ of quux{i}{j}" for j in range(3)] for i in range(16)]
    with ThreadPoolExecutor(8) as threads:
        together = list(threads.map(model.predict_proba, requests))
    np.testing.assert_array_equal(together, list(map(pickle.loads(stored).predict_proba, requests)))
    assert len(pickle.dumps(model)) <= len(stored) + 200


def noise_texts(count, seed, words=8):
    random = np.random.default_rng(seed)
    return [" ".join(f"w{i}" for i in row) for row in random.integers(60, size=(count, words))]


@pytest.mark.parametrize("functor", [None, TensorFunctor({"s": 2})])
@pytest.mark.parametrize(("rows", "copies"), [(12, 1), (40, 3)])
def test_labels_that_mean_nothing_give_the_class_shares(functor, rows, copies):
    y = (np.arange(rows) % 4 == 0).tolist()
    clf = learn.Classifier(functor, grammar="bag-of-words", epochs=40, random_state=0)
    clf.fit(noise_texts(rows, 0) * copies, y * copies)
    unseen = np.arange(400) % 4 == 0
    shares = log_loss(unseen, np.full(400, 0.25))
    assert log_loss(unseen, clf.predict_proba(noise_texts(400, 1))) < shares + 0.05


def test_a_rare_class_is_ranked_first():
    rare = ["a superb film", "a brilliant story", "great acting", "a wonderful cast"]
    nouns = ["film", "story", "cast", "script", "plot", "ending", "song", "scene", "play", "book"]
    common = [f"a {word} {noun}" for word in ("dull", "bad", "long", "poor") for noun in nouns]
    clf = learn.Classifier(grammar="bag-of-words", epochs=20, random_state=0)
    clf.fit(rare + common, [1] * len(rare) + [0] * len(common))
    new = ["an excellent film", "a fantastic plot", "an awful film", "a boring plot"]
    assert roc_auc_score([1, 1, 0, 0], clf.predict_proba(new)[:, 1]) == 1


def test_copies_stay_on_one_side_and_a_lone_class_is_trained_on():
    parses = BagOfWords(lowercase=False).parse_all(noise_texts(600, 0))
    upper = [parse.worded(map(str.upper, parse.words)) for parse in parses]
    examples = [learn.Example((p,), min(i % 600, 1)) for i, p in enumerate(parses * 2 + upper)]
    arguments = lambda example: example.target, np.random.default_rng(0)
    training, held_out = Copies.of(examples).hold_out(None, *arguments)
    assert held_out.counts == [3] * 180 and {e.target for e in held_out.examples} == {1}
    for sides in (training, held_out), *Copies.of(examples).folds(3, *arguments):
        seen, unseen = ({" ".join(e.parses[0].words).lower() for e in s.examples} for s in sides)
        assert seen.isdisjoint(unseen) and len(seen | unseen) == 600


@pytest.mark.parametrize("held_out", [0, 0.3])
def test_a_fit_never_ends_worse_than_it_began(held_out):
    settings = {"grammar": topics, "validation_fraction": held_out, "random_state": 0}
    y = np.arange(40) % 2
    start = learn.Regressor(TensorFunctor({"n": 2, "s": 1}), epochs=0, **settings).fit(X, y)
    with pytest.warns(UserWarning, match="did not lower the loss"):
        wild = learn.Regressor(start.functor, epochs=2, learning_rate=30, **settings).fit(X, y)
    torch.testing.assert_close(list(wild.functor_.parameters()), list(start.functor_.parameters()))


def test_the_work_follows_the_words():
    clf = learn.Classifier(TensorFunctor({"s": 2}), grammar="bag-of-words", validation_fraction=0)
    assert len(clf.fit(noise_texts(40, 0, words=500), np.arange(40) % 2).history_) <= 40


@pytest.mark.parametrize(
    ("task", "backend"), [(learn.Regressor, None), (learn.Classifier, torch.nn.Linear(2, 2))]
)
def test_hardware_is_used_by_every_head(task, backend):
    functor = CircuitFunctor({"n": 1, "s": 1}, hardware=Hardware("default.qubit", shots=500))
    tiny = Grammar({"cats": "n", "nap": "n.r s", "run": "n.r s"})
    model = task(functor, backend=backend, grammar=tiny, epochs=0)
    model.fit(["cats nap", "cats run"], [0, 1])
    assert len(np.unique(model.outputs(["cats nap"] * 6), axis=0)) > 1  # shots vary


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (learn.LanguageModel(TensorFunctor(OB, form="mps")), "form"),
        (learn.LanguageModel(backend=torch.nn.Identity()), "no backend"),
        (learn.LanguageModel(min_count=5), "min_count has no effect"),
        (learn.Classifier(optimiser="spsa", learning_rate=0.1), "learning_rate is Adam's"),
        (learn.Classifier(backend="overlap"), "two or more"),
        (learn.Classifier(TensorFunctor(OB), probe=True, epochs=0), "pretrained vectors"),
        (learn.Classifier(random_state="x"), "random_state"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(model, message):
    with pytest.raises(FunctorialError, match=message):
        model.set_params(grammar=topics).fit(X, Y if isinstance(model, learn.Classifier) else None)


def test_a_language_model_uses_its_functor_s_rank():
    assert (
        learn.LanguageModel(TensorFunctor(OB, rank=5), grammar=topics, epochs=0)
        .fit(X)
        .functor_.ar.rank
        == 5
    )


def test_an_unknown_word_is_embedded_as_the_unknown_word():
    lm = learn.LanguageModel(TensorFunctor(OB), grammar="bag-of-words", epochs=1).fit([*X, "rare"])
    unseen, rare = lm.embed(["farmers zorb", "farmers rare"])
    assert np.linalg.norm(unseen) == pytest.approx(1) and (unseen == rare).all()


def huber(delta):
    return lambda a, b: torch.nn.functional.huber_loss(a, b, delta=delta)


@pytest.mark.parametrize(
    "loss",
    [
        huber,
        partial(torch.nn.HuberLoss, "mean"),
        lambda d: partial(torch.nn.functional.huber_loss, delta=d),
    ],
)
def test_a_checkpoint_knows_its_loss(loss, tmp_path):
    def interrupt(model, record):
        raise KeyboardInterrupt

    def fit(delta, **settings):
        settings |= {"grammar": topics, "epochs": 2, "checkpoint": tmp_path / "state"}
        return learn.Regressor(TensorFunctor(OB), loss=loss(delta), **settings).fit(X, range(40))

    with pytest.raises(KeyboardInterrupt):
        fit(1.0, callbacks=[interrupt])
    with pytest.raises(FunctorialError, match="other data or settings"):
        fit(2.0)
    assert len(fit(1.0).history_) == 2


def fitted(seed=0):
    return learn.Classifier(TensorFunctor(OB), grammar=topics, epochs=3, random_state=seed).fit(
        X, Y
    )


def test_a_search_s_numpy_integers_are_saved(tmp_path):
    grid = {"functor__rank": np.arange(2, 3), "epochs": np.arange(3, 4)}
    best = GridSearchCV(fitted(), grid, cv=2).fit(X, Y).best_estimator_
    best.save(tmp_path)
    np.testing.assert_array_equal(learn.load(tmp_path).predict_proba(X), best.predict_proba(X))


def test_loading_during_a_save_gives_the_new_model(tmp_path, monkeypatch):
    fitted().save(tmp_path)
    new, read_bytes = fitted(1), Path.read_bytes

    def overtaken(path):
        monkeypatch.undo()
        new.save(tmp_path)
        return read_bytes(path)

    monkeypatch.setattr(Path, "read_bytes", overtaken)
    np.testing.assert_array_equal(learn.load(tmp_path).predict_proba(X), new.predict_proba(X))


def test_savers_take_turns_and_clear_what_a_killed_one_left(tmp_path, monkeypatch):
    models = [fitted(seed) for seed in range(3)]
    with monkeypatch.context() as killed:
        killed.setattr(Path, "replace", lambda *_: None)
        killed.setattr(Path, "unlink", lambda *_, **__: None)
        models[0].save(tmp_path)
    assert list(tmp_path.glob(".*.partial"))
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(lambda model: model.save(tmp_path), models * 4))
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".json", ".safetensors"]
    assert learn.load(tmp_path).random_state in range(3)


def test_a_damaged_model_is_named_and_can_be_replaced(tmp_path):
    model, path = fitted(), tmp_path / "model.json"
    model.save(tmp_path)
    whole = path.read_text()
    places = [lambda d: d, lambda d: d["model"], lambda d: d["model"]["state"]]
    for place in places:
        for key in place(json.loads(whole)):
            data = json.loads(whole)
            del place(data)[key]
            path.write_text(json.dumps(data))
            with pytest.raises(FunctorialError):
                learn.load(tmp_path)
    path.write_text(whole[:100])
    model.save(tmp_path)
    np.testing.assert_array_equal(learn.load(tmp_path).predict_proba(X), model.predict_proba(X))


def test_a_target_that_is_not_a_number_is_named_in_scoring():
    model = learn.Regressor(TensorFunctor(OB), grammar=topics, epochs=0).fit(X[:2], [1, 2])
    with pytest.raises(FunctorialError, match="row 1: the target is not finite"):
        model.score(X[:2], [1, float("nan")])


@pytest.mark.parametrize("task", [learn.Classifier, learn.MissingWord])
def test_english_vectors_do_not_serve_another_language(task):
    model = task(grammar=BagOfWords(language="fr"), epochs=0)
    model.fit(["le pain", "la chair"], [0, 1] if task is learn.Classifier else None)
    embeddings = [module for module in model.functor_.modules() if isinstance(module, Embedding)]
    assert embeddings and all(embedding.vectors is None for embedding in embeddings)


def test_a_few_new_rows_keep_what_a_classifier_knew():
    settings = {"grammar": "bag-of-words", "epochs": 15, "random_state": 0}
    first = learn.Classifier(validation_fraction=0.3, **settings).fit(X, Y)
    second = learn.Classifier(first.functor_, backend=first.backend_, **settings | {"epochs": 1})
    second.fit(X[:10], [Y[0]] * 10)
    assert second.temperature_ == first.temperature_
    assert second.classes_.tolist() == first.classes_.tolist()
    assert second.fit(X[:3], list("abc")).classes_.tolist() == list("abc")


def test_a_regressor_goes_on_in_its_own_units_and_explains_at_its_bounds():
    settings = {"grammar": "bag-of-words", "epochs": 60, "random_state": 0}
    texts = ["good", "bad", "so"]
    first = learn.Regressor(TensorFunctor({"s": 2}), **settings).fit(texts, [50, 10, 20])
    second = learn.Regressor(first.functor_, backend=first.backend_, **settings | {"epochs": 0})
    np.testing.assert_allclose(second.fit(texts[:2], [30, 40]).predict(texts), first.predict(texts))
    exact = learn.Regressor(TensorFunctor({"s": 1}), **settings).fit(texts, [2, 1, 1])
    why = exact.explain("good good good")
    assert why.outcome == 2 and all(share > 0 for _, share in why.words)


def test_patience_is_used_where_nothing_is_held_out():
    still = {"grammar": topics, "epochs": 9, "learning_rate": 0, "batch_size": 1}
    with pytest.warns(UserWarning, match="undone"):
        clf = learn.Classifier(TensorFunctor(OB), patience=2, **still).fit(X[:1] * 2, [0, 1])
    assert len(clf.history_) == 3


def test_the_probe_is_ridge_regression_on_an_encoder_s_mean_state(encoder_folder):
    texts, y = ["a fine film", "fine films", "a dull film", "dull"], [1, 1, 0, 0]
    encoder, grammar = Encoder(encoder_folder), BagOfWords()
    clf = learn.Classifier(PhraseFunctor(meanings=encoder), grammar=grammar, probe=True, epochs=0)
    states = np.array(
        [own.mean(dim=0).double().numpy() for own in encoder(grammar.parse_all(texts))]
    )
    ridge = Ridge(alpha=PENALTY * states.var(axis=0).sum()).fit(states, y)
    np.testing.assert_allclose(
        clf.fit(texts, y).calibration_.probe.weights[:, 1], ridge.coef_, atol=1e-4
    )
