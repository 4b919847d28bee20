"""A fitted model is shared by threads, and prediction leaves no trace in it."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import numpy as np
import pytest
import torch

from functorial import CircuitFunctor, Grammar, Parse, PhraseFunctor, TensorFunctor, learn
from functorial.core import scratch
from functorial.tensor import EncodingNetwork

FUNCTORS = {
    "matrices": lambda: TensorFunctor({"s": 3}, vectors="english"),
    "network": lambda: TensorFunctor({"s": 4}, EncodingNetwork()),
    "given": lambda: TensorFunctor({"s": 2}, by_length),
    "circuits": lambda: CircuitFunctor({"s": 1}),
    "phrases": lambda: PhraseFunctor(width=4),
}
TEXTS = ["a fine film", "a dull film", "fine acting", "dull acting"]
REQUESTS = [[f"a zork{i} film quux{i}x{j}" for j in range(3)] for i in range(40)]


def by_length(box):
    return np.arange(2 ** len(box.legs)) + len(box.name)


def fitted(task, name, *targets):
    model = task(FUNCTORS[name](), grammar="word-sequence", epochs=2, random_state=0)
    return model.fit(TEXTS, *targets)


@pytest.fixture
def hurried(monkeypatch):
    """Threads take very short turns, and what is remembered of unseen words is often dropped."""
    monkeypatch.setattr(scratch, "UNKNOWN_WORDS", 7)
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


def check_shared(model, requests):
    expected = list(map(deepcopy(model).predict_proba, requests))
    with ThreadPoolExecutor(8) as pool:
        np.testing.assert_array_equal(list(pool.map(model.predict_proba, requests)), expected)
    np.testing.assert_array_equal(model.predict_proba(requests[0]), expected[0])


@pytest.mark.parametrize("name", FUNCTORS)
def test_threads_get_one_thread_s_labels(name, hurried):
    check_shared(fitted(learn.Classifier, name, [1, 0, 1, 0]), REQUESTS)


@pytest.mark.parametrize("name", ["network", "circuits", "phrases"])
def test_threads_get_one_thread_s_words(name, hurried):
    holes = [[text.replace("film", "___") for text in texts] for texts in REQUESTS[:24]]
    check_shared(fitted(learn.MissingWord, name), holes)


@pytest.mark.parametrize("name", FUNCTORS)
def test_a_functor_keeps_nothing_of_what_it_reads(name):
    grammar = Grammar.load("word-sequence")
    functor = FUNCTORS[name]().extend(grammar.parse_all(TEXTS))
    before = len(pickle.dumps(functor))
    parses = [grammar.parse(text) for texts in REQUESTS for text in texts]
    functor.read(parses)
    after = pickle.dumps(functor)
    assert b"zork" not in after and len(after) < before + 500


def test_a_bubble_outlasts_forgetting(monkeypatch):
    monkeypatch.setattr(scratch, "UNKNOWN_WORDS", 0)
    cats, dogs = Parse(["cats"], ["s"]), Parse(["dog"], ["s"])
    value = TensorFunctor({"s": 2}, by_length)(cats.bubble(torch.neg) @ dogs.bubble(torch.square))
    assert value.tolist() == [[-36, -64], [-45, -80]]
