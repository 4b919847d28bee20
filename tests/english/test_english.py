"""The bundled parser, as a user meets it."""

import copy
import json
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from functorial import FunctorialError, Grammar, Parse
from functorial.english import English
from functorial.english.grammar import MAX_CHARACTERS
from functorial.syntax import as_parse
from functorial.syntax.dependencies.document import Document

english = Grammar.load("english")

TEXTS = [
    "The film, which critics loved, wasn't very good.",
    "THE CAT SAT ON THE MAT",
    "it 's a charming and often affecting journey .",
    "@user omg this is sooo good 😍😍 #blessed :) http://example.org/a",
    "Markets fall as rates rise",
    "What did she say?",
    "Great film. Would watch again! Five stars",
    "!!!",
    "猫 魚 食べる",
    "cut through an emoji \ud83d",
]


def assert_sound(parse, text):
    assert parse.cod == "s"
    assert parse.words == parse.tokens == tuple(text[i:j] for i, j in parse.offsets)
    assert len(parse.tags) == len(parse.heads) == len(parse.relations) == len(parse.words)
    assert [head == 0 for head in parse.heads] == [name == "root" for name in parse.relations]
    assert sorted(parse.ends) == list(range(sum(len(box.legs) for box in parse.boxes)))


def test_one_pass_gives_every_layer():
    parse = english.parse("The cat sat on the mat.")
    assert parse.words == ("The", "cat", "sat", "on", "the", "mat", ".")
    assert parse.offsets[-2:] == ((19, 22), (22, 23))
    assert parse.heads == (2, 3, 0, 6, 6, 3, 3)
    assert parse.relations == ("det", "nsubj", "root", "case", "det", "obl", "punct")
    assert parse.tree.pformat(margin=200) == (
        "(S (NP (DT The) (NN cat)) (VP (VBD sat) (PP (IN on) (NP (DT the) (NN mat)))) (. .))"
    )
    assert parse.types == ("n n.l", "n", "n.r s", "s.r n.r.r n.r s n.l", "n n.l", "n", "s.r s")
    assert as_parse(parse.ccg.to_diagram()) == parse


@pytest.mark.parametrize("text", TEXTS)
def test_text_as_people_write_it(text):
    parse = english.parse(text)
    assert_sound(parse, text)
    assert tuple(parse.tree.leaves()) == parse.words
    assert as_parse(parse.diagram).words == as_parse(parse.ccg.to_diagram()).words == parse.words


@given(st.text(max_size=60))
def test_any_text_has_a_diagram(text):
    assert_sound(english.parse(text), text)


def test_a_stray_space_does_not_hide_a_negation():
    texts = ["I didn 't like it", "I didn't like it"]
    for stray, usual in english.parse_all(texts), english.parse_all(texts):  # the second is cached
        assert stray == usual
        assert stray.offsets[2] == (5, 9)


def test_letter_case_does_not_change_a_plain_sentence():
    text = "The old dog chased a ball in the park."
    assert len({english.parse(case(text)).types for case in (str, str.lower, str.upper)}) == 1


@pytest.mark.parametrize("mark", ["!", ":(", "😀"])
def test_marks_reach_the_model_as_modifiers(mark):
    parse = english.parse(f"great {mark}")
    assert parse.words == ("great", mark)
    assert parse.types[1] in ("s.r s", "n.r n")


def test_fragments_are_coerced_and_sentences_merged():
    parse = english.parse("A fine film. We loved it.")
    assert [box.name for box in parse.boxes if box.kind == "box"] == ["<coerce>", "<merge>"]
    assert parse.heads == (3, 3, 0, 3, 6, 0, 6, 6)
    assert [sentence.label() for sentence in parse.tree] == ["NP", "S"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the chef ___ a delicious meal", "n.r s n.l"),
        ("the chef cooked a ___ meal", "n n.l"),
        ("the ___ cooked a delicious meal", "n"),
        ("the chef cooked a delicious ___", "n"),
        ("the cat sat ___ the mat", "s.r n.r.r n.r s n.l"),
    ],
)
def test_a_hole_has_the_type_of_the_missing_word(text, expected):
    parse = english.parse(text)
    assert parse.types[parse.words.index("___")] == expected


def test_an_empty_text_is_the_empty_document():
    empty, blank, _ = english.parse_all(["", " \n", "Cats purr."])
    assert empty == blank == english.parse_tokens([]) == Parse.merged([])
    assert empty.words == empty.heads == ()
    assert english.parse_all([]) == []


