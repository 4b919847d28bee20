"""The neural filler's own way of scoring, against the one that serves every functor."""

from copy import copy

import numpy as np
import pytest
import torch

from functorial import Grammar, NeuralFunctor, learn
from functorial.english import English
from functorial.learn.tasks.scoring import Scorer
from functorial.syntax.dependencies.document import Document

# A spider, a coercion and a merge put boxes between the words of these.
TEXTS = [
    "The fish cats eat is fresh.",
    "A fine song. Farmers water tulips.",
    "Singers love Zanzibar",
]
HOLES = [text.replace("fresh", "___").replace("water", "___") for text in TEXTS[:2]] + ["___"]


@pytest.fixture(scope="module")
def model():
    texts = Grammar.load("topics").corpus()[0][:20] + TEXTS[:2]
    model = learn.MissingWord(NeuralFunctor(8, hidden=4096), epochs=0, random_state=0).fit(texts)
    generator = torch.Generator().manual_seed(0)
    for weights in model.backend_.parameters():
        weights.detach().add_(0.3 * torch.randn(weights.shape, generator=generator))
    model.temperature_ = 1.3
    return model


@pytest.mark.parametrize("readings", [1, 12])
def test_it_gives_what_the_general_scorer_does(model, readings, monkeypatch):
    monkeypatch.setattr("functorial.neural.holes.SCORES_AT_ONCE", 100)
    monkeypatch.setattr(model, "grammar_", English(readings=readings, cache=False))
    general = copy(model)
    general._scorer = Scorer(model.functor_, model.backend_, model._scorer.candidates, joint=False)
    expected = general.predict_proba(HOLES)
    assert model.predict_proba(HOLES) == pytest.approx(expected, rel=1e-4)
    assert model.predict_proba(HOLES[:1]) == pytest.approx(expected[:1], rel=1e-4)
    assert model.score_samples(TEXTS) == pytest.approx(general.score_samples(TEXTS), rel=1e-5)
    for text, words in ("___ cats ___ fish", None), (HOLES[0], ["fresh", "purple"]):
        ours, theirs = (dict(own.top(text, 2, words)) for own in (model, general))
        assert ours == pytest.approx(theirs, rel=1e-4)


def test_it_derives_no_diagram(model, monkeypatch):
    monkeypatch.setattr(model, "grammar_", English(readings=1, cache=False))
    monkeypatch.delattr(Document, "to_parse")
    assert len(model.predict([*HOLES, "___ eat ___"])) == 4
    assert np.isfinite(model.score_samples([*TEXTS, ""])).all()


def test_a_tuned_model_scores_among_its_own_words(model):
    tuned = learn.MissingWord(model.functor_, backend=model.backend_, epochs=0).fit(TEXTS[2:])
    general = copy(tuned)
    general._scorer = Scorer(tuned.functor_, tuned.backend_, tuned._scorer.candidates, joint=False)
    assert tuned.score_samples(TEXTS) == pytest.approx(general.score_samples(TEXTS), rel=1e-5)
