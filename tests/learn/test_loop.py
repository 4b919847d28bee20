"""Checkpoints, callbacks and several processes."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from functorial import CircuitFunctor, FunctorialError, Grammar, PhraseFunctor, TensorFunctor, learn
from functorial.learn.training.batching import MAX_PADDED, shuffled

topics = Grammar.load("topics")
X, Y = (column[:33] for column in topics.corpus())
OB = {"n": 2, "s": 2}


def models(**settings):
    settings = {"grammar": topics, "epochs": 6, "batch_size": 16, "random_state": 0} | settings
    return [
        learn.Classifier(TensorFunctor(OB), validation_fraction=0.3, **settings),
        learn.Classifier(PhraseFunctor(width=8), **settings),
        learn.Classifier(CircuitFunctor({"n": 1, "s": 1}), optimiser="spsa", **settings),
        learn.MissingWord(TensorFunctor(OB), **settings),
    ]


def outcome(model):
    if isinstance(model, learn.MissingWord):
        return model.fit(X).predict_proba(["farmers water ___"])
    return model.fit(X, Y).predict_proba(X)


def interrupt(model, record):
    if record["epoch"] == 3:
        raise KeyboardInterrupt


@pytest.mark.parametrize("which", range(4))
def test_an_interrupted_fit_resumes_to_the_same_result(which, tmp_path):
    path, seen = tmp_path / "state", []
    with pytest.raises(KeyboardInterrupt):
        outcome(models(checkpoint=path, callbacks=[interrupt])[which])
    with pytest.raises(FunctorialError, match="other data or settings"):
        outcome(models(checkpoint=path, l1=0.1)[which])
    resumed = models(checkpoint=path, callbacks=[lambda _, record: seen.append(record)])[which]
    whole = models()[which]
    np.testing.assert_array_equal(outcome(resumed), outcome(whole))
    assert resumed.history_ == whole.history_ and seen[0]["epoch"] > 1 and not path.exists()


def test_other_labels_and_other_files_are_not_resumed(tmp_path):
    model = models(checkpoint=tmp_path / "state", callbacks=[interrupt])[0]
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y)
    with pytest.raises(FunctorialError, match="other data"):
        model.fit(X, Y[::-1])
    (tmp_path / "state").write_text("my notes")
    with pytest.raises(FunctorialError, match="not a checkpoint"):
        model.fit(X, Y)


def test_a_callback_stops_training_and_the_history_plots():
    model = models(callbacks=[lambda _, record: record["epoch"] == 2])[0].fit(X, Y)
    assert len(model.history_) == 2 and model.history_._repr_png_().startswith(b"\x89PNG")


def test_padded_batches_cover_every_row_within_the_budget():
    lengths = np.random.default_rng(0).choice([10, 30, 2000], size=5000)
    batches = shuffled(lengths, 64, np.random.default_rng(0), padded=True)
    assert sorted(np.concatenate(batches)) == list(range(5000))
    assert max(len(rows) * lengths[rows].max() for rows in batches) <= MAX_PADDED


def test_two_processes_give_the_single_process_result(tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    launch = (
        f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}"
    )
    subprocess.run([sys.executable, *launch.split(), __file__, tmp_path], check=True, timeout=300)
    for rank in range(2):
        results = json.loads((tmp_path / f"{rank}.json").read_text())
        assert results.pop().startswith("row 32: the word 'zebras'")
        for model, result in zip(models(), results, strict=True):
            np.testing.assert_allclose(result, outcome(model), atol=1e-3)


if __name__ == "__main__":
    assert learn.parse_all(topics, X) == topics.parse_all(X)
    found = [outcome(model).tolist() for model in models()]
    try:
        models()[0].fit([*X[:-1], "zebras"], Y)
    except FunctorialError as error:
        found.append(str(error))
    Path(sys.argv[1], f"{learn.distributed.world()[0]}.json").write_text(json.dumps(found))
