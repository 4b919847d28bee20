import csv
import io
import json
import shutil
import subprocess
import sys

import pytest
from commands import invoke, run, table
from sklearn.metrics import f1_score

from functorial import Grammar, learn
from functorial.learn.training.checkpoint import Checkpoint

TOPICS, ANIMALS = Grammar.load("topics").folder, Grammar.load("animals").folder
TRAIN = "train", TOPICS / "corpus.tsv", "--grammar", "bag-of-words", "--functor", "tensor"
QUICK = "--grammar", "bag-of-words", "--epochs", 3


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    run(*TRAIN, "--epochs", 15, "--out", folder := tmp_path_factory.mktemp("model"))
    return folder


@pytest.fixture(scope="module")
def regressor(tmp_path_factory):
    folder = tmp_path_factory.mktemp("regressor")
    options = "--task", "regress", "--grammar", "bag-of-words", "--epochs", 1
    run("train", "-", *options, "--out", folder, input="text,y\nfine,1200\ndull,950\n")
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
    wrong = [*labels[5:], *labels[:5]]
    data = "text,label\n" + "".join(f"{t},{y}\n" for t, y in zip(texts, wrong, strict=True))
    scores = json.loads(run("evaluate", model, "--json", input=data))
    expected = f1_score(wrong, fitted.predict(texts), average="macro")
    assert scores["macro_f1"] == pytest.approx(expected)


def test_piped_texts_stay_text(model):
    assert table(run("predict", model, input="=1+1\nNA\n"))[0]["text"] == "'=1+1"
    record = json.loads(run("predict", model, "--json", input="\n=1+1\n"))
    assert (record["line"], record["text"]) == (2, "=1+1")


@pytest.mark.parametrize("value", ["\r=1+1", "a\r=1+1", "\t=1+1", "a\n=1+1"])
def test_no_cell_becomes_a_formula(model, value):
    line = json.dumps({"text": value, "=note": value})
    rows = list(csv.reader(io.StringIO(run("predict", model, input=line), newline="")))
    assert len(rows) == 2 and rows[1][-1].removeprefix("'") == value
    assert not any(cell.strip().startswith("=") for row in rows for cell in row)


def test_predict_keeps_the_other_columns(model):
    data = "id,review,label,price\n007,singers love sonatas,old,-1.50\n"
    result = invoke("predict", model, input=data)
    assert "texts from the column 'review'" in result.stderr
    (row,) = table(result.stdout)
    assert list(row) == ["text", "label", "probability", "id", "input_label", "price"]
    assert [row["id"], row["input_label"], row["price"]] == ["007", "old", "-1.50"]
    data = '{"text": "a", "line": 0.123456789, "tags": [1]}\n{"text": "b"}\n'
    first, second = map(json.loads, run("predict", model, "--json", input=data).splitlines())
    assert (first["input_line"], first["tags"], second["tags"]) == (0.123456789, [1], None)
    assert table(run("predict", model, input=data))[0]["line"] == "0.123456789"


def test_predict_takes_each_line_whole(model):
    texts = ["1 star, never again", "1 star is too many", "0 stars if I could", "1 more like it"]
    assert [row["text"] for row in table(run("predict", model, input="\n".join(texts)))] == texts


@pytest.mark.parametrize("name", ["reviews.xls", "my reviews.xls", "reviews.cvs", "C:\\data\\new"])
def test_a_missing_file_is_not_a_text(model, name):
    assert "No such file" in run("predict", model, name, code=1)


def test_class_weights_reach_the_model(tmp_path):
    quick = *TRAIN, "--epochs", 1, "--force", "--out", tmp_path
    result = invoke(*quick, "--class-weight", "balanced")
    assert "texts from the column 'text', labels from the column 'label'" in result.stderr
    assert learn.load(tmp_path).class_weight == "balanced"
    run(*quick, "--class-weight", "music=5", "--class-weight", "garden=0.5")
    assert learn.load(tmp_path).class_weight == {"music": 5, "garden": 0.5}
    assert "spam=5" in run(*quick, "--class-weight", "music", code=1)
    assert "'opera'" in run(*quick, "--class-weight", "opera=2", code=1)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("text;price\nfine;1.200\ndull;950\n", "line 2: '1.200' may have decimals or thousands"),
        ("text;price\nfine;950\ndull;1.000\n", "--decimal"),
        ("text,price\nfine,1\ndull,nan\n", "line 3 has 'nan'"),
        ("text,price\nfine,1\ndull,inf\n", "line 3: 'inf' is not a number"),
    ],
)
def test_doubtful_numbers_are_refused(regressor, tmp_path, data, cause):
    assert cause in run("train", "-", "--task", "regress", "--out", tmp_path, input=data, code=1)
    assert cause in run("evaluate", regressor, input=data, code=1)


def test_the_decimal_mark_may_be_given(regressor):
    given = run("evaluate", regressor, "--decimal", ",", input="text;y\nfine;1.200\ndull;950\n")
    assert given == run("evaluate", regressor, input="text,y\nfine,1200\ndull,950\n")


def test_mistakes_are_named(model, tmp_path):
    assert "--force" in run(*TRAIN, "--out", model, code=1)
    assert "missing.csv" in run("predict", model, "missing.csv", code=1)
    assert "no file 'a text'" in run("predict", model, "a text", "--sheet", "one", code=1)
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
    (row,) = table(run("fill", tmp_path, "[MASK] eat <mask>"))
    assert row["word"] == fitted.top("___ eat ___", 1)[0][0] and " " in row["word"]
    if task == "fill":
        choice = "--candidate", "owls", "--candidate", "wolves", "--top", 3
        (row,) = table(run("fill", tmp_path, "otters eat ___", *choice))
        assert {row["word"], row["word_2"], row["word_3"]} == {"owls", "wolves", ""}
    if task == "generate":
        assert run("generate", tmp_path, "-n", 3).splitlines() == fitted.sample(3, random_state=0)


