"""`target=`, `tags=`, and the readings of holes."""

import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from functorial import FunctorialError, Grammar, TensorFunctor, learn
from functorial.english import English
from functorial.english.tags import UNIVERSAL

english = Grammar.load("english")

SUBJECT_RELATIVE = "n", "n.r n s.l n", "n.r s n.l", "n"
OBJECT_RELATIVE = "n", "n.r n n.l.l s.l", "n", "n.r s n.l"
words = st.sampled_from(["the", "ship", "that", "wrecks", "is", "of", "very", ",", "___", "and"])


@pytest.mark.parametrize(
    ("text", "types"),
    [
        ("ship that storm wrecks", OBJECT_RELATIVE),
        ("film that critic praises", OBJECT_RELATIVE),
        ("document that clerk file", OBJECT_RELATIVE),
        ("storm that wrecks ship", SUBJECT_RELATIVE),
        ("device that control valve", SUBJECT_RELATIVE),
    ],
)
def test_a_noun_phrase_gets_its_relative_clause(text, types):
    parse = english.parse(text, target="n")
    assert (parse.types, parse.cod) == (types, "n")
    assert len(parse.boxes) == 4
    assert english.parse_all([text], "n") == english.parse_all([text], "n") == [parse]
    assert english.parse_all([text])[0].cod == "s"


@pytest.mark.parametrize(
    ("tags", "types"),
    [
        ("NOUN PRON NOUN VERB", OBJECT_RELATIVE),
        ("NOUN PRON VERB NOUN", SUBJECT_RELATIVE),
        ("NN WDT NNS VBP", OBJECT_RELATIVE),
        ("NN _ VBZ _", SUBJECT_RELATIVE),
    ],
)
def test_tags_choose_between_two_trees_of_the_same_words(tags, types):
    tokens = ["company", "that", "guards", "ship"]
    assert english.parse_tokens(tokens, tags=tags.split()).types == types


@pytest.mark.parametrize("text", ["Cats purr", "Alice runs", "John walks", "man cooks meal"])
def test_a_short_sentence_is_a_sentence(text):
    assert english.parse(text).relations[:2] == ("nsubj", "root")


def test_the_target_decides_an_ambiguous_text():
    assert english.parse("Time flies", target="s").types == ("n", "n.r s")
    assert english.parse("Time flies", target="n").cod == "n"
    assert english.parse("ship that storm wrecks").types == OBJECT_RELATIVE
    assert english.parse("sports car").types == ("n n.l", "n")


@settings(max_examples=25)
@given(
    st.lists(st.tuples(words, st.sampled_from([None, *UNIVERSAL])), min_size=1, max_size=6),
    st.sampled_from([None, "n", "s"]),
)
def test_any_tags_and_target_are_kept(tagged, target):
    tokens, tags = zip(*tagged, strict=True)
    parse = english.parse_tokens(tokens, target, tags)
    for reading in parse, *parse.analysis.others:
        assert (reading.words, reading.cod) == (tokens, target or "s")
        for given_tag, found in zip(tags, reading.tags, strict=True):
            assert given_tag is None or found in UNIVERSAL[given_tag].split()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: english.parse("a film", target="np"), "target is 'np'"),
        (lambda: english.parse("", target="n"), "1 to 100 tokens"),
        (lambda: english.parse_all(["a film", "word " * 101], target="n"), "row 1: .* has 101"),
        (lambda: english.parse_tokens(["a", "film"], tags=["DET"]), "2 tokens but 1 tags"),
        (lambda: english.parse_tokens(["film"], tags=["noun"]), "no tag 'noun'"),
        (lambda: english.parse_tokens(["film"], tags=[3]), "no tag 3"),
        (lambda: english.parse_tokens(["a", "b"], tags="NN"), "list of tags"),
    ],
)
def test_bad_requests_are_named(call, message):
    with pytest.raises(FunctorialError, match=message):
        call()


def weights(parse):
    return [(own, own.analysis.weight, own.heads) for own in (parse, *parse.analysis.others)]


@pytest.mark.parametrize(
    ("masked", "fillers"),
    [
        ("a tomato is ___ sliced by a woman", ["being", "quickly"]),
        ("The girl is ___ rope", ["jumping", "a"]),
        ("It rained. They stopped ___ .", ["playing", "quickly"]),
    ],
)
def test_the_readings_of_a_hole_include_the_parses_of_its_fillers(masked, fillers):
    parse = english.parse(masked)
    found = [reading.types for reading, _, _ in weights(parse)]
    expected = {english.parse(masked.replace("___", word)).types for word in fillers}
    assert len(expected) == 2
    assert expected <= set(found)


@pytest.mark.parametrize("text", ["They stopped ___ .", "___ saw ___ . He ___ ___ .", "___ " * 30])
def test_readings_are_a_distribution_that_the_cache_keeps(text):
    parse = english.parse(text)
    chances = [weight for _, weight, _ in weights(parse)]
    assert 1 < len(chances) <= english.readings
    assert chances == sorted(chances, reverse=True)
    assert sum(chances) == pytest.approx(1)
    assert all(other.words == parse.words for other in parse.analysis.others)
    english.parse_all([text])
    for again in english.parse_all([text])[0], pickle.loads(pickle.dumps(parse)):
        assert weights(again) == weights(parse)


def test_a_text_without_a_hole_has_one_reading():
    analysis = english.parse("They stopped playing.").analysis
    assert (analysis.weight, analysis.others) == (1, ())


def test_the_number_of_readings_is_a_setting():
    text = "They stopped ___ ."
    assert english.parse_all([text])[0].analysis.others
    single = Grammar.from_description(English(readings=1).describe())
    [(parse, weight, _)] = weights(single.parse_all([text])[0])
    assert weight == 1
    assert parse in [reading for reading, _, _ in weights(english.parse(text))]


def test_a_model_saved_before_there_were_readings_keeps_one():
    description = english.describe()
    del description["readings"]
    assert Grammar.from_description(description).readings == 1


def test_a_model_keeps_its_grammar_s_target(tmp_path):
    texts = ["document that clerk file", "device that control valve"]
    model = learn.Classifier(TensorFunctor({"n": 2, "s": 2}), grammar=English(target="n"), epochs=1)
    model.fit(texts, ["object", "subject"]).save(tmp_path / "model")
    loaded = learn.load(tmp_path / "model")
    assert [p.types for p in loaded.grammar_.parse_all(texts)] == [
        OBJECT_RELATIVE,
        SUBJECT_RELATIVE,
    ]
    assert loaded.predict_proba(texts) == pytest.approx(model.predict_proba(texts))
