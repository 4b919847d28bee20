import json
import runpy
import sys
from pathlib import Path

import pytest

from functorial import Parse, datasets

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
TREES = [
    "The/DET/2/det cat/NOUN/3/nsubj eats/VERB/0/root ,/PUNCT/3/punct a/DET/6/det fish/NOUN/3/obj",
    "Cats/NOUN/2/nsubj swim/VERB/0/root ./PUNCT/2/punct",
    "A/DET/5/det big/ADJ/5/amod old/ADJ/5/amod grey/ADJ/5/amod cat/NOUN/0/root",
]


@pytest.fixture
def run(monkeypatch):
    def script(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(BENCHMARKS / name, run_name="__main__")

    return script


def test_the_workload_has_the_long_clauses_without_their_punctuation(run, tmp_path):
    lines = []
    for tree in TREES:
        for number, token in enumerate(tree.split(), start=1):
            word, tag, head, relation = token.split("/")
            lines.append(f"{number}\t{word}\t_\t{tag}\t_\t_\t{head}\t{relation}\t_\t_")
        lines.append("")
    (tmp_path / "trees.conllu").write_text("\n".join(lines))
    run("make_workload.py", tmp_path, "--treebank", tmp_path / "trees.conllu")

    [line] = (tmp_path / "diagrams" / "ewt.jsonl").read_text().splitlines()
    parse = Parse(**json.loads(line))
    assert parse.words == ("the", "cat", "eats", "a", "fish")
    assert parse.types == ("n n.l", "n", "n.r s n.l", "n n.l", "n") and parse.cod == "s"


def test_the_data_folder_gets_each_set_that_can_be_read(run, tmp_path):
    (tmp_path / "rp").mkdir()
    for split in "train", "test":
        (tmp_path / "rp" / f"rp_{split}_data.txt").write_text(f'1  "{split}" this\n0 that\n')
    data = tmp_path / "data"
    with pytest.raises(SystemExit, match=r"mc: .*mc_train_data"):
        run("make_data.py", data, "--sources", tmp_path, "--only", "mc", "rp")

    assert [path.name for path in data.iterdir()] == ["rp"]
    assert (data / "rp" / "test.tsv").read_text() == 'text\tlabel\n"test" this\t1\nthat\t0\n'
    assert tuple(datasets.load("rp", "train", data)) == (['"train" this', "that"], [1, 0])
