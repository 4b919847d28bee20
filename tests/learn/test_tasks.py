import gc

import numpy as np
import pytest
import torch
from sklearn.base import clone

from functorial import (
    CircuitFunctor,
    FunctorialError,
    Grammar,
    Parse,
    PhraseFunctor,
    TensorFunctor,
    learn,
)

tiny = Grammar(
    {"otters": "n", "clams": "n", "kelp": "n", "eat": ["n.r s n.l", "n.r s"], "often": "s.r s"}
)


def classifier(size=2, **settings):
    settings = {"grammar": "bag-of-words", "random_state": 0} | settings
    return learn.Classifier(TensorFunctor({"n": 3, "s": size}), **settings)


def topics(labels, rows=8):
    """Texts sorted by label; one word of each gives the label away."""
    pairs = [(f"the w{j} is t{i}x{j % 2}", c) for i, c in enumerate(labels) for j in range(rows)]
    return [text for text, _ in pairs], [label for _, label in pairs]


@pytest.mark.parametrize("size", [1, 2, 4])
@pytest.mark.parametrize(
    ("labels", "calibrated_size"),
    [([False, True], 4), ([3, 1, 2], 2), (list("abcde"), 1), ([1, "1", (2, 3)], None)],
)
def test_any_labels_on_any_sentence_space(labels, size, calibrated_size):
    X, y = topics(labels)  # calibrating takes three more fits, so each size does it once
    clf = classifier(size, validation_fraction=None if size == calibrated_size else 0).fit(X, y)
    assert clf.predict(X).tolist() == y and clf.score(X, y) == 1
    np.testing.assert_allclose(clf.predict_proba(X).sum(axis=1), 1)


def test_many_more_classes_than_entries():
    X, y = topics(range(40), rows=4)
    assert classifier(8).fit(X, y).score(X, y) > 0.9


def test_forty_sorted_sentences():
    grammar = Grammar.load("topics")
    rows = sorted(zip(*grammar.corpus("test"), strict=True), key=lambda row: row[1])
    X, y = zip(*rows, strict=True)
    assert classifier(grammar=grammar).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("size", [1, 2])
def test_word_order_is_learnt(size):
    X, y = (
        ["otters eat clams", "clams eat otters", "clams eat kelp", "kelp eat clams"],
        [1, 0, 1, 0],
    )
    assert classifier(size, grammar=tiny).fit(X, y).predict(X).tolist() == y


def test_unseen_words_types_and_mixed_outputs():
    phrase = Parse(["eat", "clams"], ["n.r s n.l", "n"], [(2, 3)])
    clf = classifier(grammar=tiny).fit(["otters eat clams", phrase], ["s", "vp"])
    rows = ["otters eat clams", phrase.diagram, "kelp eat often", Parse(["kelp"], ["n"])]
    assert clf.predict(rows).tolist()[:2] == ["s", "vp"]
    assert np.isfinite(clf.predict_proba(rows)).all() and clf.predict([]).shape == (0,)


def test_skipping_is_opt_in_and_keeps_labels_aligned():
    X, y = ["eat eat otters", "otters eat", None, "clams eat"], ["x", "a", "x", "b"]
    with pytest.raises(FunctorialError, match="row 0: 'eat eat otters'"):
        classifier(grammar=tiny).fit(X[:2], y[:2])
    clf = classifier(grammar=tiny, on_error="skip").fit(X, y)
    assert clf.skipped_ == [0, 2] and clf.predict(X[1::2]).tolist() == ["a", "b"]


def test_an_error_counts_the_skipped_rows_too():
    X, clf = ["eat eat", "otters eat", "clams eat"], classifier(grammar=tiny, on_error="skip")
    with pytest.raises(FunctorialError, match="row 2: None is not a label"):
        clf.fit(X, ["a", "b", None])
    with pytest.raises(FunctorialError, match="nothing to train on"):
        learn.Regressor(grammar=tiny, on_error="skip").fit(X, [1, 2, 3], sample_weight=[1, 0, 0])


def test_a_seed_decides_the_result_and_nothing_global_changes():
    X, y = topics("ab")
    state, functor = torch.get_rng_state(), TensorFunctor({"s": 2})
    a, b, c = (
        classifier(random_state=seed, epochs=5, batch_size=4).set_params(functor=functor).fit(X, y)
        for seed in (0, 0, 1)
    )
    assert a.history_ == b.history_ != c.history_
    assert torch.get_rng_state().equal(state) and not functor.vocabulary


def test_the_garbage_collector_is_left_alone():
    during = []
    watch = [lambda model, record: during.append(gc.get_threshold())]
    classifier(epochs=1, callbacks=watch).fit(*topics("ab"))
    assert during == [gc.get_threshold()]


