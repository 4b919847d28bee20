from functools import cache
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from functorial import FunctorialError, Grammar
from functorial.syntax import Type, as_parse
from functorial.syntax.holes import mark_holes
from functorial.syntax.pregroup import reductions

tiny = Grammar({"otters": "n", "clams": "n", "eat": ["n.r s n.l", "n.r s"], "often": "s.r s"})
ccg = Grammar(
    {
        "the": "NP/N",
        "otter": "N",
        "clams": "N",
        "eats": r"(S[dcl]\NP)/NP",
        "naps": r"S[dcl]\NP",
        "today": r"(S\NP)\(S\NP)",
        "that": r"(NP\NP)/(S/NP)",
    }
)
TYPES = ["n", "s", "n.r s", "s n.l", "n.r n", "n n.l", "n.r s n.l", "s.r s", "n.l.l n.l", "n.r"]


@cache
def reduces(atoms):
    """By brute force: try cancelling each neighbouring pair."""
    return atoms == Type("s").atoms or any(
        atoms[i].r == atoms[i + 1] and reduces(atoms[:i] + atoms[i + 2 :])
        for i in range(len(atoms) - 1)
    )


@settings(max_examples=1000)
@given(st.lists(st.lists(st.sampled_from(TYPES).map(Type), min_size=1, max_size=4), max_size=5))
def test_the_chart_finds_a_reduction_exactly_when_there_is_one(entries):
    found = reductions([[(type_, 0) for type_ in row] for row in entries], Type("s"))
    assert bool(found) == any(reduces(Type(" ".join(row)).atoms) for row in product(*entries))
    for _, found in found:  # noqa: B020
        assert all(type_ in row for type_, row in zip(found.types, entries, strict=True))
        assert as_parse({"words": found.types, **found._asdict()}).cod == "s"
        assert not any(a < c < b < d for a, b in found.cups for c, d in found.cups)


def test_a_reduction_that_greed_misses():
    assert Grammar({"a": "s n.l", "b": "n", "c": "n.r n"}).parse("a b c").cups == ((1, 4), (2, 3))


def test_a_long_sentence():
    assert len(tiny.parse("otters eat" + " often" * 1500).words) == 1502
    with pytest.raises(FunctorialError, match="limit of 2000"):
        tiny.parse("otters " * 2001)


def test_errors_name_the_row_and_the_reason():
    with pytest.raises(FunctorialError, match=r"row 1: 'eat eat otters' does not reduce.*leave"):
        tiny.parse_all(["otters eat clams", "eat eat otters"])
    with pytest.raises(
        FunctorialError, match="'oters' is not in the lexicon; did you mean 'otters'"
    ):
        tiny.parse("oters eat")
    with pytest.raises(FunctorialError, match="row 1: expected a text, not nan"):
        tiny.parse_all(["otters eat", float("nan")])
    with pytest.raises(FunctorialError, match="a list of texts"):
        tiny.parse_all("otters eat")


@pytest.mark.parametrize(
    "text", ["Otters eat clams.", "  OTTERS\teat,  clams !", "otters eat clams?"]
)
def test_case_and_unlisted_punctuation_do_not_matter(text):
    assert tiny.parse(text) == tiny.parse("otters eat clams")


def test_listed_punctuation_and_case_are_kept():
    grammar = Grammar({"Bill": "n", "bill": "n.r s", "!": "s.r s", "Dr.": "n n.l"})
    assert grammar.parse("Dr. Bill bill!").words == ("Dr.", "Bill", "bill", "!")


def test_any_script_and_word_order():
    grammar = Grammar({"猫": "n", "魚": "n", "食べる": "n.r n.r s", "बिल्ली": "n"})
    assert grammar.parse("猫 魚 食べる。").cups == ((0, 3), (1, 2))
    assert grammar.parse("बिल्ली 魚 食べる").words[0] == "बिल्ली"


@pytest.mark.parametrize(
    "words", [{}, {"a": ""}, {"a": []}, {"a": 3}, {"a": "n.x"}, {"a b": "n"}, {"a": "(S/NP"}, ["a"]]
)
def test_bad_lexicons(words):
    with pytest.raises(FunctorialError):
        Grammar(words)


