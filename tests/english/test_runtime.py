"""What the parser asks of ONNX Runtime and Numba."""

import os
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest

from functorial import FunctorialError
from functorial.english import English
from functorial.english.built import built_file, read_built
from functorial.english.network import Network, Shown
from functorial.english.parser import Parser
from functorial.english.traced import runnable
from functorial.english.vectors import load_vectors
from functorial.english.weights import Weights


def test_telemetry_is_off_before_the_runtime_loads(tmp_path):
    # The runtime is a stand-in that stops the process, so a failure here reports nothing.
    stand_in = "import os; print(os.environ['ORT_DISABLE_TELEMETRY']); raise SystemExit"
    (tmp_path / "onnxruntime.py").write_text(stand_in)
    env = os.environ | {"ORT_DISABLE_TELEMETRY": "0", "PYTHONPATH": str(tmp_path)}
    script = "from functorial import Grammar; Grammar.load('english').parse('Cats purr.')"
    assert subprocess.check_output([sys.executable, "-c", script], env=env, text=True) == "1\n"


def test_a_runtime_that_is_already_loaded_is_silenced_before_any_session(monkeypatch):
    calls = []
    monkeypatch.setattr(onnxruntime, "disable_telemetry_events", lambda: calls.append("off"))
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda *_, **__: calls.append("session"))
    Parser(Weights.find(English().folder))
    assert calls[:2] == ["off", "session"]


def test_a_gpu_is_refused():
    with pytest.raises(FunctorialError, match=r"cannot run on 'cuda'.*CPU"):
        English(device="cuda")


def test_the_rebuilt_graph_computes_what_the_bundled_file_does():
    weights, words = (
        Weights.find(English().folder),
        ["The", "film", "that", "critics", "loved", "is", "n't", "good"],
    )
    vectors = load_vectors(weights)
    pieces, *indices = vectors.pieces.encode(words)
    inputs = dict(zip(["cases", "firsts", "lasts"], map(np.array, indices), strict=True))
    traced = onnxruntime.InferenceSession(weights.folder / "scores.onnx")
    _, tags, arcs, _ = traced.run(None, inputs | {"vectors": vectors.of_pieces(pieces)})
    (scores,) = Network(weights).scores([Shown(words)])
    assert (scores.tags.argmax(1) == tags).all()
    assert np.linalg.norm(scores.arcs - arcs[:-1, :-1]) < 0.03 * np.linalg.norm(arcs)


def test_the_built_graphs_are_current():
    weights = Weights.find(English().folder)
    fresh = [graph.serialised for graph in runnable(weights)]
    current = read_built(weights) == fresh
    assert current, "run python -m functorial.english.traced"


@pytest.mark.parametrize("built", [True, False])
def test_a_folder_of_links_parses_with_or_without_built_graphs(tmp_path, built):
    english = English()
    for path in english.folder.iterdir():
        (tmp_path / path.name).symlink_to(path)
    if not built:
        built_file(Weights.find(tmp_path)).unlink()
    assert English(tmp_path).parse("Cats that purr nap") == english.parse("Cats that purr nap")


def test_scores_do_not_depend_on_the_other_sentences():
    network = Network(Weights.find(English().folder))
    sentences = [Shown(text.split()) for text in ("WOW ! ! !", "the cat sat on ___", "a")]
    for sentence, together in zip(sentences, network.scores(sentences), strict=True):
        assert all(map(np.array_equal, together, *network.scores([sentence])))
