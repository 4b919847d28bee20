"""Parses from the dependency trees of any language."""

import pickle
from itertools import permutations
from random import Random

import numpy as np
import pytest
from trees import columns, graph, tree

from functorial import FunctorialError, Grammar, Parse, TensorFunctor
from functorial.syntax import as_parse
from functorial.syntax.dependencies.sentence import MAX_WORDS, RELATIONS

LABELS = [
    *sorted(RELATIONS - {"root"}),
    *["nsubj", "obj", "acl:relcl", "conj", "cc", "aux", "ccomp", "xcomp", "case", "mark"] * 4,
]
WORDS = [
    *("which/WDT", "that/PRON", "bought/VBD", "read/VB", "told/VBD", "came/VBD", "easy/JJ"),
    *("to/TO", "in/IN", "day/NN", "book/NOUN", "(/PUNCT", "not/RB", "sees/VBZ"),
]


def random_tree(random, n):
    """Any labels on any tree. Heads are mostly near, so that only some arcs cross."""
    heads, placed = [0] * n, [random.randrange(n)]
    for word in sorted(set(range(n)) - set(placed), key=lambda _: random.random()):
        nearest = min(placed, key=lambda other: abs(other - word))
        heads[word] = 1 + (nearest if random.random() < 0.8 else random.choice(placed))
        placed.append(word)
    words, tags = zip(*(random.choice(WORDS).split("/") for _ in heads), strict=True)
    return words, heads, [random.choice(LABELS) if head else "root" for head in heads], tags


@pytest.mark.parametrize("order", list(permutations(["cats", "eat", "fish"])), ids=" ".join)
def test_every_word_order_plugs_subject_and_object_into_the_verb(order):
    verb = order.index("eat")
    relations = [{"cats": "nsubj", "eat": "root", "fish": "obj"}[word] for word in order]
    heads = [0 if word == "eat" else verb + 1 for word in order]
    parse = Parse.from_dependencies(order, heads, relations)
    # The verb's wires meet its arguments from the nearest outwards.
    axes = [word[0] for word in reversed(order[:verb])] + ["s"]
    axes += [word[0] for word in reversed(order[verb + 1 :])]
    random = np.random.default_rng(0)
    cats, fish, eat = random.random(2), random.random(2), random.random((2, 2, 2))
    F = TensorFunctor({"n": 2, "s": 2}, {"cats": cats, "fish": fish, "eat": eat})
    expected = np.einsum(f"c,f,{''.join(axes)}->s", cats, fish, eat)
    np.testing.assert_allclose(F(parse), expected, rtol=1e-5)


def test_a_verb_before_its_auxiliary_keeps_its_object():
    parse = tree(
        "猫/NOUN/5/nsubj が/ADP/1/case 魚/NOUN/5/obj を/ADP/3/case 食べ/VERB/0/root た/AUX/5/aux",
        "ja",
    )
    assert parse.types == ("n", "n.r n", "n", "n.r n", "n.r n.r s", "s.r n.r.r n.r s")


@pytest.mark.parametrize(
    ("crossing", "projective"),
    [
        (
            "a/DET/2/det hearing/NOUN/3/nsubj began/VERB/0/root on/ADP/5/case tax/NOUN/2/nmod",
            "a/DET/2/det hearing/NOUN/5/nsubj on/ADP/4/case tax/NOUN/2/nmod began/VERB/0/root",
        ),
        (
            "dat/SCONJ/4/mark Jan/PROPN/4/nsubj vis/NOUN/5/obj wil/VERB/0/root eten/VERB/4/xcomp",
            "dat/SCONJ/3/mark Jan/PROPN/3/nsubj wil/VERB/0/root vis/NOUN/5/obj eten/VERB/3/xcomp",
        ),
        (
            "magnam/ADJ/3/amod habet/VERB/0/root domum/NOUN/2/obj Marcus/PROPN/2/nsubj",
            "habet/VERB/0/root magnam/ADJ/3/amod domum/NOUN/1/obj Marcus/PROPN/1/nsubj",
        ),
        (
            "je/PRON/4/nsubj le/PRON/4/obj ai/AUX/4/aux vu/VERB/0/root",
            "je/PRON/4/nsubj ai/AUX/4/aux le/PRON/4/obj vu/VERB/0/root",
        ),
    ],
)
def test_a_displaced_phrase_is_wired_as_it_would_be_beside_its_head(crossing, projective):
    parse = tree(crossing)
    assert graph(parse) == graph(tree(projective))
    assert (parse.words, parse.heads) == columns(crossing)[:2]
    assert as_parse(parse.ccg.to_diagram()) == parse


