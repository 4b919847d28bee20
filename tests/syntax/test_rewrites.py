import json

import numpy as np
import pytest
from lambeq import Rewriter
from lambeq.backend import grammar as lambeq

from functorial import FunctorialError, Grammar, Parse
from functorial.syntax import as_parse
from functorial.syntax.rewrites import Rewritten, rewrite

ADVERB, AUXILIARY = "s.r n.r.r n.r s", "n.r s s.l n"
LEXICON = Grammar(
    {
        **dict.fromkeys(["cats", "dogs", "fish"], "n"),
        **dict.fromkeys(["the", "no"], "n n.l"),
        **dict.fromkeys(["nap", "purr"], "n.r s"),
        **dict.fromkeys(["will", "never"], AUXILIARY),
        **dict.fromkeys(["and", "or"], ("n.r n n.l", f"{ADVERB} s.l n")),
        "eat": "n.r s n.l",
        "that": ["n.r n s.l n", "n.r n n.l.l s.l"],
        "soundly": ADVERB,
        "with": f"{ADVERB} n.l",
    }
)
SIZES = {"n": 3, "s": 2}


def value(parse):
    """The parse's tensor by einsum, each word being a random tensor fixed by its name and type."""
    index = {leg: i for i, cup in enumerate(parse.cups) for leg in cup}
    index |= {leg: len(parse.cups) + i for i, leg in enumerate(parse.outputs)}
    operands, first = [], 0
    for box in parse.boxes:
        shape = [SIZES[atom.name] for atom in box.legs]
        tensor = np.random.default_rng(list(str(box).encode())).normal(size=shape)
        if box.kind == "spider":
            tensor = np.ptp(np.indices(shape), axis=0) == 0
        operands += 1.0 * tensor, [index[leg] for leg in range(first, first + len(shape))]
        first += len(shape)
    return np.einsum(*operands, [index[leg] for leg in parse.outputs], optimize=True)


def in_lambeq(parse):
    """A planar row of words as a lambeq diagram."""
    words = [
        lambeq.Word(box.name, lambeq.Ty().tensor(*(lambeq.Ty(a.name, z=a.z) for a in box.legs)))
        for box in parse.boxes
    ]
    cups = sorted(parse.cups, key=lambda cup: cup[1] - cup[0])
    return lambeq.Diagram.create_pregroup_diagram(words, [(lambeq.Cup, *cup) for cup in cups])


@pytest.mark.parametrize(
    ("text", "ours", "theirs"),
    [
        ("the cats eat the fish", "determiner", "determiner"),
        ("cats will eat fish", "auxiliary", "auxiliary"),
        ("cats and dogs nap", "coordination", "coordination"),
        ("cats nap and purr", "coordination", "coordination"),
        ("cats that purr nap", "relative_pronoun", "subject_rel_pronoun"),
        ("fish that cats eat nap", "relative_pronoun", "object_rel_pronoun"),
        ("cats nap soundly", "adverb", "postadverb"),
        ("cats never nap", "adverb", "preadverb"),
        ("cats nap with dogs", "adverb", "prepositional_phrase"),
    ],
)
def test_a_rule_means_what_lambeqs_does(text, ours, theirs):
    parse = LEXICON.parse(text)
    rewritten, expected = rewrite(parse, ours), as_parse(Rewriter([theirs])(in_lambeq(parse)))
    assert rewritten != parse
    assert (rewritten.words, rewritten.types) == (expected.words, expected.types)
    np.testing.assert_allclose(value(rewritten), value(expected))
    np.testing.assert_allclose(value(as_parse(rewritten.diagram)), value(expected))


def test_all_rules_together_keep_negation_and_the_tokens():
    parse = LEXICON.parse("the cats and no dogs that purr will never nap")
    rewritten = rewrite(parse)
    assert rewritten.words == ("cats", "no", "dogs", "purr", "never", "nap")
    assert rewritten.tokens == parse.words
    assert rewrite(rewritten) == rewritten


def test_other_words_and_other_rules_are_left_alone():
    parse = LEXICON.parse("no cats or dogs nap")
    assert rewrite(parse) == parse
    assert rewrite(LEXICON.parse("the cats nap"), []).words == ("the", "cats", "nap")


def test_an_unknown_rule_is_named():
    with pytest.raises(FunctorialError, match=r"'article'.*'determiner'"):
        Rewritten(LEXICON, ["article"])


def test_rewritten_english_keeps_its_trees():
    text = "The cats and the dogs don't bite. A relief!"
    plain, (rewritten,) = Grammar.load("english").parse(text), Rewritten().parse_all([text])
    assert rewritten.words == ("cats", "dogs", "n't", "bite", "relief")
    assert (rewritten.cod, rewritten.tree) == ("s", plain.tree)


def test_a_rewritten_grammar_is_rebuilt_from_its_description():
    grammar = Rewritten(LEXICON, "determiner")
    rebuilt = Rewritten.from_description(json.loads(json.dumps(grammar.describe())))
    assert rebuilt.parse("the cats will nap").words == ("cats", "will", "nap")


@pytest.mark.parametrize("mark", [".", "?!", "...", "”", "。", "--"])
def test_punctuation_becomes_a_wire(mark):
    after = Parse(["cats", "nap", mark], ["n", "n.r s", "s.r s"], [(0, 1), (2, 3)])
    before = Parse([mark, "cats", "nap"], ["n n.l", "n", "n.r s"], [(1, 2), (0, 3)])
    inside = Parse(["cats", "nap", mark], ["n", "n.r s", ADVERB], [(2, 3), (1, 4), (0, 5)])
    for parse in after, before, inside:
        assert rewrite(parse, "punctuation") == LEXICON.parse("cats nap")


@pytest.mark.parametrize(
    ("word", "type"), [(":(", "s.r s"), ("%", "s.r s"), ("___", "s.r s"), (";", "s.r n")]
)
def test_marks_that_say_something_stay(word, type):
    parse = Parse(["cats", "nap", word], ["n", "n.r s", type], [(0, 1), (2, 3)])
    assert rewrite(parse, "punctuation") == parse


def test_a_grammar_saved_without_a_rule_stays_without_it():
    rules = ["determiner", "auxiliary", "coordination", "relative_pronoun", "adverb"]
    saved = Grammar.from_description(Rewritten().describe() | {"rules": rules})
    assert saved.parse("The cat naps.").words == ("cat", "naps", ".")
    assert Rewritten().parse("The cat naps.").words == ("cat", "naps")


def test_every_reading_is_rewritten():
    parse = LEXICON.parse("the cats nap")
    rewritten = rewrite(parse.weighted(0.75, [LEXICON.parse("the dogs nap").weighted(0.25)]))
    (other,) = rewritten.analysis.others
    assert (rewritten.analysis.weight, other.analysis.weight) == (0.75, 0.25)
    assert other.words == ("dogs", "nap")


def test_a_rewritten_grammar_has_its_grammar_s_language():
    assert Rewritten().language == "en"
