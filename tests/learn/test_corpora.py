"""Large corpora, explanations, and every pairing of grammar, functor and task."""

import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from functorial import (
    ChannelFunctor,
    CircuitFunctor,
    FunctorialError,
    Grammar,
    PhraseFunctor,
    TensorFunctor,
    Transformer,
    learn,
)
from functorial.learn.tasks import candidates
from functorial.learn.training import corpus
from functorial.syntax import Box, Lexicon
from functorial.tensor import EncodingNetwork

topics = Grammar.load("topics")
X, Y = (column[:40] for column in topics.corpus())
OB = {"n": 4, "s": 2}
FUNCTORS = {
    "matrices": lambda: TensorFunctor(OB),
    "network": lambda: TensorFunctor({"n": 8, "s": 8}, EncodingNetwork()),
    "circuits": lambda: CircuitFunctor({"n": 1, "s": 1}),
    "channels": ChannelFunctor,
    "phrases": lambda: PhraseFunctor(width=16),
}
PREGROUP = {box.name: str(box.cod) for box in topics.entries}
GRAMMARS = [PREGROUP, "topics", "english", "bag-of-words", "word-sequence"]
TASKS = {
    "classify": (learn.Classifier, Y[:8]),
    "regress": (learn.Regressor, [float(label == "music") for label in Y[:8]]),
    "fill": (learn.MissingWord, None),
}


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("functor", FUNCTORS)
@pytest.mark.parametrize("grammar", GRAMMARS)
def test_every_pairing_learns_saves_and_explains(grammar, functor, task, tmp_path):
    kind, y = TASKS[task]
    model = kind(FUNCTORS[functor](), grammar=grammar, epochs=12, random_state=0).fit(X[:8], y)
    assert model.history_[-1]["loss"] < model.history_[0]["loss"]
    text = "farmers water ___" if task == "fill" else "farmers water roses"
    model.save(tmp_path)
    for back in learn.load(tmp_path), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(back.predict([text]), model.predict([text]))
    explanation = model.explain(text)
    assert [word for word, _ in explanation.words] == text.split()
    assert np.isfinite([x for _, x in explanation.words + explanation.phrases]).all()


@pytest.mark.parametrize("grammar", GRAMMARS)
def test_every_grammar_has_a_language_model(grammar):
    lm = learn.LanguageModel(TensorFunctor(OB), grammar=grammar, epochs=12, random_state=0).fit(X)
    assert lm.history_[-1]["loss"] < lm.history_[0]["loss"]
    assert pickle.loads(pickle.dumps(lm)).perplexity(X) == lm.perplexity(X) < len(lm.words_)


def test_an_explanation_is_the_fall_in_log_odds():
    texts, labels = ["a fine film", "a dull film", "a fine plot", "a dull plot"], [1, 0, 1, 0]
    clf = learn.Classifier(TensorFunctor(OB), epochs=20, random_state=0).fit(texts, labels)
    explanation = clf.explain("a fine film")
    with_word, without = clf.predict_proba(
        ["a fine film", clf.grammar_.parse(texts[0]).replaced(1, "zzz")]
    )
    fall = np.log(with_word[1] / with_word[0]) - np.log(without[1] / without[0])
    assert explanation.outcome == 1
    assert max(explanation.words, key=lambda pair: pair[1]) == (
        "fine",
        pytest.approx(fall, rel=1e-4),
    )
    assert explanation.phrases[0][0] == "a fine film" and "<svg" in explanation._repr_svg_()


@pytest.mark.parametrize("functor", ["matrices", "phrases"])
def test_a_file_is_parsed_once_a_shard_at_a_time(functor, tmp_path, monkeypatch):
    monkeypatch.setattr(corpus, "SHARD", 16)
    texts, path = [*X[:3], "roses roses", *X[3:35], "water", *X[35:]], tmp_path / "corpus.csv"
    path.write_text("text;label\n\n" + "".join(f"{text};1\n" for text in texts))
    assert list(corpus.shards(path)) == [texts[:16], texts[16:32], texts[32:]]
    calls, parse_all = [], Lexicon.parse_all
    monkeypatch.setattr(Lexicon, "parse_all", lambda *a: calls.append(a) or parse_all(*a))
    lm = learn.MissingWord(FUNCTORS[functor](), grammar=topics, epochs=5, on_error="skip").fit(path)
    assert lm.skipped_ == [3, 36] and len(calls) == 3
    assert lm.history_[-1]["loss"] < lm.history_[0]["loss"]
    with pytest.raises(FunctorialError, match="a list of texts or a file's path"):
        lm.fit("farmers water roses")


def test_sentence_vectors_feed_a_pipeline():
    lm = learn.MissingWord(FUNCTORS["network"](), grammar=topics, epochs=30, random_state=0)
    assert make_pipeline(lm, LogisticRegression(C=100)).fit(X, Y).score(X, Y) > 0.7
    assert 0 < cross_val_score(lm, X, cv=2).mean() < 1


def test_a_sample_of_candidates_estimates_the_whole_sum():
    scores = torch.randn(1, 9000, generator=torch.Generator().manual_seed(0))
    whole, sums = candidates.Choice([Box.word(str(i), "n") for i in range(9000)]), []
    for seed in range(50):
        part = whole.sample(1024, ["8000", "5"], seed)
        kept = scores[:, [int(box.name) for box in part.boxes]]
        sums.append(
            part.corrected(kept, np.array([0]), np.array([part.columns["8000"]])).exp().sum()
        )
    assert len(part.boxes) < 1024 and np.mean(sums) == pytest.approx(
        scores.exp().sum().item(), rel=0.02
    )


def quick(functor=None, **settings):
    return learn.Classifier(
        functor or TensorFunctor(OB), grammar=topics, epochs=30, random_state=0, **settings
    )


def test_pipelines_cross_validation_and_columns():
    frame = pd.DataFrame({"text": [text.upper() for text in X], "label": Y}, index=range(100, 140))
    pipeline = make_pipeline(FunctionTransformer(lambda column: column.str.lower()), quick())
    assert (
        cross_val_score(pipeline, frame["text"], frame["label"].astype("category"), cv=2).mean()
        > 0.7
    )
    expected = quick().fit(X, Y).predict_proba(X)
    np.testing.assert_array_equal(
        quick().fit(np.array(X), np.array(Y)).predict_proba(frame["text"]), expected
    )


def test_hugging_face_columns():
    data = pytest.importorskip("datasets").Dataset.from_dict({"text": X, "label": Y})
    assert quick().fit(data["text"], data["label"]).score(data["text"], data["label"]) == 1
    with pytest.raises(FunctorialError, match="also a column of the texts"):
        quick().fit(data, Y)


def test_a_search_over_a_functor_s_settings_in_two_processes():
    grid = {"functor__phrasing": ["b2t", "none"], "backend__layers": [0]}
    search = GridSearchCV(quick(PhraseFunctor(), backend=Transformer()), grid, cv=2, n_jobs=2).fit(
        X, Y
    )
    best = search.best_estimator_
    assert search.best_score_ > 0.7 and not best.backend_.transformer.layers
    assert best.functor_.phrasing == search.best_params_["functor__phrasing"]
    assert not hasattr(clone(best), "functor_")
    with pytest.raises(FunctorialError, match="give a functor first"):
        learn.Classifier().set_params(functor__width=8)
