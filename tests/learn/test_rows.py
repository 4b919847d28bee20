"""Pairs of texts, several labels a row, tables, and scikit-learn's rules for weights."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.sparse import csr_array
from sklearn.utils.class_weight import compute_class_weight

from functorial import CircuitFunctor, FunctorialError, Grammar, PhraseFunctor, TensorFunctor, learn

WORDS = ["cats", "dogs", "roses", "tulips"]
PAIRS = [(f"the {a}", f"some {b}") for a, b in product(WORDS, repeat=2)]
ALIKE = [(WORDS.index(a) < 2) == (WORDS.index(b) < 2) for a, b in product(WORDS, repeat=2)]
QUICK = {"grammar": "bag-of-words", "validation_fraction": 0, "epochs": 120, "random_state": 0}
FUNCTORS = [None, TensorFunctor({"s": 4}), CircuitFunctor({"s": 3}), PhraseFunctor(width=8)]


@pytest.mark.parametrize("functor", FUNCTORS)
def test_pairs_are_compared_saved_and_explained(functor, tmp_path):
    clf = learn.Classifier(functor, **QUICK).fit(PAIRS, ALIKE)
    assert clf.predict(PAIRS).tolist() == ALIKE  # neither text alone tells
    clf.save(tmp_path)
    np.testing.assert_array_equal(
        learn.load(tmp_path).predict_proba(PAIRS), clf.predict_proba(PAIRS)
    )
    first, second = clf.explain(PAIRS[1])
    assert [word for word, _ in first.words + second.words] == ["the", "cats", "some", "dogs"]
    np.testing.assert_allclose(
        clf.predict_proba(PAIRS[3:4]), clf.predict_proba(PAIRS)[3:4], atol=1e-5
    )
    assert np.isfinite(clf.predict_proba([("", "the cats")])).all()


@pytest.mark.parametrize("functor", FUNCTORS[1:3])
def test_the_overlap_alone_is_a_cosine_or_a_fidelity(functor):
    model = learn.Regressor(functor, backend="overlap", **QUICK).fit(PAIRS, ALIKE)
    assert model.score(PAIRS, ALIKE) > 0.9
    a, b = (model.grammar_.parse_all(column) for column in zip(*PAIRS, strict=True))
    u, v = (model.functor_(parses).detach().numpy() for parses in (a, b))
    cosines = (u.conj() * v).sum(axis=1) / np.linalg.norm(u, axis=1) / np.linalg.norm(v, axis=1)
    expected = abs(cosines) ** 2 if np.iscomplexobj(u) else cosines
    overlaps = model.functor_.read(a).overlap(model.functor_.read(b))
    np.testing.assert_allclose(overlaps.detach(), expected, atol=1e-5)
    moduli = abs(cosines) if np.iscomplexobj(u) else cosines
    np.testing.assert_allclose(model.similarity(a, b), moduli, atol=1e-5)
    np.testing.assert_allclose(model.similarity(a[0], b[:4]), moduli[:4], atol=1e-5)
    assert model.similarity(*PAIRS[2]) == pytest.approx(moduli[2], abs=1e-5)


def quick(**settings):
    return learn.Classifier(**QUICK | {"functor": TensorFunctor({"s": 4}), "epochs": 5} | settings)


def test_a_table_is_its_rows():
    frame = pd.DataFrame(PAIRS, columns=["premise", "claim"], index=range(16, 0, -1))
    clf, expected = quick().fit(frame, ALIKE), quick().fit(PAIRS, ALIKE).predict_proba(PAIRS)
    for X in frame, frame.to_numpy(), PAIRS, list(map(list, PAIRS)):
        np.testing.assert_array_equal(clf.predict_proba(X), expected)
    with pytest.raises(FunctorialError, match="the columns are 'claim', 'premise'"):
        clf.predict(frame[["claim", "premise"]])
    with pytest.raises(FunctorialError, match="1 texts, where 2"):
        clf.predict(frame["claim"])
    with pytest.raises(FunctorialError, match=r"row 1: it has 3 texts .* not a list of tokens"):
        clf.fit([["a", "film"], ["a", "dull", "film"]], [0, 1])


def test_one_column_is_a_list():
    frame = pd.DataFrame({"text": WORDS, "label": [0, 0, 1, 1]})
    expected = quick().fit(WORDS, frame["label"]).predict_proba(WORDS)
    for X, y in (frame[["text"]], frame[["label"]]), (np.c_[WORDS], np.c_[frame["label"]]):
        np.testing.assert_array_equal(quick().fit(X, y).predict_proba(X), expected)


def test_a_classifier_goes_on_whether_or_not_its_labels_came_in_a_table():
    y = [0, 0, 1, 1]
    first = quick().fit(WORDS, pd.DataFrame({"label": y}))
    second = quick(functor=first.functor_, backend=first.backend_, epochs=0)
    np.testing.assert_array_equal(
        second.fit(WORDS, y).predict_proba(WORDS), first.predict_proba(WORDS)
    )


def test_each_text_of_a_pair_is_summed_over_its_parses():
    either = Grammar({"time": {"n": 3, "s n.l": 1}, "flies": ["n.r s", "n"]})
    pair = "time flies", "time flies"
    clf = learn.Classifier(TensorFunctor({"n": 2, "s": 2}), grammar=either, epochs=0)
    clf.fit([pair, pair], [0, 1])
    for parameter in clf.functor_.parameters():
        parameter.data.normal_(generator=torch.Generator().manual_seed(0))
    choices = product(either.best(pair[0]), repeat=2)
    expected = sum(p * q * clf.predict_proba([(a, b)]) for (a, p), (b, q) in choices)
    np.testing.assert_allclose(clf.predict_proba([pair]), expected, rtol=1e-5)


TAGS = ["cheap", "late", "rude"]
MATRIX = np.array(list(product([0, 1], repeat=3)))
SETS = [{tag for tag, has in zip(TAGS, row, strict=True) if has} for row in MATRIX]
REVIEWS = ["it was " + " and ".join(sorted(tags)) for tags in SETS]


@pytest.mark.parametrize("functor", FUNCTORS)
def test_several_labels(functor, tmp_path):
    clf = learn.Classifier(functor, **QUICK | {"epochs": 300}).fit(REVIEWS, MATRIX)
    clf.save(tmp_path)
    np.testing.assert_array_equal(learn.load(tmp_path).predict(REVIEWS), MATRIX)
    assert clf.predict_proba(REVIEWS).shape == (8, 3)
    assert clf.score(REVIEWS, np.vstack([MATRIX[:6], 1 - MATRIX[6:]])) == 0.75


def test_several_labels_come_in_several_forms():
    settings = {"epochs": 60, "bayes": True, "validation_fraction": None}
    expected = quick(**settings).fit(REVIEWS, MATRIX).predict_proba(REVIEWS)
    for y in csr_array(MATRIX), MATRIX.tolist(), pd.DataFrame(MATRIX, columns=TAGS), SETS:
        clf = quick(**settings).fit(REVIEWS, y)
        np.testing.assert_array_equal(clf.predict_proba(REVIEWS), expected)
    assert clf.classes_.tolist() == TAGS and clf.predict(REVIEWS).tolist() == SETS
    with pytest.raises(FunctorialError, match="the labels' columns are 'rude'"):
        clf.score(REVIEWS, pd.DataFrame(MATRIX, columns=TAGS)[TAGS[::-1]])
    why = clf.explain("it was late")
    assert why.outcome == max(why.words, key=lambda pair: pair[1])[0] == "late"
    with pytest.raises(FunctorialError, match=r"row 1: .* 0s and 1s"):
        clf.fit(REVIEWS[:2], [[0, 1], [2, 1]])


def test_weights_follow_scikit_learn():
    X, y, own = ["a", "a b", "b", "c"], [0, 0, 1, 1], np.array([1, 5, 1, 2])

    def chances(X=X, y=y, sample_weight=None, **settings):
        return quick(**settings).fit(X, y, sample_weight).predict_proba(["a", "b", "c"])

    by_class = compute_class_weight("balanced", classes=np.arange(2), y=y, sample_weight=own)
    for ours, theirs in [
        (chances(sample_weight=own, class_weight="balanced"), chances(X, y, own * by_class[y])),
        (chances(sample_weight=3), chances()),
        (chances(sample_weight=[1, 1, 1, 0]), chances(X[:3], y[:3])),
        (chances(class_weight={0: 2, 1: 1, 7: 5}), chances(class_weight={0: 2})),
    ]:
        np.testing.assert_allclose(ours, theirs, rtol=1e-5)
    with pytest.raises(FunctorialError, match="class_weight names '0'"):
        chances(class_weight={"0": 2})
