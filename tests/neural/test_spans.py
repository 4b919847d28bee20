"""Labelled phrases."""

import numpy as np
import pytest
import torch
from diagrams import sentences
from hypothesis import given, settings

from functorial import FunctorialError, Grammar, NeuralFunctor, TensorFunctor, Transformer, learn
from functorial.learn.examples import Example
from functorial.learn.tasks.labels import OneLabel
from functorial.learn.tasks.spans import with_spans
from functorial.process import Graph, Schedule
from functorial.process.phrases import cover
from functorial.syntax import Analysis
from functorial.syntax.process import tree

english = Grammar.load("english")
TEXTS = ["It is not blick", "It is not dax"]
LABELS = ["bad", "good"]
SPANS = [[(3, 4, "good"), (2, 4, "bad")], [(3, 4, "bad"), (2, 4, "good")]]


def classifier(functor=None, **options):
    functor = functor or NeuralFunctor(dim=8, vectors=None)
    return learn.Classifier(functor, **{"random_state": 0, "epochs": 1} | options)


def assert_cover_is_the_largest_phrases(parse):
    graph = Graph.of([english.parse("Cats purr"), parse])
    schedule, count = Schedule(graph), len(parse.words)
    below = schedule.upward(torch.eye(count + 2), lambda _, x: x[::2] + x[1::2])
    sets = [frozenset(np.flatnonzero(row) - 2) for row in below[np.arange(graph.wires)].numpy()]
    runs = [own for own in sets if len(own) == max(own) - min(own) + 1]
    for start in range(count):
        for stop in range(start + 1, count + 1):
            within = [own for own in runs if own <= set(range(start, stop))]
            largest = [own for own in within if not any(own < other for other in within)]
            wires, _ = cover(schedule, np.array([[1, start, stop]]))
            assert [sets[wire] for wire in wires] == sorted(largest, key=min)


@settings(max_examples=15)
@given(sentences())
def test_a_span_is_made_of_the_largest_phrases_within_it(parse):
    assert_cover_is_the_largest_phrases(parse)


def test_also_where_dependencies_cross():
    assert_cover_is_the_largest_phrases(tree("abcde", Analysis(heads=(3, 4, 0, 3, 1))))


def test_a_phrase_means_what_it_would_alone():
    parse, F = english.parse("Cats eat very fresh fish"), NeuralFunctor(dim=4)
    alone = tree(parse.tokens[2:], Analysis(heads=(2, 3, 0), relations=parse.relations[2:]))
    found = F.extend(parse).read([parse]).of_spans(np.array([[0, 2, 5], [0, 0, 5]])).features
    torch.testing.assert_close(found, F.read([alone, parse]).features)


@pytest.mark.parametrize("name", ["english", "balanced-tree", "bag-of-words"])
def test_spans_count_words_between_spaces_whatever_the_tokens(name):
    grammar, text = Grammar.load(name), "Well,  it ISN'T (very) good."
    parse, labels = grammar.parse(text), OneLabel(np.array([0, 1]))
    spans = [(1, 3, 0), (3, 5, 1), (0, 1, 1)]
    [example] = with_spans([Example((parse,), 0, number=0)], [text], [spans], grammar, labels)
    found = ["".join(parse.process.words[i:j]).lower() for i, j, _ in example.spans]
    assert found == ["itisn't", "(very)good.", "well,"]


def test_a_token_may_reach_over_a_space():
    grammar, text = Grammar.load("balanced-tree"), "It didn 't work"
    example, labels = Example((grammar.parse(text),), 0, number=0), OneLabel(np.array([0, 1]))
    [example] = with_spans([example], [text], [[(1, 3, 0), (3, 4, 1)]], grammar, labels)
    assert example.parses[0].words[2] == "n 't"
    assert example.spans.tolist() == [[1, 3, 0], [3, 4, 1]]


def test_phrases_teach_what_their_texts_do_not_and_not_turns_the_colour(tmp_path):
    model = classifier(epochs=150).fit(iter(TEXTS), LABELS, spans=SPANS)
    assert model.predict(["blick", "dax", *TEXTS]).tolist() == ["good", "bad", "bad", "good"]
    scores = model.phrases("It is not blick")
    chances = dict(scores.phrases)
    assert scores.label == "good" and chances["It is not blick"] < 0.5
    assert chances["It is not blick"] == pytest.approx(model.predict_proba(TEXTS)[0, 1], abs=1e-5)
    assert chances["blick"] > 0.5 > chances["not blick"]
    assert dict(model.phrases(TEXTS[0], "bad").phrases)["It"] == pytest.approx(1 - chances["It"])
    assert len(scores.phrases) == len(scores.process.boxes) and "advmod" in scores.draw().svg
    assert [words for words, _ in model.phrases("").phrases] == [""]


def test_spans_stay_with_their_rows_when_others_are_left_out():
    plain = classifier().fit(TEXTS, LABELS, spans=SPANS)
    weighted = classifier().fit(
        ["So so", *TEXTS], ["bad", *LABELS], [0, 1, 1], spans=[[(0, 2, "good")], *SPANS]
    )
    assert (plain.predict_proba(TEXTS) == weighted.predict_proba(TEXTS)).all()


@pytest.mark.parametrize(
    ("spans", "message"),
    [
        (SPANS[:1], "2 texts but spans for 1"),
        (3, "a list of spans for each text"),
        ([[], None], "row 1: expected a list of spans"),
        ([[], [(0, 2)]], r"row 1: a span is \(start, stop, label\)"),
        ([[(10, 15, "good")], []], "row 0: .* not characters"),
        ([[(2, 2, "good")], []], "row 0: the span"),
        ([[], [(0, 1, "so-so")]], "row 1: 'so-so' is not a label"),
    ],
)
def test_bad_spans_are_named(spans, message):
    with pytest.raises(FunctorialError, match=message):
        classifier().fit(TEXTS, LABELS, spans=spans)


def test_models_that_have_no_phrases_refuse():
    with pytest.raises(FunctorialError, match="a NeuralFunctor does"):
        classifier(TensorFunctor({"s": 2}), grammar="bag-of-words").fit(TEXTS, LABELS, spans=SPANS)
    with pytest.raises(FunctorialError, match="Transformer"):
        classifier(backend=Transformer()).fit(TEXTS, LABELS, spans=SPANS)
    with pytest.raises(FunctorialError, match="one text and one label"):
        classifier().fit([TEXTS, TEXTS[::-1]], LABELS, spans=SPANS)
