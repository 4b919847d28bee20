from itertools import pairwise, product

import nltk
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from functorial import FunctorialError, Grammar, PhraseFunctor, learn
from functorial.phrase import Encoder
from functorial.syntax import as_parse
from functorial.syntax.rewrites import rewrite

CAT = "(S (NP the cat) (VP sat (PP on (NP (NP the mat) (PP by (NP the door))))))"
END = "(ROOT (S (NP-SBJ it) (VP is not (NP-PRD the end))))"


def phrases(source, phrasing, **settings):
    diagram = nltk.Tree.fromstring(source) if isinstance(source, str) else source
    found = PhraseFunctor(phrasing, vectors=None, **settings).phrases(diagram)
    return "|".join(map(" ".join, found))


@pytest.mark.parametrize(
    ("tree", "phrasing", "expected"),
    [
        (CAT, "t2b", "the cat|sat on the mat by the door"),
        (CAT, "b2t", "the cat|sat on|the mat|by|the door"),
        (END, "b2t", "it|is not|the end"),
        (END, "none", "it|is|not|the|end"),
        ("(S (NP I) (VP like (NP them)) .)", "b2t", "I like them ."),
        ("(ROOT (S (NP I) (VP agree)) (S (NP you) (VP object)))", "b2t", "I agree|you object"),
    ],
)
def test_the_stated_readings(tree, phrasing, expected):
    assert phrases(tree, phrasing) == expected


def by_recursion(tree, phrasing):
    """The two definitions, read literally."""

    def below(node, labels):
        return any(sub.label() in labels for sub in node.subtrees() if sub is not node)

    def cut(node):
        if isinstance(node, str):
            return [(node, False)]
        kinds = {node.label()} if phrasing == "t2b" else {"NP", "PP"}
        if node.label() in kinds and not below(node, kinds) and (phrasing, node) != ("t2b", tree):
            return [(" ".join(node.leaves()), True)]
        return [piece for child in node for piece in cut(child)]

    def runs(pieces, joins):
        merged = []
        for i, piece in enumerate(pieces):
            if i and joins(piece) and joins(pieces[i - 1]):
                piece = (f"{merged.pop()[0]} {piece[0]}", piece[1])
            merged.append(piece)
        return merged

    pieces = runs(cut(tree), lambda piece: phrasing == "b2t" and not piece[1])
    return "|".join(text for text, _ in runs(pieces, lambda piece: " " not in piece[0]))


def nodes(children):
    labels = st.sampled_from(["S", "NP", "VP", "PP"])
    return st.builds(nltk.Tree, labels, st.lists(children, min_size=1, max_size=3))


@given(nodes(st.recursive(st.just("w"), nodes, max_leaves=8)), st.sampled_from(["t2b", "b2t"]))
def test_against_the_definitions(tree, phrasing):
    assert phrases(tree, phrasing) == by_recursion(tree, phrasing)


def test_lexicon_and_ccg_parses_are_phrased_by_their_derivations():
    parse = Grammar.load("animals").parse("sleek otters swim in cold rivers")
    assert phrases(parse, "b2t") == "sleek otters|swim in|cold rivers"
    parse = Grammar.load("topics").parse("young farmers water leafy roses")
    assert phrases(parse, "t2b") == phrases(parse.ccg, "t2b") == "young farmers|water leafy roses"


def test_a_long_chain():
    assert len(phrases(Grammar.load("word-sequence").parse("w " * 5000), "t2b").split()) > 4000


def test_a_function_of_one_s_own():
    assert phrases(END, lambda p: [p.tokens[:4], p.tokens[4:]]) == "it is not the|end"
    with pytest.raises(FunctorialError, match="add up to"):
        phrases(END, lambda p: [p.tokens[:2]])


def test_stems_and_stop_words():
    tree = "(S (NP the cats) (VP are not (NP running dogs)) .)"
    assert phrases(tree, "b2t", stem=True, stop_words=True) == "cat|run dog"
    assert phrases(tree, "b2t", stop_words=["The", "."]) == "cats|are not|running dogs"


ENGLISH = [
    "The cat sat on the mat.",
    "Dogs bark",
    "It rained, so we stayed at home. Nobody minded.",
    "Who wrote the book that you are reading?",
    "Wonderful",
    "She gave her brother a very old map of the city.",
    "",
]


