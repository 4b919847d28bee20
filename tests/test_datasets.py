import json
from functools import partial
from hashlib import sha256
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest
from nltk import Tree

from functorial import FunctorialError, datasets
from functorial.datasets.sources import DOWNLOADS, Download

STORIES = b"""1 Ann ran home.
2 Where is Ann? \thome\t1
3 Ann left.
4 Is Ann home?\tno\t3
1 Bo sat.
2 Who sat?\tBo\t1
"""
FILES = {
    "text_test.txt": b"a  fine caf\xe9 \x85\ndull \n",
    "label_test.txt": b"1\n0\n",
    "val_text.txt": b"cats &amp; dogs &lt;3\n",
    "val_labels.txt": b"0\n",
    "en/qa1_facts_test.txt": STORIES,
    "en/qa11_other_test.txt": b"",
    "SICK_trial.txt": b"pair_ID\tsentence_A\tsentence_B\trelatedness_score\tentailment_judgment\n"
    b"4\tCats  nap\tCats sleep \t4.5\tENTAILMENT\r\n",
}


@pytest.fixture
def source(tmp_path, monkeypatch):
    """A folder that stands in for every source's address."""
    folder = tmp_path / "source"
    (folder / "en").mkdir(parents=True)
    for name, data in FILES.items():
        (folder / name).write_bytes(data)
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    hashes = {name: sha256(data).hexdigest() for name, data in FILES.items()}
    address = f"http://127.0.0.1:{server.server_port}"
    for name in DOWNLOADS:
        monkeypatch.setitem(DOWNLOADS, name, Download(address, hashes))
    monkeypatch.setenv("FUNCTORIAL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield folder
    server.shutdown()
    server.server_close()


def test_a_download_is_cached(source):
    expected = ["a fine café …", "dull"], [1, 0]
    assert datasets.load("mr", "test") == datasets.load("mr", "test", source) == expected
    (source / "text_test.txt").unlink()
    assert datasets.load("mr", "test") == expected


def test_a_wrong_file_is_refused_with_where_to_put_the_right_one(source):
    (source / "text_test.txt").write_text("other\nwords\n")
    with pytest.raises(FunctorialError, match=r"save it as .*text_test\.txt"):
        datasets.load("mr", "test")


def test_sentiment_trees_lose_neutral_and_dev_rows(tmp_path):
    (tmp_path / "dev.txt").write_text("(0 (0 dull))\n")
    (tmp_path / "train.txt").write_text("(4 (2 so) (4 fine))\n(2 (2 plain))\n(0 (0 dull))\n")
    assert datasets.load("sst2", "train", tmp_path) == (["so fine"], [1])


def test_tables_and_tweets_in_a_folder(tmp_path):
    (tmp_path / "dev.tsv").write_text('text\tlabel\n"so fine\t1\n')
    assert datasets.load("mc", "dev", tmp_path) == (['"so fine'], [1])
    for mood in "negative", "positive":
        line = json.dumps({"text": f"@otter {mood} &amp; so"}) + "\n"
        (tmp_path / f"{mood}_tweets.json").write_text(line * 5)
    rows = sorted(zip(*datasets.load("twitter", "test", tmp_path), strict=True))
    assert rows == [("@user negative & so", 0), ("@user positive & so", 1)]


def test_offenseval_is_decoded(source):
    assert datasets.load("offenseval", "dev") == (["cats & dogs <3"], [0])


def test_sick_gives_pairs(source):
    assert datasets.load("sick", "dev") == ([("Cats nap", "Cats sleep")], [4.5])
    (source / "SICK_trial.txt").rename(source / "dev.tsv")
    assert datasets.load("sick", "dev", source, label="entailment").labels == ["ENTAILMENT"]


def test_a_question_comes_with_its_story_so_far(source):
    pairs = [
        ("Ann ran home.", "Where is Ann?"),
        ("Ann ran home. Ann left.", "Is Ann home?"),
        ("Bo sat.", "Who sat?"),
    ]
    for folder in None, source, source / "en":
        assert datasets.load("babi", "test", folder, task=1) == (pairs, ["home", "no", "Bo"])
    with pytest.raises(FunctorialError, match="the task of babi"):
        datasets.load("babi", "test")
    with pytest.raises(FunctorialError, match="give the folder"):
        datasets.load("babi", "train10k", task=3)


@pytest.mark.parametrize(("name", "classes"), [("sst5", "01234"), ("sst2", "00-11")])
def test_phrases_are_those_that_nltk_finds(tmp_path, name, classes):
    line = "(1 (2 (2 8\xa01) (3 stars)) (0 (1 not) (4 (3 so) (4 fine))))"
    (tmp_path / "test.txt").write_text(f"{line}\n", encoding="utf-8")
    ((text,), (label,)) = datasets.load(name, "test", tmp_path)
    (spans,) = datasets.spans(name, "test", tmp_path)
    found = [(text.split()[start:stop], str(y)) for start, stop, y in spans]
    whole, *parts = (
        (t.leaves(), classes[int(t.label())]) for t in Tree.fromstring(line).subtrees()
    )
    assert (text.split(), str(label)) == whole
    assert sorted(found) == sorted(part for part in parts if part[1] != "-")
