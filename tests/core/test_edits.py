"""Reading the edits of a text together gives what reading each one afresh does."""

import numpy as np
import pytest
import torch

from functorial import CircuitFunctor, Grammar, PhraseFunctor, TensorFunctor, learn
from functorial.core import Meanings
from functorial.core.edits import Edits
from functorial.phrase import transformer
from functorial.syntax.box import BLANK
from functorial.syntax.rewrites import rewrite
from functorial.tensor import EncodingNetwork

TEXT = "The actors who loved the story were not bad. It was a terrible film, and a long one."
GROUPS = [(), (0,), (3,), (8, 9), (1, 5, 14), tuple(range(10, 18))]
FUNCTORS = {
    "matrices": lambda: TensorFunctor({"n": 3, "s": 2}, max_dense=20),
    "network": lambda: TensorFunctor({"n": 4, "s": 4}, EncodingNetwork(positive=True)),
    "max-product": lambda: TensorFunctor({"n": 2, "s": 2}, semiring="max-product"),
    "circuits": lambda: CircuitFunctor({"n": 1, "s": 1}),
    "phrases": lambda: PhraseFunctor(width=4, stem=True),
}


@pytest.mark.usefixtures("executor")
@pytest.mark.parametrize("name", FUNCTORS)
def test_edits_read_together_and_afresh(name):
    whole = Grammar.load("english").parse(TEXT)
    parses = whole, rewrite(whole, "determiner"), Grammar.load("bag-of-words").parse(TEXT)
    functor = FUNCTORS[name]().extend(parses).double()
    generator = torch.Generator().manual_seed(0)
    for weights in functor.parameters():
        weights.data += 0.05 * torch.randn(weights.shape, generator=generator)
    for parse in parses:
        edits = Edits.of(parse, GROUPS, BLANK)
        together, afresh = functor.read_edits(edits), functor.read(edits.parses)
        torch.testing.assert_close(together.features, afresh.features)
        torch.testing.assert_close(together.log_weights, afresh.log_weights)
        assert not torch.allclose(afresh.features[0], afresh.features[-1], atol=1e-9)


def test_a_subclass_that_reads_in_its_own_way_loses_the_shortcut():
    class Doubled(TensorFunctor):
        def read(self, parses):
            return Meanings(2 * super().read(parses).features)

    edits = Edits.of(Grammar.load("bag-of-words").parse(TEXT), GROUPS, BLANK)
    lengths = Doubled({"s": 2}).read_edits(edits).features.norm(dim=1)
    torch.testing.assert_close(lengths, torch.full_like(lengths, 2))


@pytest.mark.parametrize("name", ["matrices", "phrases"])
def test_an_explanation_is_the_fall_in_the_predicted_odds(name, monkeypatch):
    monkeypatch.setattr(transformer, "WINDOW", 4)
    clf = learn.Classifier(FUNCTORS[name](), epochs=20, random_state=0)
    clf.fit(["The actors loved the story.", "It was a terrible film."], ["<good>", "<bad>"])
    why = clf.explain(TEXT)
    blanked = [why.parse.replaced(place, BLANK) for place in why.parse.alignment()]
    chances = clf.predict_proba([why.parse, *blanked])[:, list(clf.classes_).index(why.outcome)]
    odds = np.log(chances / (1 - chances))
    np.testing.assert_allclose([fall for _, fall in why.words], odds[0] - odds[1:], atol=1e-4)
    assert f">&lt;{why.outcome[1:-1]}&gt;: blue counts for it" in why.draw().svg
