"""Every functor and task on a GPU, or without one on the device of `mock_gpu`."""

import os
import subprocess
import sys
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
import torch
from diagrams import chain

from functorial import (
    ChannelFunctor,
    CircuitFunctor,
    FunctorialError,
    Grammar,
    NeuralFunctor,
    PhraseFunctor,
    TensorFunctor,
    Transformer,
    learn,
)
from functorial.phrase import Encoder
from functorial.tensor import DensityFunctor, EncodingNetwork

DEVICE = os.environ.get("TEST_DEVICE", "cuda" if torch.cuda.is_available() else None)
needs_device = pytest.mark.skipif(DEVICE is None, reason="needs a GPU")

topics = Grammar.load("topics")
X, Y = (column[:12] for column in topics.corpus())
OB, QUBITS = {"n": 4, "s": 2}, {"n": 1, "s": 1}
MODELS = {
    "matrices": lambda: {"functor": TensorFunctor(OB)},
    "network": lambda: {"functor": TensorFunctor(OB, EncodingNetwork())},
    "circuits": lambda: {"functor": CircuitFunctor(QUBITS)},
    "channels": lambda: {"functor": ChannelFunctor()},
    "neural": lambda: {"functor": NeuralFunctor(8)},
    "phrases": lambda: {"functor": PhraseFunctor(width=8, meanings=CircuitFunctor(QUBITS))},
    "quantum attention": lambda: {
        "functor": PhraseFunctor(width=8),
        "backend": Transformer("quantum", positions="concat", width=8, heads=2),
    },
}
TASKS = {
    learn.Classifier: (Y, "predict_proba", X),
    learn.Regressor: (range(len(X)), "predict", X),
    learn.MissingWord: (None, "predict_proba", ["farmers water ___", "___ prune roses"]),
    learn.LanguageModel: (None, "score_samples", X),
}


@pytest.mark.skipif(DEVICE is not None, reason="the other tests have a device")
def test_on_a_mock_gpu():
    script = Path(__file__).with_name("mock_gpu.py")
    done = subprocess.run([sys.executable, script, "-q", __file__], capture_output=True, text=True)
    assert done.returncode == 0 and " passed, 1 skipped" in done.stdout, done.stdout + done.stderr


def test_a_missing_device_is_named():
    with pytest.raises(FunctorialError, match="cannot use the device 'cuda:99'"):
        learn.Classifier(device="cuda:99").fit(X, Y)


@needs_device
def test_the_device_keeps_its_tensors_apart():
    there = torch.ones(2, device=DEVICE)
    with pytest.raises((RuntimeError, TypeError)):
        there.numpy()
    with pytest.raises(RuntimeError):
        there + torch.ones(2)


@needs_device
@pytest.mark.parametrize(
    "functor",
    [
        TensorFunctor(OB),
        TensorFunctor({"n": 48, "s": 2}, form="dense"),
        TensorFunctor({"n": 2, "s": 2}, lambda box: np.ones([2] * len(box.legs)) / 2),
        DensityFunctor({"n": 2, "s": 2}, lambda box: np.ones([2] * len(box.legs)) / 2),
        NeuralFunctor(8, update=True),
        CircuitFunctor(QUBITS, ansatz="iqp"),
        CircuitFunctor({"n": 5, "s": 1}, ansatz="sim14"),
    ],
)
def test_values_and_gradients_agree_with_the_cpu(functor):
    parses = [chain(2), chain(4)]
    results = []
    for F in functor.extend(parses), deepcopy(functor).to(DEVICE):
        values, weights = F(parses), list(F.parameters())
        grads = (
            torch.autograd.grad(values.abs().sum(), weights, allow_unused=True) if weights else []
        )
        results.append([values.cpu(), *(grad.cpu() for grad in grads if grad is not None)])
    assert values.device.type == DEVICE
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-3)


def check_training(task, folder, **settings):
    y, method, texts = TASKS.get(task, TASKS[learn.Classifier])
    settings = {"grammar": topics, "epochs": 2, "validation_fraction": 0.2} | settings
    settings["random_state"] = 0
    here = task(**settings).fit(X, y)
    there = task(**settings, device=DEVICE, checkpoint=folder / "checkpoint").fit(X, y)
    assert there.functor_.device.type == DEVICE
    assert there.history_[0] == pytest.approx(here.history_[0], rel=0.05)
    there.save(folder)
    back = learn.load(folder)
    np.testing.assert_allclose(*(getattr(m, method)(texts) for m in (there, back)), atol=1e-3)
    np.testing.assert_allclose(there.embed(X), back.embed(X), atol=1e-3)
    assert there.explain(texts[0]).outcome == pytest.approx(
        back.explain(texts[0]).outcome, abs=1e-3
    )
    return there


@needs_device
@pytest.mark.parametrize("task", [learn.Classifier, learn.Regressor, learn.MissingWord])
@pytest.mark.parametrize("model", MODELS)
def test_every_pairing_trains_as_on_the_cpu(model, task, tmp_path):
    check_training(task, tmp_path, **MODELS[model]())


@needs_device
def test_a_language_model(tmp_path):
    lm = check_training(learn.LanguageModel, tmp_path, functor=TensorFunctor(OB))
    assert topics.accepts(lm.sample(1)[0]) and lm.top("farmers water ___")


@needs_device
def test_a_neural_language_model(tmp_path):
    lm = check_training(learn.LanguageModel, tmp_path, grammar="word-sequence")
    assert lm.sample(2) and lm.top("farmers water ___")


@needs_device
def test_discoword_with_spsa(tmp_path):
    model = check_training(learn.DisCoWord, tmp_path, width=16, optimiser="spsa")
    assert model.transform(["farmers water roses"])[0].shape == (3, 16)
    assert model.functor_.report(topics.parse(X[0])).survival > 0
    assert model.functor_.to_qasm(topics.parse(X[0])).startswith("OPENQASM")


@needs_device
@pytest.mark.parametrize("fine_tune", [False, True])
def test_an_encoder(fine_tune, encoder_folder, tmp_path):
    functor = PhraseFunctor(width=8, meanings=Encoder(encoder_folder, fine_tune))
    clf = check_training(learn.Classifier, tmp_path, functor=functor)
    assert clf.attention(X[0]).weights.sum(axis=-1) == pytest.approx(1, abs=1e-3)


@needs_device
def test_a_parsed_corpus(tmp_path):
    (tmp_path / "texts.txt").write_text("\n".join(X))
    corpus = learn.ParsedCorpus.parse([tmp_path / "texts.txt"], tmp_path)
    corpus.teach(lambda texts: np.ones((len(texts), 8)), "ones")
    here, there = (
        learn.MissingWord(NeuralFunctor(8), epochs=3, device=device, random_state=0).fit(corpus)
        for device in ("cpu", DEVICE)
    )
    texts = [*X, "quokkas hum"]
    np.testing.assert_allclose(there.score_samples(texts), here.score_samples(texts), rtol=0.05)


@needs_device
def test_labelled_phrases():
    clf = learn.Classifier(NeuralFunctor(8), grammar="bag-of-words", epochs=2, device=DEVICE)
    clf.set_params(validation_fraction=0).fit(X, Y, spans=[[(0, 2, label)] for label in Y])
    assert len(clf.phrases(X[0]).phrases) == len(X[0].split()) + 1
