import copy
import pickle
from xml.etree import ElementTree

import pytest

from functorial import FunctorialError, Grammar, Parse
from functorial.syntax import as_parse
from functorial.text import Story

GRAMMAR = Grammar.load("discocirc")


def mentions(text):
    story = GRAMMAR.parse(text)
    return [" ".join(story.tokens[i] for i in cluster) for cluster in story.clusters]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A fox found a hen. It chased her.", ["fox It", "hen her"]),
        ("A fox ran. A fox slept. The fox woke.", ["fox", "fox fox"]),
        ("Mary met John. He smiled. She left.", ["Mary She", "John He"]),
        ("Ada Lovelace met Charles Babbage. Babbage smiled.", ["Ada", "Charles Babbage"]),
        ("John Smith met Mary Smith.", ["John", "Mary"]),
        ("The red ball hit the blue ball. The red ball broke.", ["ball ball", "ball"]),
        ("The king of France met the king of Spain.", ["king", "France", "king", "Spain"]),
        ("Mice fear wolves. Emily is a mouse.", ["Mice mouse", "wolves", "Emily"]),
        ("Bob, the baker, slept. The baker woke.", ["Bob baker baker"]),
        ("Bob saw John. John hurt himself.", ["Bob", "John John himself"]),
        ("Bob slept. John saw him.", ["Bob him", "John"]),
        ("Ada and Bob met a cat. They fed it.", ["Ada They", "Bob They", "cat it"]),
        ("The dogs saw a cat. They barked.", ["dogs They", "cat"]),
        ("I saw you. You saw me.", ["I me", "you You"]),
        ("The table broke. He laughed.", ["table", "He"]),
        ("Mary slept this morning.", ["Mary"]),
    ],
)
def test_mentions_join_their_entities_wires(text, expected):
    assert mentions(text) == expected


def test_they_means_the_latest_group_however_often_others_were_mentioned():
    text = "Mary and John ran. Then they fell. " * 40 + "Sandra and Bob ran. Then they fell."
    assert GRAMMAR.parse(text).analysis.acts[-1].wires == (2, 3)


def roles(story):
    return [(box.name, box.signature) for box in story.boxes if box.dom.startswith("w e")]


def test_a_reflexive_gives_one_wire_two_roles():
    assert roles(GRAMMAR.parse("John hurt himself.")) == [("nsubj & obj", "w e -> e")]


def test_a_clause_inside_a_clause_is_part_of_one_box():
    story = GRAMMAR.parse("Ada thinks that Bob likes Eve.")
    assert roles(story) == [("nsubj, ccomp nsubj, ccomp obj", "w e e e -> e e e")]


def test_sentences_with_no_entity_act_on_the_scene():
    story = GRAMMAR.parse("Hurry up! Ada ran. Oh well.")
    assert story.entities == ("Ada", "<scene>")
    assert [act.wires for act in story.analysis.acts] == [(1,), (0,), (1,)]
    assert GRAMMAR.parse("").entities == ("<scene>",)


TEXTS = [
    "",
    "?!",
    "A fox found a hen. It chased her.",
    "When she woke, Dr. Ada Lee didn't know that her sister's dogs, which bark, had left... Wow!",
    "the box of chocolates <b>&</b> 😀\n\nhe he he, they said to themselves",
]


@pytest.mark.parametrize("text", TEXTS)
def test_a_story_is_a_process_with_every_word(text):
    story = GRAMMAR.parse(text)
    assert list(story.words) == list(story.tokens) == GRAMMAR.tokenise(text)
    assert story.process is story
    assert story.cod.split() == ["e"] * len(story.entities)
    assert GRAMMAR.parse_all([text, text]) == [story, story]
    for same in pickle.loads(pickle.dumps(story)), copy.deepcopy(story):
        assert same == story and same.clusters == story.clusters


@pytest.mark.parametrize("text", TEXTS)
def test_a_story_draws_its_wires_and_sentences(text):
    story = GRAMMAR.parse(text)
    drawn = ElementTree.fromstring(story.draw().svg)
    labels = [node.text for node in drawn.iter() if node.tag.endswith("text")]
    assert labels == [*story.entities, *story.sentences]


def test_discopy_has_the_same_boxes_and_wires():
    story = GRAMMAR.parse("A fox found a hen. It fled from her.")
    diagram = story.diagram
    assert (len(diagram.dom), len(diagram.cod)) == (0, 2)
    back = as_parse(diagram)
    assert back.boxes == story.boxes and back.outputs == story.outputs
    assert back.partners == story.partners


def test_a_question_takes_the_wires_that_it_mentions():
    story = GRAMMAR.parse("Ada gave a pen to Bob.")
    question = story.question(GRAMMAR.parse("Did Bob lose a pen in Rome?"))
    assert (question.act.wires, question.act.roles) == ((2, 1), ("nsubj", "obj"))
    closed = story >> question
    assert (closed.dom, closed.cod) == ("", "w") and closed.process == closed
    with pytest.raises(FunctorialError, match="empty"):
        story.question(GRAMMAR.parse(""))


def test_users_clusters_replace_the_found_ones():
    story = GRAMMAR.parse("A fox found a hen. It chased her.", clusters=[[(0, 2), 8], [4, 6]])
    assert (story.entities, story.clusters) == (("fox", "hen"), [[1, 8], [4, 6]])


def french(words, heads, relations, tags):
    return Parse.from_dependencies(
        words.split(), heads, relations.split(), tags.split(), language="fr"
    )


def test_parses_of_another_language_make_a_story():
    parses = [
        french("Marie voit Paul", [2, 0, 2], "nsubj root obj", "PROPN VERB PROPN"),
        french("Elle suit Paul", [2, 0, 2], "nsubj root obj", "PRON VERB PROPN"),
    ]
    assert Story.from_parses(parses).clusters == [[0], [2, 5]]
    story = Story.from_parses(parses, [[0, 3], [2, 5]])
    assert (story.entities, story.language) == (("Marie", "Paul"), "fr")
    assert roles(story) == [("nsubj, obj", "w e e -> e e")] * 2


@pytest.mark.parametrize(
    ("clusters", "message"),
    [
        ([[99]], "6 tokens"),
        ([["Ada"]], "position"),
        ([[(2, 1)]], "position"),
        ([[]], "no mention"),
        ([[(1, 4)]], "sentence's end"),
        ([0, 3], "list of mentions"),
    ],
)
def test_bad_clusters_are_refused(clusters, message):
    with pytest.raises(FunctorialError, match=message):
        GRAMMAR.parse("Ada ran. She fell.", clusters)


def test_what_is_no_text_or_tree_is_refused():
    with pytest.raises(FunctorialError, match="row 1"):
        GRAMMAR.parse_all(["Ada ran.", None])
    with pytest.raises(FunctorialError, match="no heads"):
        Story.from_parses([Parse(["cats"], ["n"])])