@pytest.mark.parametrize("functor", ["phrase", "tensor", "circuit", "neural", "channel"])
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
        assert (process.stderr.read(), process.wait()) == (
            f"Reading {path}: each line is one text\n".encode(),
            141,
        )


def test_force_replaces_a_damaged_model_but_no_other_program_s_file(model, tmp_path):
    shutil.copytree(model, out := tmp_path / "model")
    (out / "model.json").write_text('{"form')
    run(*TRAIN, "--epochs", 1, "--out", out, "--force")
    assert learn.load(out).epochs == 1
    (tmp_path / "model.json").write_text('{"layers": []}')
    error = run(*TRAIN, "--out", tmp_path, "--force", code=1)
    assert "not a model that functorial saved" in error and "Training" not in error


def test_pairs(tmp_path):
    data = "id,claim,premise,label\n1,cats nap,cats sleep,yes\n2,owls hoot,owls are mute,no\n"
    columns = "--text", "premise", "--text", "claim"
    run("train", "-", *QUICK, *columns, "--out", tmp_path, input=data)
    pairs = [("cats sleep", "cats nap"), ("owls are mute", "owls hoot")]
    rows = table(run("predict", tmp_path, input=data))
    assert [(row["text"], row["text_2"]) for row in rows] == pairs
    best = learn.load(tmp_path).predict_proba(pairs).max(axis=1)
    assert [float(row["probability"]) for row in rows] == pytest.approx(best, rel=1e-5)
    assert table(run("evaluate", tmp_path, *columns, input=data))[0]["rows"] == "2"
    swapped = "--text", "claim", "--text", "premise"
    assert "in the order" in run("predict", tmp_path, *swapped, input=data, code=1)
    assert "--text for each" in run("predict", tmp_path, "--text", "claim", input=data, code=1)
    assert "a file" in run("predict", tmp_path, "cats nap", code=1)
    parts = table(run("explain", tmp_path, "--draw", tmp_path / "a.svg", input=data))
    assert {part["column"] for part in parts} == {"premise", "claim"}
    assert ">hoot<" in (tmp_path / "a-2-2.svg").read_text()


def test_several_labels_a_row(tmp_path):
    texts, right = ["cats", "owls", "cats owls", "mud"], [[1, 0], [0, 1], [1, 1], [0, 0]]
    data = "text,fur,wings\ncats,1,0\nowls,0,1\ncats owls,1,1\nmud,0,0\n"
    columns = "--label", "fur", "--label", "wings"
    run("train", "-", *QUICK, *columns, "--class-weight", "fur=2", "--out", tmp_path, input=data)
    fitted = learn.load(tmp_path)
    output = run("predict", tmp_path, input=data)
    assert [set(row["label"].split(";")) - {""} for row in table(output)] == list(
        fitted.predict(texts)
    )
    chances = fitted.predict_proba(texts)
    wings = [float(row["probability_wings"]) for row in table(output)]
    assert wings == pytest.approx(chances[:, 1], rel=1e-5)
    scores = json.loads(run("evaluate", tmp_path, *columns, "--json", input=data))
    for mean in "macro", "micro":
        assert scores[f"{mean}_f1"] == pytest.approx(f1_score(right, chances > 0.5, average=mean))
    scores = json.loads(run("evaluate", tmp_path, "--label-separator", ";", "--json", input=output))
    assert scores["accuracy"] == 1


def test_one_hot_columns_are_one_label_a_row(tmp_path):
    data = "text,fur,wings\ncats,1,0\nowls,0,1\n"
    run("train", "-", *QUICK, "--label", "fur", "--label", "wings", "--out", tmp_path, input=data)
    assert learn.load(tmp_path).predict_proba(["mud"]).sum() == pytest.approx(1)


def test_explain_agrees_with_python_and_draws_the_label(model, tmp_path):
    text = "singers love sonatas"
    expected = learn.load(model).explain(text)
    rows = table(run("explain", model, text, "--draw", tmp_path / "a.svg"))
    words = {row["words"]: float(row["contribution"]) for row in rows if row["kind"] == "word"}
    assert words == pytest.approx(dict(expected.words), rel=1e-5)
    assert {row["prediction"] for row in rows} == {"music"}
    assert "music" in (tmp_path / "a.svg").read_text()


def test_questions_about_stories(tmp_path):
    story = "Mary went to the garden. John went to the office."
    data = (
        "1 Mary went to the garden.\n2 John went to the office.\n"
        "3 Where is Mary? \tgarden\t1\n4 Where is John? \toffice\t2\n"
    )
    run("train", "-", "--task", "answer", "--epochs", 2, "--out", tmp_path, input=data)
    fitted, pairs = learn.load(tmp_path), [(story, "Where is Mary?"), (story, "Where is John?")]
    rows = table(run("predict", tmp_path, input=data))
    assert [row["label"] for row in rows] == fitted.predict(pairs).tolist()
    scores = json.loads(run("evaluate", tmp_path, "--json", input=data))
    assert scores["accuracy"] == fitted.score(pairs, ["garden", "office"])
    parts = table(run("explain", tmp_path, input=data))
    assert [part["words"] for part in parts[:2]] == [
        s for s, _ in fitted.explain(pairs[0]).sentences
    ]
