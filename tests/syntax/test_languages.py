import pickle

import pytest

from functorial import FunctorialError, Grammar, Parse
from functorial.syntax import BagOfWords, Box, Treebank, Type, WordSequence
from functorial.syntax.rewrites import rewrite

WORDS = {"capre": "n", "dormono": "n.r s"}


@pytest.mark.parametrize(
    "grammar",
    [Grammar(WORDS, language="it-CH"), BagOfWords(language="it"), WordSequence(language="IT")],
)
def test_a_grammar_keeps_its_language_and_gives_it_to_its_parses(grammar):
    for same in grammar, Grammar.from_description(grammar.describe()):
        assert same.parse("capre dormono").language == same.language == "it"


def test_what_is_made_from_a_parse_has_its_language():
    p = Grammar(WORDS, language="it").parse("capre dormono")
    made = [
        *(p @ p, p >> Parse.of(Box("f", Type("s"), Type("s"), "box")), p.bubble(abs)),
        *(p.replaced(0, "___"), p.opened(0), p.worded(["a", "b"]), p.coerced("n")),
        *(Parse.merged([p, p]), rewrite(p), pickle.loads(pickle.dumps(p))),
    ]
    assert {parse.language for parse in made} == {"it"}


def test_english_with_another_language_is_not_english():
    english = Grammar.load("english").parse("Goats sleep.")
    italian = Grammar(WORDS, language="it").parse("capre dormono")
    assert (english.language, (english @ italian).language) == ("en", "mul")
    assert Grammar(WORDS).parse("capre dormono").language is None


@pytest.mark.parametrize("language", ["Italian", "", 3])
def test_a_language_is_a_code(language):
    with pytest.raises(FunctorialError, match="give a code"):
        Grammar(WORDS, language=language)


def test_a_treebank_s_grammar_refuses_raw_text():
    grammar = Grammar.from_description(Treebank("fr").describe())
    with pytest.raises(FunctorialError, match="no parser for its language, 'fr'"):
        grammar.parse_all(["Le chat dort."])
