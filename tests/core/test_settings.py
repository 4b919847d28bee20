"""Every setting is used or refused, and settings that differ compare as different."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from functorial import FunctorialError, Parse, PhraseFunctor, TensorFunctor, Transformer, learn
from functorial.tensor import EncodingNetwork, Positive

OB, GIVEN = {"n": 2, "s": 2}, {"cats": [1, 0]}


@pytest.mark.parametrize("ar", [GIVEN, EncodingNetwork(vectors=None), Positive()])
@pytest.mark.parametrize(
    "setting", [{"form": "mps"}, {"rank": 3}, {"max_dense": 0}, {"vectors": "english"}]
)
def test_the_matrices_settings_are_refused_beside_an_ar(ar, setting):
    with pytest.raises(FunctorialError, match=f"{next(iter(setting))}=.* no effect beside an ar"):
        TensorFunctor(OB, ar, **setting)


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda: TensorFunctor(OB, form="spider", rank=3), "rank"),
        (lambda: Transformer(measured=2), "measured"),
        (lambda: Transformer(score="product"), "score"),
        (lambda: Transformer(circuit=print), "circuit"),
        (lambda: Transformer("quantum", layers=0), "attention"),
    ],
)
def test_other_settings_with_no_effect(make, name):
    with pytest.raises(FunctorialError, match=f"{name}=.* has no effect"):
        make()


@pytest.mark.parametrize(
    ("make", "one", "other", "named"),
    [
        (lambda x: TensorFunctor(OB, EncodingNetwork(positive=x)), True, False, "ar.positive=True"),
        (lambda x: TensorFunctor(OB, Positive(closed=x)), True, False, "ar.closed"),
        (lambda x: TensorFunctor(OB, max_dense=x), np.int64(3), np.int64(4), "max_dense=3"),
        (lambda x: TensorFunctor(OB, vectors={"a": x}), [1, 2], [1, 3], "vectors"),
        (lambda x: TensorFunctor(OB, {"cats": np.array(x)}), [1, 2], [1, 3], "ar.cats"),
        (lambda x: TensorFunctor(OB, {"cats": torch.tensor(x)}), [1j, 2], [1, 2], "ar.cats"),
        (lambda x: PhraseFunctor(x, vectors=None), sorted, reversed, "phrasing='sorted'"),
    ],
)
def test_weights_for_other_settings_are_refused(make, one, other, named):
    state = make(one).extend(Parse(["cats"], ["n"])).state_dict()
    state["_extra_state"] = json.loads(json.dumps(state["_extra_state"]))
    make(one).load_state_dict(state)
    with pytest.raises(FunctorialError, match=f"these weights are for {named}"):
        make(other).load_state_dict(state)


@pytest.mark.parametrize(
    "make",
    [
        lambda n: {"functor": TensorFunctor({"s": n}, rank=n, max_dense=n)},
        lambda n: {"functor": TensorFunctor({"s": n}, EncodingNetwork(n, n, vectors=None))},
        lambda n: {
            "functor": PhraseFunctor(width=n, vectors=None),
            "backend": Transformer(width=n, heads=n, layers=n),
        },
    ],
)
def test_numpy_integers_are_integers(make, tmp_path):
    texts = ["a fine film", "a dull film"]
    clf = learn.Classifier(**make(np.int64(2)), grammar="word-sequence", epochs=1)
    clf.fit(texts, [0, 1]).save(tmp_path)
    np.testing.assert_allclose(learn.load(tmp_path).predict_proba(texts), clf.predict_proba(texts))
    make(2)["functor"].load_state_dict(clf.functor_.state_dict())


@pytest.mark.parametrize(
    ("name", "ignored"),
    [
        ("network", {"form": "mps", "rank": 9, "vectors": "english"}),
        ("english-phrases", {"measured": 2, "score": "product"}),
        ("english-tensors", {"form": "dense", "rank": 1}),
    ],
)
def test_format_1_loads_with_settings_that_it_ignored(name, ignored, tmp_path):
    def change(data):
        if "settings" in data and ignored.keys() <= data["settings"].keys():
            data["settings"] |= ignored
            changed.append(data)
        return data

    folder, changed = Path(__file__).parents[1] / "learn" / "format-1" / name, []
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    manifest = json.loads((folder / "model.json").read_text(), object_hook=change)
    (tmp_path / "model.json").write_text(json.dumps(manifest))
    before, after = (learn.load(path).embed(["cats eat fish"]) for path in (folder, tmp_path))
    assert changed and np.array_equal(before, after)