def test_a_hole_has_every_type_that_fits():
    parse = tiny.parse("otters eat ___")
    assert {p.types[2] for p in [parse, *tiny.rivals(parse)[2]]} == {"n", "s.r s"}


def test_a_word_may_be_longer_in_capitals():
    german = Grammar({"Straße": "n", "glänzt": "n.r s", "!": "s.r s"})
    assert german.parse("STRASSE GLÄNZT!").words == ("Straße", "glänzt", "!")


def test_marking_holes():
    assert mark_holes("otters eat _____.") == "otters eat ___ ."
    for text in "otters eat?", "? eat ?":
        with pytest.raises(FunctorialError, match="holes"):
            mark_holes(text)


@pytest.mark.parametrize(
    "text",
    ["the otter eats clams today", "clams that the otter eats naps", "the otter eats today clams"],
)
def test_ccg_diagrams_are_lambeq_s(text):
    parse = ccg.parse(text)
    theirs = as_parse(parse.ccg.to_diagram())
    assert (parse.boxes, set(parse.cups), parse.cod) == (theirs.boxes, set(theirs.cups), "s")


def test_ccg_tells_nouns_from_noun_phrases():
    with pytest.raises(FunctorialError, match="does not reduce"):
        ccg.parse("the the otter naps")


def test_a_parse_has_only_the_trees_that_its_grammar_gave():
    with pytest.raises(FunctorialError, match="does not give CCG derivations"):
        _ = tiny.parse("otters eat").ccg


@pytest.mark.parametrize("name", ["animals", "topics", "italian"])
def test_bundled_corpora_parse(name):
    grammar = Grammar.load(name)
    texts, _ = grammar.corpus()
    assert [" ".join(parse.words) for parse in grammar.parse_all(texts)] == texts
    assert len(set(texts)) == len(texts) > 30


def test_a_file_as_windows_saves_it(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_bytes('\ufeffsentence = ["s", "n"]\r\n[words]\r\n"café" = "n"\r\n'.encode())
    assert Grammar.load(path).parse("Cafe\u0301").cod == "n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[words\n", "line 1"),
        ("[words]\na = 'n..'", "entry for 'a'"),
        ("kind = 'x'", "kind is 'x'"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    (tmp_path / "grammar.toml").write_text(text)
    with pytest.raises(FunctorialError, match=f"grammar.toml: .*{message}"):
        Grammar.load(tmp_path)


def test_an_unknown_name_lists_the_bundled_ones():
    with pytest.raises(FunctorialError, match="'animals'"):
        Grammar.load("klingon")


@pytest.mark.parametrize(
    ("text", "joined"),
    [
        ("cats and dogs eat fish", "n"),
        ("cats nap and eat fish", "n.r s"),
        ("cats catch and eat fish", "n.r s n.l"),
        ("cats nap and dogs nap", "s"),
        ("cats catch and dogs eat fish", "s n.l"),
    ],
)
def test_conj_joins_any_two_phrases_of_a_kind(text, joined):
    nouns = dict.fromkeys(["cats", "dogs", "fish"], "N")
    verbs = {"nap": r"S[dcl]\NP", **dict.fromkeys(["eat", "catch"], r"(S[dcl]\NP)/NP")}
    grammar = Grammar({"and": "conj", **nouns, **verbs})
    parse, joined = grammar.parse(text), Type(joined)
    assert parse.types[parse.words.index("and")] == joined.r @ joined @ joined.l
    assert Grammar.from_description(grammar.describe()).parse(text) == parse
    assert not grammar.accepts("cats and nap")


def test_listed_features_must_agree_where_both_are_given():
    grammar = Grammar(
        {"neko-ga": "NP[case=ga,fin=f]", "neko-o": "NP[case=o,fin=f]", "neru": r"S\NP[case=ga]"}
    )
    assert grammar.accepts("neko-ga neru") and not grammar.accepts("neko-o neru")
