import math
import random

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from functorial import FunctorialError, Grammar, Parse, TensorFunctor, learn
from functorial.text import Story

PEOPLE, PLACES = ["Mary", "John", "Sandra"], ["kitchen", "garden", "office", "hallway"]


def moves(count, length, people=PEOPLE, places=PLACES, seed=0):
    """Rows that ask where somebody is, or whether they are somewhere."""
    choice, rows, answers = random.Random(seed), [], []
    for i in range(count):
        went = [(choice.choice(people), choice.choice(places)) for _ in range(length)]
        story = " ".join(f"{who} went to the {where}." for who, where in went)
        (who, _), (_, where), now = choice.choice(went), choice.choice(went), dict(went)
        rows.append((story, f"Is {who} in the {where}?" if i % 2 else f"Where is {who}?"))
        answers.append(("yes" if now[who] == where else "no") if i % 2 else now[who])
    return rows, answers


@pytest.fixture(scope="module")
def model():
    return learn.QuestionAnswering(epochs=8, random_state=0).fit(*moves(320, 4))


def test_answers_are_labels_or_entities_never_seen_in_longer_stories(model):
    assert model.labels_ == ["no", "yes"]
    assert model.score(*moves(60, 50, ["Priya", "Omar"], ["cellar", "museum", "harbour"], 1)) > 0.95


STORY = "Ada went to the zoo. Bob went to the park. Ada went to the bank. Eve went to the zoo."


def test_top_ranks_every_label_and_entity(model):
    ranking = model.top((STORY, "Where is Ada?"), k=20)
    assert ranking[0][0] == "bank" and sum(chance for _, chance in ranking) == pytest.approx(1)
    assert {answer for answer, _ in ranking} == {
        "yes",
        "no",
        "Ada",
        "Bob",
        "Eve",
        "zoo",
        "park",
        "bank",
    }
    assert model.outputs([(STORY, "Where is Ada?"), ("Ada ran.", "Who ran?")]).shape == (2, 8)
    assert model.score([(STORY, "Where is Ada?")], ["The Bank"]) == 1


def test_explain_finds_the_deciding_sentence(model):
    evidence = model.explain((STORY, "Where is Ada?"))
    assert evidence.outcome == "bank"
    assert max(evidence.sentences, key=lambda pair: pair[1])[0] == "Ada went to the bank ."
    assert "Bob went to the park" in evidence.draw().svg


def test_a_saved_model_answers_alike_and_can_be_continued(model, tmp_path):
    rows, answers = moves(20, 6, seed=2)
    model.save(tmp_path / "model")
    loaded = learn.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.outputs(rows), model.outputs(rows))
    assert loaded.predict(rows).tolist() == model.predict(rows).tolist()
    more = learn.QuestionAnswering(loaded.functor_, backend=loaded.backend_, epochs=0)
    np.testing.assert_array_equal(more.fit(rows, answers).outputs(rows), model.outputs(rows))


def test_held_out_rows_temper_the_probabilities(model, tmp_path):
    def continued(model, **validation):
        more = learn.QuestionAnswering(model.functor_, backend=model.backend_, epochs=0)
        return more.fit(*moves(20, 3), **validation)

    rows = [(STORY, "Where is Ada?")] * 4
    answers = ["bank", "bank", "bank", "zoo"]
    tempered = continued(model, validation=(rows, answers))
    before, after = (dict(own.top(rows[0], k=20)) for own in (model, tempered))
    assert before["bank"] > 0.95 and 0.4 < after["bank"] < 0.9
    assert math.prod(map(after.get, answers)) > math.prod(map(before.get, answers))
    tempered.save(tmp_path / "model")
    assert continued(learn.load(tmp_path / "model")).temperature_ == tempered.temperature_ > 1


def test_an_interrupted_fit_resumes_to_the_same_model(tmp_path):
    def interrupt(model, record):
        if record["epoch"] == 2:
            raise KeyboardInterrupt

    rows, answers = moves(40, 3)
    whole = learn.QuestionAnswering(epochs=4, random_state=0)
    cut = clone(whole).set_params(checkpoint=tmp_path / "state", callbacks=[interrupt])
    with pytest.raises(KeyboardInterrupt):
        cut.fit(rows, answers)
    cut.set_params(callbacks=()).fit(rows, answers)
    np.testing.assert_array_equal(cut.outputs(rows), whole.fit(rows, answers).outputs(rows))


ASKED = [(f"Ada {verb}.", "Did Ada run?") for verb in ("ran", "slept")]


@pytest.mark.parametrize(
    "settings", [{}, {"grammar": "english"}, {"functor": TensorFunctor({"w": 4, "e": 4})}]
)
def test_other_functors_and_grammars_learn_labels(settings):
    table = pd.DataFrame(ASKED, columns=["story", "question"])
    model = learn.QuestionAnswering(epochs=40, random_state=0, **settings).fit(table, [True, False])
    assert model.predict(table).tolist() == [True, False]
    assert model.explain(ASKED[0])


def test_stories_in_another_language_are_answered():
    def parse(words, relations, tags):
        heads = [2, 0, 2][: len(words)]
        return Parse.from_dependencies(words, heads, relations.split(), tags.split(), language="fr")

    def row(who, whom):
        story = Story.from_parses(parse([who, "voit", whom], "nsubj root obj", "PROPN VERB PROPN"))
        return story, parse(["Qui", "voit", whom], "nsubj root obj", "PRON VERB PROPN")

    model = learn.QuestionAnswering(epochs=20, random_state=0).fit(
        [row("Marie", "Paul")], ["Marie"]
    )
    assert model.predict([row("Zoé", "Luc")]).tolist() == ["Zoé"]


def test_a_classifier_reads_stories():
    texts = ["A man cooks soup. He tastes it.", "A girl writes code. She tests it."]
    model = learn.Classifier(
        grammar=Grammar.load("discocirc"), bayes=False, probe=False, epochs=30, random_state=0
    )
    assert model.fit(texts, ["food", "IT"]).predict(texts).tolist() == ["food", "IT"]
    assert model.predict(["A man cooks soup in a pot."]).tolist() == ["food"]
    explanation = model.explain(texts[0])
    assert len(explanation.words) == 9 and "soup" in explanation.draw().svg


@pytest.mark.parametrize(
    ("rows", "answers", "message"),
    [
        (["Ada ran."], ["yes"], "a story, and then a question"),
        (ASKED, None, "needs answers"),
        (ASKED, ["yes", float("nan")], "row 1"),
        (ASKED, ["yes", " "], "row 1"),
        (ASKED, ["yes", ["a", "b"]], "row 1"),
        ([("Ada ran.", "")], ["yes"], "empty"),
    ],
)
def test_bad_rows_are_refused(rows, answers, message):
    with pytest.raises(FunctorialError, match=message):
        learn.QuestionAnswering().fit(rows, answers)