def test_training_ends_on_the_best_epoch():
    random = np.random.default_rng(0)
    X, y = (
        [f"w{i} w{j}" for i, j in random.integers(300, size=(1000, 2))],
        random.integers(2, size=1000),
    )
    clf = classifier().fit(X, y)
    best = min(clf.history_, key=lambda record: record["validation_loss"])["epoch"]
    assert len(clf.history_) == best + 3
    np.testing.assert_array_equal(
        clf.predict_proba(X), classifier(epochs=best).fit(X, y).predict_proba(X)
    )


@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_penalties_shrink_the_weights(penalty):
    def size(strength):
        clf = classifier(learning_rate=0.02, validation_fraction=0, **{penalty: strength})
        F = clf.fit(*topics("ab")).functor_
        return sum(parameter.abs().pow(int(penalty[1])).sum() for parameter in F.parameters())

    assert size(0.1) < 0.7 * size(0)


def test_weights_decide_a_tie():
    X, y = ["same", "same"], ["a", "b"]
    assert classifier().fit(X, y, sample_weight=[1, 3]).predict_proba(X)[0, 1] == pytest.approx(
        0.75, 0.02
    )
    assert classifier(class_weight={"a": 3, "b": 1}).fit(X, y).predict(X)[0] == "a"


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (["a", "b"], [1], "2 texts but 1"),
        (["a", "b"], [1, 1], "two labels"),
        (["a", "b"], [1, float("nan")], "row 1: nan is not a label"),
        (["a"] * 30, np.linspace(0, 1, 30), "use a Regressor"),
        (["a", 7], [1, 2], "row 1: expected a text"),
        ("ab", [1, 2], "a list of texts"),
        ([], [], "nothing to train on"),
    ],
)
def test_bad_data_is_named_and_the_fitted_model_survives(X, y, message):
    clf = classifier(epochs=2).fit(["a", "b"], ["x", "y"])
    before = clf.predict_proba(["a"])
    with pytest.raises(FunctorialError, match=message):
        clf.fit(X, y)
    assert clf.classes_.tolist() == ["x", "y"] and (clf.predict_proba(["a"]) == before).all()


def test_labels_of_another_kind_are_not_scored_as_wrong():
    clf = classifier().fit(["a", "b"], ["0", "1"])
    assert clf.score(["a", "b"], ["0", "0"], sample_weight=[3, 1]) == 0.75
    with pytest.raises(FunctorialError, match="the model's are '0', '1'"):
        clf.score(["a", "b"], [0, 1])


def test_prediction_in_parts_keeps_the_rows_in_order(monkeypatch):
    clf = classifier(grammar=tiny, epochs=5).fit(SENTENCES, [0, 1, 2])
    whole = clf.predict_proba(SENTENCES)
    monkeypatch.setattr(learn.estimator, "PART", 2)
    np.testing.assert_allclose(clf.predict_proba(SENTENCES), whole, rtol=1e-5)
    with pytest.raises(FunctorialError, match="row 3: 'eat'"):
        clf.predict([*SENTENCES, "eat"])


def test_an_unfitted_model_says_so():
    for job in classifier().predict, learn.MissingWord().predict_proba, learn.Regressor().predict:
        with pytest.raises(FunctorialError, match="not fitted"):
            job(["a"])


def test_a_backend_of_one_s_own():
    X, y = topics("abc")
    backend = torch.nn.Sequential(torch.nn.Linear(4, 16), torch.nn.Tanh(), torch.nn.Linear(16, 3))
    assert classifier(4, backend=backend, epochs=100).fit(X, y).score(X, y) == 1


def regressor(size=4, **settings):
    return learn.Regressor(
        TensorFunctor({"n": 3, "s": size}), grammar=tiny, random_state=0, **settings
    )


SENTENCES = ["otters eat clams", "clams eat otters", "kelp eat"]


@pytest.mark.parametrize("shape", [(4,), (2, 2), (), (3,)])
def test_regression_to_any_tensor(shape):
    y = np.random.default_rng(0).normal(size=(3, *shape))
    model = regressor().fit(SENTENCES, y)
    np.testing.assert_allclose(model.predict(SENTENCES), y, atol=0.02)
    assert model.score(SENTENCES, y) > 0.99


@pytest.mark.parametrize("functor", [None, TensorFunctor({"s": 2}), CircuitFunctor({"s": 1})])
@pytest.mark.parametrize(("offset", "unit"), [(1.7e9, 10), (0, 1e-9)])
def test_regression_suits_any_units_and_any_length(functor, offset, unit):
    X, y = topics([0, 1])
    model = learn.Regressor(functor, grammar="bag-of-words", epochs=100, random_state=0)
    model.fit(X, offset + unit * np.array(y))
    predicted = (model.predict([*X, " ".join(X[8:] * 100)]) - offset) / unit
    np.testing.assert_allclose(predicted[:-1], y, atol=0.15)
    assert 0.5 < predicted[-1] < 2.5


