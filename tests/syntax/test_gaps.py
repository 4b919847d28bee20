"""Gaps: each verb has its usual type, and its wire reaches the filler.

The expected values are einsums written by hand from what each sentence means.
"""

import zlib

import numpy as np
import pytest
from trees import tree

from functorial import Grammar, TensorFunctor
from functorial.syntax import as_parse
from functorial.syntax.rewrites import rewrite

ENGLISH = Grammar.load("english")
TRANSITIVE, INTRANSITIVE = "n.r s n.l", "n.r s"


def tensor(word, legs):
    return np.random.default_rng(zlib.crc32(word.encode())).normal(size=(2,) * legs)


F = TensorFunctor({"n": 2, "s": 2}, lambda box: tensor(box.name, len(box.legs)))

# A word's indices follow its type: a transitive verb has subject, sentence and object. A relative
# clause modifies its noun together with the article.
MEANINGS = {
    "The book I read was long": "The:tb book:b I:i read:izt was:tSyx long:xy",
    "Which book do you think she read": "Which:Sgdb book:b do:dyxu you:u think:xyr she:h read:hrg",
    "He is easy to please": "He:h is:hSyx easy:xygtu to:utqp please:pqg",
    "Cats like and dogs hate fish": "Cats:c like:cla and:alSfbh dogs:d hate:dhb fish:f",
    "I buy and eat fish": "I:i buy:xya and:ayxiSfbqp eat:pqb fish:f",
    "She loves the house in which we live": (
        "She:h loves:hSr the:tb house:b in:pgl which:trgp we:w live:wl"
    ),
    "She loves the house we live in": "She:h loves:hSt the:tb house:b we:w live:xy in:yxwzt",
    "She loves the man who I think left": (
        "She:h loves:hSr the:tb man:b who:trkg I:i think:ikl left:gl"
    ),
    "She loves the man I told to leave": (
        "She:h loves:hSt the:tb man:b I:i told:izuvt to:vuqp leave:pq"
    ),
}


@pytest.mark.parametrize("text", MEANINGS)
def test_the_wiring_is_the_sentence_s_meaning(text):
    words, indices = zip(*(word.split(":") for word in MEANINGS[text].split()), strict=True)
    tensors = [tensor(word, len(own)) for word, own in zip(words, indices, strict=True)]
    expected = np.einsum(",".join(indices) + "->S", *tensors, optimize=True)
    parse = ENGLISH.parse(text)
    np.testing.assert_allclose(F(parse), expected, rtol=1e-4)
    assert as_parse(parse.ccg.to_diagram()).words == as_parse(parse.diagram).words == words


def test_a_relative_clause_picks_out_the_right_things():
    """Three cats are named by numbers. Ada fed cats 0 and 1, and Bob cats 1 and 2."""
    fed = np.zeros((5, 1, 5))
    fed[3, 0, [0, 1]] = fed[4, 0, [1, 2]] = 1
    one = np.eye(5)
    words = {"cats": [1, 1, 1, 0, 0], "Ada": one[3], "Bob": one[4], "fed": fed}
    world = TensorFunctor({"n": 5, "s": 1}, words)
    for name, cats in ("Ada", [1, 1, 0, 0, 0]), ("Bob", [0, 1, 1, 0, 0]):
        bare = tree(f"cats/NOUN/0/root {name}/PROPN/3/nsubj fed/VERB/1/acl:relcl")
        full = tree(f"cats/NOUN/0/root that/PRON/4/obj {name}/PROPN/4/nsubj fed/VERB/1/acl:relcl")
        for parse in bare, full:
            assert world(rewrite(parse.derivation.to_parse())).tolist() == cats


@pytest.mark.parametrize(
    ("text", "types"),
    [
        ("What are you talking about?", {"talking": INTRANSITIVE, "about": "s.r n.r.r n.r s n.l"}),
        ("What do you want to eat?", {"want": "n.r s s.l n", "eat": TRANSITIVE}),
        ("Who did you ask to leave?", {"ask": "n.r s s.l n n.l", "leave": INTRANSITIVE}),
        ("Whom do you believe that Mary loves?", {"believe": "n.r s s.l", "loves": TRANSITIVE}),
        ("the book that I bought and read", {"bought": TRANSITIVE, "read": TRANSITIVE}),
        ("the man to whom I gave the book", {"gave": TRANSITIVE, "whom": "n.r n n.l.l s.l"}),
        ("The film I wanted to see was bad.", {"wanted": "n.r s s.l n", "see": TRANSITIVE}),
        ("What you said makes sense.", {"said": TRANSITIVE, "makes": TRANSITIVE}),
        ("Mary bought and John sold the car.", {"bought": TRANSITIVE, "sold": TRANSITIVE}),
        ("Dogs like and cats hate bones.", {"like": TRANSITIVE, "hate": TRANSITIVE}),
        ("Boys like and girls hate football.", {"like": TRANSITIVE, "hate": TRANSITIVE}),
        # These lack nothing.
        ("People like you and me hate noise.", {"like": "n.r n n.l"}),
        ("the day I arrived", {"arrived": INTRANSITIVE}),
        ("He is eager to please.", {"please": INTRANSITIVE}),
        ("It is easy to please him.", {"please": TRANSITIVE, "easy": INTRANSITIVE}),
        ("Birds sing and cats chase mice.", {"sing": INTRANSITIVE, "chase": TRANSITIVE}),
        ("He left and she took the car.", {"left": INTRANSITIVE, "and": "s.r s s.l"}),
        ("Sally is two years older.", {"years": "n", "older": "n.r n.r s"}),
    ],
)
def test_words_have_their_usual_types(text, types):
    parse = ENGLISH.parse(text)
    assert dict(zip(parse.words, parse.types, strict=True)).items() >= types.items()


@pytest.mark.parametrize(
    ("text", "treebank"),
    [
        (
            "Which book do you think she read",
            "Which/DET/2/det book/NOUN/7/obj do/AUX/5/aux you/PRON/5/nsubj think/VERB/0/root "
            "she/PRON/7/nsubj read/VERB/5/ccomp",
        ),
        (
            "What are you talking about",
            "What/PRON/4/obl are/AUX/4/aux you/PRON/4/nsubj talking/VERB/0/root about/ADP/1/case",
        ),
        (
            "Cats like and dogs hate fish",
            "Cats/NOUN/2/nsubj like/VERB/0/root and/CCONJ/5/cc dogs/NOUN/5/nsubj hate/VERB/2/conj "
            "fish/NOUN/2/obj",
        ),
        (
            "the man who I think left",
            "the/DET/2/det man/NOUN/0/root who/PRON/6/nsubj I/PRON/5/nsubj think/VERB/2/acl:relcl "
            "left/VERB/5/ccomp",
        ),
    ],
)
def test_a_treebank_s_crossing_arcs_give_the_same_diagram(text, treebank):
    assert tree(treebank) == ENGLISH.parse(text)
