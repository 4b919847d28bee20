"""Weighted lexicons and their best parses."""

from functools import cache
from itertools import product
from math import prod

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from functorial import FunctorialError, Grammar, TensorFunctor, learn
from functorial.syntax import Box, Type

SAW = {"I": "n", "saw": "n.r s n.l", "owls": "n", "hats": "n", "big": "n n.l"}
WITH = {"n.r n n.l": 1, "s.r n.r.r n.r s n.l": 3}
CCG = {"I": "NP", "saw": r"(S\NP)/NP", "owls": "NP", "hats": "NP"}


@cache
def matchings(atoms):
    """In how many ways a row of wires cancels completely."""
    return not atoms or sum(
        matchings(atoms[1:i]) * matchings(atoms[i + 1 :])
        for i in range(1, len(atoms))
        if atoms[0].r == atoms[i]
    )


ENTRIES = st.dictionaries(
    st.sampled_from(["n", "n.r s", "s n.l", "n.r n", "n n.l", "s.r s", "n.r n n.l"]),
    st.integers(1, 9),
    min_size=3,
    max_size=5,
)


@settings(max_examples=100)
@given(st.lists(ENTRIES, min_size=2, max_size=5), st.integers(1, 6))
def test_the_best_parses_are_those_of_enumeration(entries, k):
    weights = [
        prod(weight for _, weight in row)
        for row in product(*(own.items() for own in entries))
        for _ in range(matchings(Type(" ".join([*(t for t, _ in row), "s.r"])).atoms))
    ]
    assume(weights)
    lexicon = {f"w{i}": own for i, own in enumerate(entries)}
    best, expected = Grammar(lexicon).best(" ".join(lexicon), k), np.sort(weights)[::-1][:k]
    np.testing.assert_allclose([p for _, p in best], expected / expected.sum())
    assert len({parse for parse, _ in best}) == len(best)


def test_a_ccg_counts_each_diagram_once():
    grammar = Grammar(CCG | {"with": {r"(NP\NP)/NP": 1, r"((S\NP)\(S\NP))/NP": 3}})
    best = grammar.best("I saw owls with hats", 10)
    assert [(p.types[3], round(w, 9)) for p, w in best] == [
        ("s.r n.r.r n.r s n.l", 0.75),
        ("n.r n n.l", 0.25),
    ]


def test_weights_are_learnt():
    grammar = Grammar(SAW | {"with": WITH})
    learnt = grammar.fit(["owls with hats saw hats"] * 5 + ["I saw owls with hats"] * 5)
    assert learnt.words["with"]["n.r n n.l"] > 0.95
    assert learnt.parse("I saw owls with hats").types[3] == "n.r n n.l"
    assert Grammar.from_description(learnt.describe()).words == learnt.words


@pytest.mark.parametrize("weight", [0, -1, "2", float("nan")])
def test_bad_weights(weight):
    with pytest.raises(FunctorialError, match="weights of 'a'"):
        Grammar({"a": {"n": weight}})


def test_a_classifier_sums_over_the_parses():
    grammar, text = Grammar(SAW | {"with": WITH}), "I saw owls with hats"
    clf = learn.Classifier(
        TensorFunctor({"n": 2, "s": 2}), grammar=grammar, epochs=30, random_state=0
    )
    parses, weights = zip(*grammar.best(text), strict=True)
    apart = clf.fit(parses, ["verb", "noun"]).predict_proba(parses)
    assert apart[0, 1] > 0.9 > 0.1 > apart[1, 1]
    np.testing.assert_allclose(clf.predict_proba([text])[0], weights @ apart, atol=1e-6)


def test_a_hole_sums_over_the_parses():
    grammar, text = Grammar(SAW | {"with": WITH}), "I saw owls with ___"
    lm = learn.MissingWord(
        TensorFunctor({"n": 3, "s": 1}), grammar=grammar, epochs=3, random_state=0
    )
    lm.fit(["I saw owls with hats"])
    masses, nouns = 0, [Box.word(word, "n") for word in lm.candidates_["n"]]
    for parse, weight in grammar.best(text):
        scores = lm.backend_(lm.functor_, [parse], [(0, 4)], {"n": nouns})
        masses += weight * scores["n"][1][0].exp().detach()
    expected = dict(zip(lm.candidates_["n"], (masses / masses.sum()).tolist(), strict=True))
    assert dict(lm.top(text)) == pytest.approx(expected)