def test_every_tree_gives_a_diagram_a_derivation_and_nested_phrases():
    random = Random(0)
    for _ in range(1500):
        words, *rest = random_tree(random, random.randint(1, 14))
        parse = Parse.from_dependencies(words, *rest)
        assert parse.words == words and parse.cod == "s"
        assert sorted(parse.ends) == list(range(len(parse.ends)))
        assert max(len(type_.atoms) for type_ in parse.types) <= 16
        leaves = [node for node in parse.derivation.postorder() if not node.children]
        assert [(leaf.word, leaf.category.type) for leaf in leaves] == [
            *zip(words, parse.types, strict=True)
        ]
        spans = [span[1:] for span in parse.constituents]
        assert not any(a < c < b < d for a, b in spans for c, d in spans)


@pytest.mark.parametrize(("n", "step"), [(MAX_WORDS, 1), (300, 2)])
def test_the_deepest_tree_and_one_whose_arcs_all_cross(n, step):
    heads = [0] + [max(i + 1 - step, 1) for i in range(1, n)]
    parse = Parse.from_dependencies(["w"] * n, heads, ["root"] + ["nmod"] * (n - 1))
    assert len(parse.words) == n and parse.constituents[0] == ("NP", 0, n)


def test_a_relation_s_subtype_leaves_its_part_as_it_is():
    plain = "big/ADJ/4/amod and/CCONJ/3/cc old/ADJ/1/conj cats/NOUN/0/root"
    assert tree(plain.replace("conj", "conj:coord")) == tree(plain)


def test_phrases():
    parse = tree(
        "le/DET/2/det chat/NOUN/3/nsubj dort/VERB/0/root sur/ADP/6/case le/DET/6/det "
        "toit/NOUN/3/obl ./PUNCT/3/punct"
    )
    assert parse.tree.pformat(200) == (
        "(S (NP (DET le) (NOUN chat)) (VP (VERB dort) (PP (ADP sur) (NP (DET le) (NOUN toit))))"
        " (PUNCT .))"
    )


def test_english_uses_the_same_rules():
    for text in "The cat that I fed sat on the mat.", "so dull", "The book I read was long.":
        p = Grammar.load("english").parse(text)
        assert Parse.from_dependencies(p.words, p.heads, p.relations, p.tags) == p


def test_the_layers_are_kept():
    given = np.array(["chats", "dorment"]), np.array([2, 0]), ("nsubj", "root")
    parse = pickle.loads(pickle.dumps(Parse.from_dependencies(*given, language="fr-CA")))
    assert (parse.heads, parse.offsets, parse.language) == ((2, 0), ((0, 5), (6, 13)), "fr")
    assert {type(word) for word in parse.words} == {str}
    assert Parse.from_dependencies(*given).language == "und"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"heads": [2, 3, 2]}, "word 2, 'b', is in a cycle"),
        ({"heads": [0, 2, 1]}, "word 2, 'b', is in a cycle"),
        ({"heads": [0, 1, 4]}, "word 3, 'c', has the head 4"),
        ({"heads": [-1, 0, 1]}, "word 1, 'a', has the head -1"),
        ({"heads": [0, 0, 1]}, "word 2, 'b', is a second root"),
        ({"heads": [0, 1.0, 1]}, "whole numbers"),
        ({"heads": [0, 1]}, "2 heads but 3 words"),
        ({"words": "abc"}, "a list of strings"),
        ({"words": ["a", None, "c"]}, "a list of strings"),
        ({"words": ["a", "", "c"]}, "is empty"),
        ({"relations": ["root", "dobj", "dep"]}, "the relation 'dobj'"),
        ({"tags": ["NOUN", "VVFIN", "_"]}, "the tag 'VVFIN'"),
        ({"words": [], "heads": [], "relations": []}, "at least one word"),
        ({"words": ["a"] * 2001, "heads": range(2001), "relations": ["dep"] * 2001}, "2,000"),
    ],
)
def test_what_is_not_a_tree_is_refused(change, message):
    given = {"words": ["a", "b", "c"], "heads": [0, 1, 1], "relations": ["root", "dep", "dep"]}
    with pytest.raises(FunctorialError, match=message):
        Parse.from_dependencies(**given | change)