@pytest.mark.parametrize(
    "functor", [TensorFunctor({"n": 3, "s": 1}), CircuitFunctor({"n": 1, "s": 0})]
)
def test_a_functor_alone_fits_years(functor):
    model = learn.Regressor(functor, grammar=tiny, random_state=0).fit(
        SENTENCES, [2000, 2000, 2010]
    )
    assert model.predict(SENTENCES).dtype == float
    assert model.score(SENTENCES, [2000, 2000, 2010]) > 0.95


def test_a_row_of_no_weight_and_small_units_do_no_harm():
    y = np.array([1e9, 0, 1e-6])
    for settings in {}, {"loss": torch.nn.MSELoss(reduction="none")}:
        model = regressor(**settings).fit(SENTENCES, y, sample_weight=[0, 1, 1])
        assert model.score(SENTENCES[1:], y[1:]) > 0.95


def test_a_checkpoint_knows_its_regulariser(tmp_path):
    def interrupt(model, record):
        raise KeyboardInterrupt

    def model(strength, **settings):
        def penalty(F):
            return strength * F.matrix("n").square().sum()

        return regressor(regulariser=penalty, checkpoint=tmp_path / "a", epochs=3, **settings)

    with pytest.raises(KeyboardInterrupt):
        model(0.1, callbacks=[interrupt]).fit(SENTENCES, [1, 2, 3])
    with pytest.raises(FunctorialError, match="other data or settings"):
        model(10).fit(SENTENCES, [1, 2, 3])
    assert len(model(0.1).fit(SENTENCES, [1, 2, 3]).history_) == 3


def test_a_functor_by_hand_trains_and_explains():
    weights = [torch.nn.Parameter(torch.tensor(1.0)) for _ in "ab"]
    functor = TensorFunctor({"s": 2}, {"fine": weights, "dull": [3, 1], "film": [1, 1]})
    clf = learn.Classifier(functor, grammar="bag-of-words").fit(["fine film", "dull film"], [1, 0])
    assert len(list(clf.functor_.parameters())) == 2
    words = dict(clf.explain("dull film").words)
    assert words["dull"] > 0 == pytest.approx(words["film"], abs=1e-6)


@pytest.mark.parametrize("held_out", [None, 0.3])
@pytest.mark.parametrize("functor", [None, PhraseFunctor(width=8), TensorFunctor({"s": 2})])
def test_a_phrase_classifier_goes_on_from_where_it_was(functor, held_out, tmp_path):
    X, y = topics("abc")
    settings = {"grammar": "bag-of-words", "validation_fraction": held_out}
    learn.Classifier(functor, epochs=9, bayes=True, **settings).fit(X, y).save(tmp_path)
    first = learn.load(tmp_path)
    second = learn.Classifier(first.functor_, backend=first.backend_, epochs=0, **settings)
    np.testing.assert_allclose(clone(second).fit(X, y).predict_proba(X), first.predict_proba(X))
    second.set_params(epochs=2).fit(["new a", "new b", "new c"], list("abc"))
    assert set(first.calibration_.bayes.keys) < set(second.calibration_.bayes.keys)


@pytest.mark.parametrize("size", [1, 2])
def test_a_long_text_is_predicted_on_the_targets_scale(size):
    model = learn.Regressor(TensorFunctor({"s": size}), grammar="bag-of-words", random_state=0)
    model.fit(["up", "down", "so"], [[5] * size, [1] * size, [2] * size])
    predicted = model.predict(["so", "up " * 500, "so " * 50])[:, 0]
    np.testing.assert_allclose(predicted, [2, 5, 5], atol=0.1)


def test_regression_with_weights_and_validation():
    X, y = ["kelp eat"] * 2, [0, 4]
    model = regressor(1).fit(X, y, sample_weight=[1, 3], validation=(X[:1], [3]))
    assert model.predict(X)[0] == pytest.approx(3, abs=0.05)
    assert min(record["validation_loss"] for record in model.history_) < 0.01
    with pytest.raises(FunctorialError, match="a loss for each row"):
        regressor(1, loss=torch.nn.functional.l1_loss).fit(X, y, sample_weight=[1, 3])


def test_the_user_s_loss_and_regulariser():
    X, y = ["kelp eat"] * 3, [0, 1, 11]
    median = regressor(1, loss=torch.nn.functional.l1_loss).fit(X, y)
    assert median.functor_(tiny.parse(X[0])).item() == pytest.approx(1, abs=0.05)
    pulled = regressor(1, regulariser=lambda F: F(tiny.parse(X[0])).square().sum()).fit(X, y)
    assert pulled.predict(X)[0] == pytest.approx(2, abs=0.05)


