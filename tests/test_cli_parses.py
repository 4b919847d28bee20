import gzip
import json

import pytest
from commands import invoke, run, table

from functorial import Grammar, learn
from functorial.syntax import read_auto, read_conllu

CONLLU = "".join(
    f"# sent_id = s{number}\n# label = {label}\n# mood = {verb}\n"
    f"1\t{noun}\t_\tPROPN\t_\t_\t2\tnsubj\t_\t_\n2\t{verb}\t_\tVERB\t_\t_\t0\troot\t_\t_\n\n"
    for number, (noun, verb, label) in enumerate(
        [("Anne", "rit", "joie"), ("Luc", "pleure", "peine"), ("Luc", "rit", "joie")]
    )
)
AUTO = r"""ID=a.1 PARSER=GOLD NUMPARSE=1
(<T S[dcl] 1 2> (<L NP NNS NNS Cats NP>) (<L S[dcl]\NP VBP VBP nap S[dcl]\NP>) )
"""


@pytest.fixture
def french(tmp_path):
    (path := tmp_path / "fr_tiny-ud-train.conllu.gz").write_bytes(gzip.compress(CONLLU.encode()))
    return path


@pytest.mark.parametrize("functor", [[], ["--functor", "neural"], ["--functor", "phrase"]])
def test_a_model_learns_from_conllu_and_refuses_raw_text(french, tmp_path, functor):
    model = tmp_path / "model"
    result = invoke("train", french, "--epochs", 2, "--out", model, *functor)
    assert "'fr'" in result.stderr and "'joie', 'peine'" in result.stderr
    parses, fitted = [entry.parse for entry in read_conllu(french)], learn.load(model)
    rows = table(run("predict", model, french))
    assert [row["sent_id"] for row in rows] == ["s0", "s1", "s2"]
    best = fitted.predict_proba(parses).max(axis=1)
    assert [float(row["probability"]) for row in rows] == pytest.approx(best, rel=1e-5)
    scores = json.loads(run("evaluate", model, "--language", "fr", "--json", input=CONLLU))
    assert scores["accuracy"] == fitted.score(parses, ["joie", "peine", "joie"])
    assert table(run("explain", model, french))[0]["words"] == "Anne"
    assert "no parser for its language" in run("predict", model, "Anne rit", code=1)


def test_holes_in_conllu(french, tmp_path):
    run("train", french, "--task", "fill", "--epochs", 1, "--out", tmp_path / "model")
    holes = CONLLU.replace("\trit\t", "\t___\t").replace("\tpleure\t", "\t___\t")
    rows = table(run("fill", tmp_path / "model", "--language", "fr", input=holes))
    assert [row["text"] for row in rows] == ["Anne ___", "Luc ___", "Luc ___"]
    assert {row["word"] for row in rows} <= {"rit", "pleure"}


def test_mistakes_in_treebanks_are_named(french, tmp_path):
    out = "--out", tmp_path / "model"
    cycle = CONLLU.replace("\t0\troot", "\t1\tconj", 1)
    assert "line 4" in run("parse", input=cycle, code=1)
    assert "line 7 has ''" in run("train", "-", *out, input=CONLLU.replace("peine", ""), code=1)
    assert "# label =" in run("train", "-", *out, input=CONLLU.replace("label", "tag"), code=1)
    assert "'fr'" in run("train", french, *out, "--grammar", "english", code=1)
    assert "holds parses" in run("parse", french, "--grammar", "animals", code=1)
    assert "--language" in run("parse", "--language", "fr", input="Anne rit", code=1)


def test_another_comment_may_be_the_label(french, tmp_path):
    run("train", french, "--label", "mood", "--epochs", 1, "--out", tmp_path / "model")
    assert learn.load(tmp_path / "model").classes_.tolist() == ["pleure", "rit"]


def test_ccgbank_is_read_as_it_is(tmp_path):
    (path := tmp_path / "a.auto").write_text(AUTO)
    (expected,) = read_auto(path)
    for record in run("parse", path, "--json"), run("parse", "--json", input=AUTO):
        assert json.loads(record)["types"] == list(expected.types)
    assert "no labels" in run("train", path, "--out", tmp_path / "model", code=1)


def test_a_target_reaches_the_parser(tmp_path):
    text = "ship that storm wrecks"
    record = json.loads(run("parse", text, "--target", "n", "--json"))
    assert record["types"] == list(Grammar.load("english").parse(text, target="n").types)
    assert "English" in run("parse", "owls", "--grammar", "animals", "--target", "n", code=1)
    data = f"text,label\n{text},object\nstorm that wrecks ship,subject\n"
    run("train", "-", "--target", "n", "--epochs", 1, "--out", tmp_path, input=data)
    assert learn.load(tmp_path).grammar_.parse(text).cod == "n"
