import json
from functools import partial
from hashlib import sha256
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest

from functorial import FunctorialError, datasets

MR = {"text_test.txt": b"a  fine caf\xe9 \x85\ndull \n", "label_test.txt": b"1\n0\n"}


@pytest.fixture
def source(tmp_path, monkeypatch):
    """A folder that stands in for MR's address."""
    (folder := tmp_path / "source").mkdir()
    for name, data in MR.items():
        (folder / name).write_bytes(data)
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    hashes = {name: sha256(data).hexdigest() for name, data in MR.items()}
    address = f"http://127.0.0.1:{server.server_port}"
    local = datasets.SETS["mr"]._replace(address=address, hashes=hashes)
    monkeypatch.setitem(datasets.SETS, "mr", local)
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
