import copy
import json
import pickle
import subprocess
import sys
import tempfile
from datetime import date
from pathlib import Path

import numpy as np
import pytest
import torch

from functorial import FunctorialError, Grammar, TensorFunctor, learn
from functorial.syntax import BagOfWords
from functorial.syntax.rewrites import Rewritten

LEXICON = {"猫": "n", "魚": "n", "食べる": "n.r n.r s"}
X, OB = ["猫 魚 食べる", "魚 猫 食べる"], {"n": 2, "s": 2}
QUICK = {"grammar": Grammar(LEXICON), "epochs": 3}


def fitted(functor=None, y=("はい", "no"), **settings):
    return learn.Classifier(functor or TensorFunctor(OB), **QUICK | settings).fit(X, y)


@pytest.mark.parametrize(
    "make",
    [
        fitted,
        lambda: fitted(y=[1, ("a", 2.5)], grammar="word-sequence"),
        lambda: fitted(TensorFunctor({"n": (2, 3), "s": 2}, form="mps", max_dense=0).double()),
        lambda: fitted(
            TensorFunctor(
                OB,
                {
                    "猫": np.array([1j, 2]),
                    "魚": [0.5j, 1],
                    ("食べる", "n.r n.r s"): torch.nn.Parameter(torch.rand(8, dtype=torch.cdouble)),
                },
            )
        ),
    ],
)
def test_classifiers_come_back_whole(make, tmp_path):
    clf = make()
    clf.save(tmp_path)
    for back in learn.load(tmp_path), copy.deepcopy(clf), pickle.loads(pickle.dumps(clf)):
        np.testing.assert_array_equal(back.predict_proba(X), clf.predict_proba(X))
        assert back.classes_.tolist() == clf.classes_.tolist() and back.history_ == clf.history_
        assert len(back.fit(X, [0, 1]).history_) == 3


def test_a_new_process_needs_nothing_but_the_folder(tmp_path):
    grammar = tmp_path / "grammar.toml"
    grammar.write_text("[words]\na = 'n'\nb = 'n'\nc = 'n.r s'")
    lm = learn.MissingWord(TensorFunctor(OB), grammar=grammar, epochs=3).fit(["a c"])
    lm.save(tmp_path / "model")
    grammar.unlink()
    code = "import sys; from functorial import learn; print(learn.load(sys.argv[1]).top('? c'))"
    output = subprocess.check_output([sys.executable, "-c", code, tmp_path / "model"], text=True)
    assert output.strip() == str(lm.top("? c"))


class Hashed(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weights = torch.nn.Parameter(torch.rand(7, 8))

    def forward(self, box):
        return self.weights[ord(box.name[0]) % 7, : 2 ** len(box.legs)]


def test_own_code_is_stored_by_name(tmp_path):
    model = learn.Regressor(TensorFunctor(OB, Hashed()), loss=lambda a, b: (a - b).abs(), **QUICK)
    model.fit(X, [[1, 2], [3, 4]]).save(tmp_path)
    with pytest.raises(FunctorialError, match="your own 'Hashed'"):
        learn.load(tmp_path)
    with pytest.raises(FunctorialError, match="your own 'loss'"):
        learn.load(tmp_path, custom={"Hashed": Hashed()})
    back = learn.load(tmp_path, custom={"Hashed": Hashed(), "loss": model.loss})
    np.testing.assert_array_equal(back.predict(X), model.predict(X))


@pytest.mark.parametrize("failing", ["safetensors", "json"])
def test_a_failed_save_leaves_the_old_model(tmp_path, monkeypatch, failing):
    old, replace = fitted(), Path.replace
    old.save(tmp_path)

    def fail(path, target):
        if target.name.endswith(failing):
            raise OSError("No space left on device")
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(FunctorialError, match="No space"):
        patch.setattr(Path, "replace", fail)
        fitted().save(tmp_path)
    np.testing.assert_array_equal(learn.load(tmp_path).predict_proba(X), old.predict_proba(X))


def test_saving_again_replaces_the_model_and_nothing_else(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    fitted().save(tmp_path)
    fitted().save(tmp_path)
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".json", ".safetensors", ".txt"]


def test_another_program_s_file_is_not_replaced(tmp_path):
    (tmp_path / "model.json").write_text("{}")
    with pytest.raises(FunctorialError, match="not a model that functorial saved"):
        fitted().save(tmp_path)
    assert (tmp_path / "model.json").read_text() == "{}"


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda data: data.update(version=99), "format 99"),
        (lambda data: data.update(weights="0" * 64), "cannot load"),
        (
            lambda data: data.update(version=1) or data["model"].update({"class": "Popen"}),
            "damaged",
        ),
        (lambda data: data.update(version=1, model={"kind": "pickle"}), "unknown kind"),
        (lambda data: data["model"]["settings"].update(epochs=9), "was edited"),
    ],
)
def test_a_changed_manifest_is_refused(tmp_path, edit, message):
    fitted().save(tmp_path)
    data = json.loads((tmp_path / "model.json").read_text())
    edit(data)
    (tmp_path / "model.json").write_text(json.dumps(data))
    with pytest.raises(FunctorialError, match=message):
        learn.load(tmp_path)


def test_another_model_s_weights_are_refused(tmp_path):
    for name in "ab":
        fitted().save(tmp_path / name)
    a, b = (next((tmp_path / name).glob("*.safetensors")) for name in "ab")
    a.write_bytes(b.read_bytes())
    with pytest.raises(FunctorialError, match="belong to another model"):
        learn.load(tmp_path / "a")


def test_a_rewritten_grammar_is_saved(tmp_path):
    texts = ["the cats are sleeping", "the dogs are barking"]
    clf = learn.Classifier(TensorFunctor(OB), grammar=Rewritten("english"), epochs=3)
    clf.fit(texts, [0, 1]).save(tmp_path)
    assert learn.load(tmp_path).grammar_.parse(texts[0]).words == ("cats", "sleeping")


class Letters(Grammar):
    def parse_tokens(self, tokens):
        return BagOfWords().parse_tokens(list("".join(tokens)))


@pytest.mark.parametrize("own", [Letters(), Letters().parse])
def test_a_rewritten_grammar_of_one_s_own_is_stored_by_name(own, tmp_path):
    clf = fitted(grammar=Rewritten(own))
    clf.save(tmp_path)
    back = learn.load(tmp_path, custom={"Rewritten": Rewritten(own)})
    np.testing.assert_array_equal(back.predict_proba(X), clf.predict_proba(X))


def test_saving_leaves_no_file_for_each_folder(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    model = fitted()
    for name in "abc":
        model.save(tmp_path / name)
    assert len(list(scratch.glob("functorial*"))) <= 1


def test_labels_that_would_not_come_back_are_refused(tmp_path):
    with pytest.raises(FunctorialError, match=r"the label .* cannot be saved"):
        fitted(y=[date(2020, 1, 1), date(2021, 1, 1)]).save(tmp_path)
    assert not list(tmp_path.iterdir())