def in_pairs(parse):
    return [parse.tokens[i : i + 2] for i in range(0, len(parse.tokens), 2)]


@pytest.mark.parametrize("phrasing", ["b2t", "t2b", "none", in_pairs])
def test_the_functor_laws_on_parsed_texts(phrasing):
    from discopy.grammar.pregroup import Box, Ty

    english = Grammar.load("english")
    parses = [
        *english.parse_all(ENGLISH),
        rewrite(english.parse("The dog chased the ball"), "determiner"),
        Grammar.load("animals").parse("sleek otters swim in cold rivers"),
        Grammar.load("bag-of-words").parse("three loose words"),
        as_parse(nltk.Tree.fromstring(END)),
    ]
    F = PhraseFunctor(phrasing, width=4, stop_words=["a"]).extend(parses)
    parses.append(F.diagram(parses[0]))
    for p, q in product(parses, repeat=2):
        torch.testing.assert_close(F(p @ q), torch.cat([F(p), F(q)]))
        torch.testing.assert_close(F(p @ q @ p), F(F.diagram(p) @ F.diagram(q @ p)))
    for p in parses[:6]:
        total = Box("phrase", Ty(*"w" * len(F(p))), Ty("w"))
        torch.testing.assert_close(F(F.diagram(p) >> total), F(total) @ F(p))


def test_the_tensor_product_keeps_each_text_s_own_context(encoder_folder):
    p, q = Grammar.load("english").parse_all(["a fine film", "dull films"])
    F = PhraseFunctor(width=4, meanings=Encoder(encoder_folder)).extend([p, q])
    torch.nn.init.normal_(F.meanings.projection)
    torch.testing.assert_close(F(p @ q), torch.cat([F(p), F(q)]))


def from_each_verb(parse):
    starts = {0, *(i for i, tag in enumerate(parse.tags) if tag.startswith("V")), len(parse.tags)}
    return [parse.tokens[start:stop] for start, stop in pairwise(sorted(starts))]


def test_a_phrasing_that_reads_tags_explains_and_fills_holes():
    texts, F = ["The cat ate the fish", "The dog chased the ball"], PhraseFunctor(from_each_verb)
    explanation = learn.Classifier(F, epochs=3).fit(texts, [0, 1]).explain(texts[0])
    assert [word for word, _ in explanation.words] == texts[0].split()
    lm = learn.MissingWord(F, random_state=0).fit(texts)
    assert lm.predict(["The cat ate the ___"]).tolist() == ["fish"]


def test_the_functor_laws():
    from discopy.grammar.pregroup import Box, Swap, Ty, Word

    w = Ty("w")
    a, b, c = (Word(name, w) for name in "abc")
    F = PhraseFunctor(width=4, vectors=None).extend(a @ b @ c)
    pair = Box("phrase", w @ w, w)
    f, g = a @ b @ c, w @ Swap(w, w) >> pair @ w
    torch.testing.assert_close(F(f), torch.cat([F(a @ b), F(c)]))
    torch.testing.assert_close(F(a @ b >> pair), F(a) + F(b))
    torch.testing.assert_close(F(f >> g), F(g) @ F(f))
    torch.testing.assert_close(F(g >> pair), F(pair) @ F(g))
    torch.testing.assert_close(F(g @ pair), torch.block_diag(F(g), F(pair)))
    with pytest.raises(FunctorialError, match="neither a word nor a sum"):
        F(a >> Box("split", w, w @ w))


def test_a_batch_is_its_texts_and_a_text_is_its_phrase_diagram():
    parses = [as_parse(nltk.Tree.fromstring(tree)) for tree in (CAT, END)]
    F = PhraseFunctor(width=4).extend(parses)
    for parse, value in zip(parses, F(parses), strict=True):
        sums = [F.embed(phrase).sum(dim=0) for phrase in F.phrases(parse)]
        torch.testing.assert_close(value, torch.stack(sums))
        torch.testing.assert_close(value, F(F.diagram(parse).diagram))
    assert F.diagram(parses[0])._repr_svg_().count(">phrase<") == 5


def test_equal_diagrams_keep_their_own_trees():
    F, flat = PhraseFunctor(width=4), as_parse(nltk.Tree.fromstring("(S a b c)"))
    split = flat.analysed(as_parse(nltk.Tree.fromstring("(S (NP a b) c)")).analysis)
    assert [len(value) for value in F([flat, split])] == [1, 2]
