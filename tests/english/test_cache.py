import sqlite3
import subprocess
import sys

import pytest

from functorial import FunctorialError
from functorial.english import English, grammar
from functorial.english.parser import Parser


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("FUNCTORIAL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def parsed(monkeypatch):
    """The sentences that reach the network. The word "interrupt" presses Ctrl-C."""
    seen, read_all = [], Parser.read_all

    def spy(self, requests):
        sentences = [" ".join(request.words) for request in requests]
        if "interrupt" in sentences:
            raise KeyboardInterrupt
        seen.extend(sentences)
        return read_all(self, requests)

    monkeypatch.setattr(Parser, "read_all", spy)
    return seen


def test_a_text_is_parsed_once(parsed):
    texts = ["Cats purr . Dogs bark", "", "odd \ud83d", "odd \ud83d", "a film"]
    first, again = English().parse_all(texts), English().parse_all(texts)
    assert parsed == ["Cats purr .", "Dogs bark", "odd \ud83d", "a film"]
    assert first == again
    assert [parse.analysis for parse in first] == [parse.analysis for parse in again]


def test_a_full_cache_drops_its_oldest_texts(parsed, folder, monkeypatch):
    monkeypatch.setattr("functorial.store.MAX_BYTES", 50_000)
    monkeypatch.setattr(grammar, "CHUNK", 200)
    texts = [f"{i} cats eat fish" for i in range(400)]
    English(jobs=1).parse_all(texts)
    assert (folder / "parses.sqlite").stat().st_size < 70_000
    assert (folder / "parses.sqlite").stat().st_mode & 0o077 == 0
    parsed.clear()
    English().parse_all([texts[0], texts[-1]])
    assert parsed == [texts[0]]


def test_another_version_does_not_share_entries(parsed, monkeypatch):
    English().parse_all(["Cats purr"])
    monkeypatch.setattr(grammar, "REVISION", -1)
    English().parse_all(["Cats purr"])
    assert len(parsed) == 2


def test_an_interrupted_job_keeps_what_it_finished(parsed, monkeypatch):
    monkeypatch.setattr(grammar, "CHUNK", 10)
    with pytest.raises(KeyboardInterrupt):
        English(jobs=1).parse_all(["one", "two", "three", "interrupt"])
    parsed.clear()
    English().parse_all(["one", "two", "three"])
    assert "one" not in parsed
    assert "two" not in parsed


def test_two_processes_fill_one_cache(parsed):
    script = (
        "import sys; from functorial.english import English, grammar; grammar.CHUNK = 20;"
        "English().parse_all(f'{i} cats' for i in range(int(sys.argv[1]), int(sys.argv[1]) + 90))"
    )
    jobs = [subprocess.Popen([sys.executable, "-c", script, start]) for start in ("0", "30")]
    assert [job.wait() for job in jobs] == [0, 0]
    parses = English().parse_all(f"{i} cats" for i in range(120))
    assert [parse.words for parse in parses] == [(str(i), "cats") for i in range(120)]
    assert parsed == []


def test_a_broken_cache_is_named_and_can_be_switched_off(folder):
    folder.mkdir()
    (folder / "parses.sqlite").write_text("not a database, " * 100)
    with pytest.raises(FunctorialError, match=r"parses\.sqlite.*cache=False"):
        English().parse_all(["Cats purr"])
    assert English(cache=False).parse_all(["Cats purr"])[0].words == ("Cats", "purr")


def test_the_cache_holds_no_words(folder):
    text = "Zebulon owes Quixote 73914 florins. His password is xylophone ___ !"
    first, again = English().parse_all([text]), English().parse_all([text])
    assert first == again
    stored = b"".join(path.read_bytes() for path in folder.iterdir()).lower()
    assert b"nsubj" in stored
    assert [word for word in first[0].words if word[3:] and word.lower().encode() in stored] == []


@pytest.mark.parametrize("keep", [True, False])
def test_the_first_release_s_cache_is_removed(folder, keep):
    folder.mkdir()
    for name in "english.sqlite", "english.sqlite-journal", "other.txt":
        (folder / name).write_text("private words")
    English(cache=keep).parse_all(["Cats purr"])
    assert {path.name for path in folder.iterdir()} - {"parses.sqlite"} == {"other.txt"}


def test_parsing_goes_on_where_the_cache_cannot_be_written(folder, monkeypatch):
    folder.write_text("a file, so that not even root can make a folder in it")
    monkeypatch.setenv("FUNCTORIAL_CACHE", str(folder / "below"))
    assert English().parse_all(["Cats purr"])[0].words == ("Cats", "purr")


def test_a_read_only_cache_is_still_read(parsed, monkeypatch):
    English().parse_all(["Cats purr"])
    connect = sqlite3.connect
    monkeypatch.setattr(
        sqlite3, "connect", lambda path, **_: connect(f"{path.as_uri()}?mode=ro", uri=True)
    )
    English().parse_all(["Cats purr", "Dogs bark"])
    assert parsed == ["Cats purr", "Dogs bark"]