def test_given_tokens_are_kept():
    tokens = ["We", "love", "New York", "."]
    assert_sound(english.parse_tokens(tokens), " ".join(tokens))
    assert english.parse_tokens(["word"] * 250).heads.count(0) == 3


@pytest.mark.parametrize("text", ["x" * 100_000, "and then we ran " * 500], ids=["token", "run-on"])
def test_long_input(text):
    assert_sound(english.parse(text), text)


def test_a_parse_depends_on_neither_its_batch_nor_the_threads(monkeypatch):
    monkeypatch.setattr("functorial.english.grammar.CHUNK", 50)
    texts = TEXTS + [f"{i} cats nap" for i in range(50)] + TEXTS
    parses = English(cache=False, jobs=2).parse_all(iter(texts))
    alone = list(map(english.parse, texts))
    assert parses == alone
    assert [parse.constituents for parse in parses] == [parse.constituents for parse in alone]


def test_a_diagram_is_derived_only_when_it_is_read(monkeypatch):
    derived, to_parse = [], Document.to_parse
    monkeypatch.setattr(Document, "to_parse", lambda own: derived.append(own) or to_parse(own))
    parse = english.parse("A fine film. The fish cats eat is fresh.")
    assert parse.words == parse.tokens and parse.process.words == parse.words
    assert (parse.coerced().cod, parse.tree.leaves(), derived) == ("s", list(parse.words), [])
    whole = to_parse(parse.analysis)
    assert (parse, hash(parse), parse.words) == (whole, hash(whole), whole.words)
    assert len(derived) == 1


def test_a_short_job_prints_nothing(capsys):
    english.parse_all(TEXTS)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: english.parse_all(["fine", float("nan")]), "row 1: expected a text"),
        (lambda: english.parse_all(["a" * (MAX_CHARACTERS + 1)]), "row 0: .*2,000,000"),
        (lambda: english.parse_all("one text"), "list of texts"),
        (lambda: english.parse(None), "expected a text"),
        (lambda: english.parse_tokens("cats nap"), "list of tokens"),
        (lambda: english.parse_tokens(["cats", ""]), "token 1 .* is empty"),
        (lambda: english.vectors("cat"), "list of words"),
        (lambda: English(jobs=0), "jobs"),
        (lambda: English("no/such/folder"), "no English parser"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(FunctorialError, match=message):
        call()


def test_damaged_weights_are_refused(tmp_path):
    folder = shutil.copytree(english.folder, tmp_path / "english")
    (folder / "labels.onnx").write_bytes(b"half a download")
    with pytest.raises(FunctorialError, match="damaged"):
        Grammar.load(folder).parse("Cats purr.")


def test_copies_are_small_and_parse_alike():
    parse = english.parse(TEXTS[0])
    assert len(pickle.dumps(english)) < 1000
    described = Grammar.from_description(json.loads(json.dumps(english.describe())))
    for other in described, copy.deepcopy(english), pickle.loads(pickle.dumps(english)):
        assert other.parse(TEXTS[0]) == parse
    restored = pickle.loads(pickle.dumps(parse))
    assert (restored.heads, restored.derivation) == (parse.heads, parse.derivation)


def test_a_description_of_another_version_warns():
    with pytest.warns(UserWarning, match="version 0.old"):
        Grammar.from_description(english.describe() | {"version": "0.old"})


def test_word_vectors():
    words = ["cat", "CAT", "kitten", "carburettor", "😢", "crying", "", "\ud83d"]
    vectors = english.vectors(words)
    assert vectors.dtype == np.float32
    assert english.vectors([]).shape == (0, vectors.shape[1])
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    cat, upper, kitten, carburettor, tear, crying, *_ = units
    assert np.isfinite(units).all()
    assert (cat == upper).all()
    assert cat @ kitten > cat @ carburettor + 0.2
    assert tear @ crying > tear @ carburettor + 0.2


def test_parsing_imports_nothing_heavy():
    script = (
        "import sys; from functorial import Grammar; english = Grammar.load('english');"
        "english.vectors(['cat']); assert 'onnxruntime' not in sys.modules;"
        "english.parse('Cats purr.'); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "onnxruntime" in modules
    heavy = {"torch", "transformers", "lambeq", "discopy", "nltk", "numba", "onnx"}
    assert not heavy & set(modules)