def test_nan_stops_training_and_keeps_good_weights():
    calls = iter(range(1000))

    def loss(values, targets):
        sound = not values.requires_grad or next(calls) < 7
        return (values - targets).square().mean() * (1 if sound else float("nan"))

    model = regressor(1, loss=loss)
    with pytest.raises(FunctorialError, match="loss became nan in epoch 8, at step 1"):
        model.fit(SENTENCES, [1, 2, 3])
    assert len(model.history_) == 7 and np.isfinite(model.predict(SENTENCES)).all()


def language_model(grammar=tiny, **settings):
    return learn.MissingWord(
        TensorFunctor({"n": 7, "s": 2}), grammar=grammar, random_state=0, **settings
    )


def test_given_holes_and_one_softmax_over_their_types():
    X, y = ["otters eat ?", "clams eat ___", "? eat kelp"], ["clams", "Often", "otters"]
    lm = language_model().fit(X, y)
    assert lm.score(X, y) == 1
    guesses = dict(lm.top("otters eat ___", k=10))
    assert guesses.keys() == {"otters", "clams", "kelp", "often"}
    assert sum(guesses.values()) == pytest.approx(1)


def test_sentences_teach_the_choice_between_types_too():
    lm = language_model().fit(["otters eat clams", "clams eat often"])
    assert lm.predict(["otters eat ?", "clams eat ?"]).tolist() == ["clams", "often"]


@pytest.mark.parametrize("functor", [None, TensorFunctor({"n": 4, "s": 2}), PhraseFunctor()])
def test_letter_case_does_not_divide_a_candidate(functor):
    texts = ["A man met a dog", "A dog met Ada", "Ada met a man"]
    lm = learn.MissingWord(functor, epochs=3, random_state=0).fit(texts)
    assert sorted(lm.words_) == ["Ada", "a", "dog", "man", "met"]
    assert lm.score(["___ man met a dog"], ["A"]) == lm.score(["___ man met a dog"], ["a"]) == 1


@pytest.mark.parametrize("functor", [TensorFunctor({"n": 4, "s": 2}), PhraseFunctor()])
def test_whole_sentences_score_as_their_holes_one_by_one(functor):
    texts = Grammar.load("animals").corpus()[0][::10]
    lm = learn.MissingWord(functor, grammar="animals", epochs=10, random_state=0).fit(texts)
    words = [(text.split(), i) for text in texts for i in range(len(text.split()))]
    holes = [" ".join([*own[:i], "___", *own[i + 1 :]]) for own, i in words]
    assert 0 < lm.score(texts) == lm.score(holes, [own[i] for own, i in words])
    assert [ranking[0][0] for ranking in lm.top_all(holes)] == lm.predict(holes).tolist()


def test_the_animal_world_generalises():
    animals = Grammar.load("animals")
    sentences, _ = animals.corpus()
    unseen = sentences[::5]
    lm = language_model(animals).fit([text for text in sentences if text not in unseen])
    masked = [
        f" {text} ".replace(f" {word} ", " ___ ", 1) for text in unseen for word in text.split()
    ]
    filled = map(str.replace, masked, ["___"] * len(masked), lm.predict(masked))
    assert np.mean([text.strip() in sentences for text in filled]) > 0.8


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (["otters eat ?"], ["eat"], "row 0: the hole needs a word of type"),
        (["otters eat ?"], ["two words"], "not one word"),
        (["otters eat"], ["kelp"], "row 0: .* 0 holes"),
        (["otters eat ___"], None, "every row has a hole"),
    ],
)
def test_bad_holes(X, y, message):
    with pytest.raises(FunctorialError, match=message):
        language_model().fit(X, y)


def test_functors_and_predictions_display_themselves_with_words_as_text():
    clf = classifier(grammar={"<b>": "s", "&": "s"}, epochs=20).fit(["<b>", "&"], ["<i>", "b"])
    ranking = clf.top("<b>")
    assert [label for label, _ in ranking] == ["<i>", "b"]
    assert "&lt;i&gt;" in ranking._repr_html_() and "&lt;b&gt;" in clf.functor_._repr_html_()
    assert "<i>" not in ranking._repr_html_() and "<b>" not in clf.functor_._repr_html_()


@pytest.mark.parametrize("functor", [None, CircuitFunctor({"n": 1, "s": 1}), PhraseFunctor()])
def test_a_blank_in_a_corpus_is_context_and_never_an_answer(functor):
    lm = learn.MissingWord(functor, epochs=2, random_state=0)
    lm.fit(["Cats eat fish.", "Dogs like ___ today.", "Birds sing."])
    assert "___" not in lm.words_
    assert {"like", "today"} <= set(lm.words_)
    assert lm.predict_proba(["Cats eat ___."]).sum() == pytest.approx(1)
