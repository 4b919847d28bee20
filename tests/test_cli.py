import csv
import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from functorial import Grammar, learn
from functorial.cli import app
from functorial.learn.checkpoint import Checkpoint

TOPICS, ANIMALS = Grammar.load("topics").folder, Grammar.load("animals").folder
TRAIN = "train", TOPICS / "corpus.tsv", "--grammar", "bag-of-words", "--functor", "tensor"


def run(*arguments, input=None, code=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), input, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.stderr if code else result.stdout


def table(output):
    return list(csv.DictReader(output.splitlines(keepends=True)))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    run(*TRAIN, "--epochs", 15, "--out", folder := tmp_path_factory.mktemp("model"))
    return folder


def test_predict_and_evaluate_agree_with_python(model):
    texts, labels = Grammar.load("topics").corpus("test")
    rows, fitted = table(run("predict", model, TOPICS / "test.tsv")), learn.load(model)
    assert [row["text"] for row in rows] == texts
    assert [row["label"] for row in rows] == fitted.predict(texts).tolist()
    best = fitted.predict_proba(texts).max(axis=1)
    assert [float(row["probability"]) for row in rows] == pytest.approx(best, rel=1e-5)
    scores = json.loads(run("evaluate", model, TOPICS / "test.tsv", "--json"))
    assert scores["accuracy"] == fitted.score(texts, labels) > 0.8


def test_piped_texts_stay_text(model):
    assert table(run("predict", model, input="=1+1\nNA\n"))[0]["text"] == "'=1+1"
    record = json.loads(run("predict", model, "--json", input="\n=1+1\n"))
    assert (record["line"], record["text"]) == (2, "=1+1")


def test_mistakes_are_named(model, tmp_path):
    assert "--force" in run(*TRAIN, "--out", model, code=1)
    assert "missing.csv" in run("predict", model, "missing.csv", code=1)
    assert "data/none" in run("predict", model, "data/none", code=1)
    assert "is a file" in run(*TRAIN, "--out", model / "model.json", code=1)
    assert "never predicts '7'" in run("evaluate", model, input="text,label\na,7\n", code=1)
    assert "--task generate" in run("generate", model, code=1)
    assert "device" in run(*TRAIN, "--out", tmp_path, "--device", "abacus", code=1)
    assert "--task" in run(*TRAIN, "--out", tmp_path, "--task", "sing", code=2)
    assert "line 3" in run("parse", "--grammar", "animals", input="owls hoot\n\nowls x\n", code=1)


def test_interrupted_training_resumes_to_the_same_model(model, tmp_path, monkeypatch):
    offer = Checkpoint.offer

    def interrupt(*arguments):
        offer(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "offer", interrupt)
        run(*TRAIN, "--epochs", 15, "--out", tmp_path, code=130)
    assert [path.name for path in tmp_path.iterdir()] == ["checkpoint.safetensors"]
    assert "unfinished" in run("predict", tmp_path, "sonatas", code=1)
    run(*TRAIN, "--epochs", 15, "--out", tmp_path)
    assert run("predict", tmp_path, "sonatas", "--json") == run(
        "predict", model, "sonatas", "--json"
    )


def test_parse_prints_and_draws(tmp_path):
    output = run("parse", "owls hoot", "--grammar", "animals", "--draw", tmp_path / "a.svg")
    assert output == "owls [n] hoot [n.r s]\n" and ">hoot<" in (tmp_path / "a.svg").read_text()
    record = json.loads(run("parse", "--grammar", "animals", "--json", input="owls hoot"))
    assert record["cups"] == [[0, 1]]


@pytest.mark.parametrize("task", ["fill", "generate"])
def test_filling_and_generating(task, tmp_path):
    corpus, options = ANIMALS / "corpus.tsv", ("--grammar", "animals", "--epochs", 1)
    run("train", corpus, "--task", task, "--out", tmp_path, *options)
    fitted = learn.load(tmp_path)
    (row,) = table(run("fill", tmp_path, "otters eat ___", "--top", 2))
    assert [row["word"], row["word_2"]] == [word for word, _ in fitted.top("otters eat ___", 2)]
    assert table(run("evaluate", tmp_path, input="owls hoot\notters swim\n"))[0]["rows"] == "2"
    assert "line 2" in run("fill", tmp_path, input="owls ___\nowls hoot\n", code=1)
    if task == "generate":
        assert run("generate", tmp_path, "-n", 3).splitlines() == fitted.sample(3, random_state=0)


@pytest.mark.parametrize("functor", ["phrase", "tensor", "circuit"])
def test_regression(functor, tmp_path):
    data = "text;score\nfine;1000004,5\ndull;999999\n"
    options = "--grammar", "bag-of-words", "--functor", functor
    run("train", "-", "--task", "regress", "--out", tmp_path, *options, input=data)
    assert float(table(run("evaluate", tmp_path, input=data))[0]["r2"]) > 0.9
    assert float(table(run("predict", tmp_path, "dull"))[0]["value"]) == pytest.approx(
        999_999, abs=0.7
    )
    assert type(learn.load(tmp_path).functor_).__name__.lower().startswith(functor)


def test_a_closed_pipe_ends_quietly(tmp_path):
    (path := tmp_path / "many.txt").write_text("owls hoot\n" * 50_000)
    command = [sys.executable, "-m", "functorial", "parse", path, "--grammar", "animals"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
