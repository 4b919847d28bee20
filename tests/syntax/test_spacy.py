"""spaCy's pipelines, on blank ones that are given their trees. The trees are model-labelled."""

import json

import pytest
import spacy
from sklearn.base import clone
from spacy.tokens import Doc
from trees import columns, tree

from functorial import FunctorialError, Grammar, TensorFunctor, learn


@spacy.Language.component("last_word_is_the_verb")
def last_word_is_the_verb(doc):
    for token in doc:
        token.head, token.dep_ = doc[-1], "nsubj" if token.i == 0 else "obj"
    if len(doc):
        doc[-1].dep_ = "ROOT"
    return doc


def pipeline(language="tr"):
    nlp = spacy.blank(language)
    nlp.add_pipe("last_word_is_the_verb")
    return nlp


@pytest.mark.parametrize(
    ("language", "theirs", "universal"),
    [
        (
            "en",
            "He/PRON/2/nsubj is/AUX/0/ROOT not/PART/2/neg happy/ADJ/2/acomp with/ADP/4/prep "
            "the/DET/7/det dog/NOUN/5/pobj",
            "He/PRON/4/nsubj is/AUX/4/cop not/PART/4/advmod happy/ADJ/0/root with/ADP/7/case "
            "the/DET/7/det dog/NOUN/4/obl",
        ),
        (
            "en",
            "There/PRON/2/expl are/VERB/0/ROOT cats/NOUN/2/attr ,/PUNCT/3/punct dogs/NOUN/3/conj "
            "and/CCONJ/5/cc mice/NOUN/5/conj",
            "There/PRON/2/expl are/VERB/0/root cats/NOUN/2/nsubj ,/PUNCT/5/punct dogs/NOUN/3/conj "
            "and/CCONJ/7/cc mice/NOUN/3/conj",
        ),
        (
            "en",
            "I/PRON/2/nsubj want/VERB/0/ROOT to/PART/4/aux eat/VERB/2/xcomp fish/NOUN/4/dobj "
            "because/SCONJ/4/prep of/ADP/6/pcomp you/PRON/6/pobj",
            "I/PRON/2/nsubj want/VERB/0/root to/PART/4/mark eat/VERB/2/xcomp fish/NOUN/4/obj "
            "because/SCONJ/8/case of/ADP/6/fixed you/PRON/4/obl",
        ),
        (
            "de",
            "Der/DET/2/nk Hund/NOUN/3/sb hat/AUX/0/ROOT im/ADP/8/mo alten/ADJ/6/nk "
            "Garten/NOUN/4/nk Knochen/NOUN/8/oa gefunden/VERB/3/oc",
            "Der/DET/2/det Hund/NOUN/8/nsubj hat/AUX/8/aux im/ADP/6/case alten/ADJ/6/amod "
            "Garten/NOUN/8/obl Knochen/NOUN/8/obj gefunden/VERB/0/root",
        ),
        (
            "de",
            "Katzen/NOUN/4/sb und/CCONJ/1/cd Hunde/NOUN/2/cj sind/AUX/0/ROOT müde/ADV/4/pd "
            "weil/SCONJ/8/cp es/PRON/8/ep regnet/VERB/4/mo",
            "Katzen/NOUN/5/nsubj und/CCONJ/3/cc Hunde/NOUN/1/conj sind/AUX/5/cop müde/ADV/0/root "
            "weil/SCONJ/8/mark es/PRON/8/expl regnet/VERB/5/advcl",
        ),
        ("de", *["Katzen/NOUN/0/root und/CCONJ/3/cc Hunde/NOUN/1/conj"] * 2),
        ("it", "si/PRON/2/expl:pass dice/VERB/0/ROOT", "si/PRON/2/expl:pass dice/VERB/0/root"),
    ],
)
def test_labels_become_universal(language, theirs, universal):
    nlp = spacy.blank(language)
    words, heads, labels, tags = map(list, columns(theirs))
    heads = [head - 1 if head else i for i, head in enumerate(heads)]
    doc = Doc(nlp.vocab, words, heads=heads, deps=labels, pos=tags)
    parse = Grammar.from_spacy(nlp).parse_doc(doc)
    assert (parse.words, parse.heads, parse.relations, parse.tags) == columns(universal)
    assert parse == tree(universal, language) and parse.language == language


def test_white_space_holes_and_empty_texts():
    grammar = Grammar.from_spacy(pipeline())
    spaced, hole, empty, blank = grammar.parse_all(["kedi  balık\nyer", "kedi ___ yer", "", " "])
    assert spaced == grammar.parse_tokens(["kedi", "balık", "yer"])
    assert (spaced.types, spaced.offsets[1]) == (("n", "n", "n.r n.r s"), (6, 11))
    assert hole == spaced.replaced(1, "___")
    assert empty == blank == grammar.parse_tokens([]) and empty.cod == "s"


def test_a_model_is_saved_with_the_name_of_its_pipeline(tmp_path):
    pipeline().to_disk(tmp_path / "pipeline")
    texts, labels = ["kedi uyur", "kedi balık yer"], ["sleep", "food"]
    clf = learn.Classifier(
        TensorFunctor({"n": 2, "s": 2}), grammar=f"spacy:{tmp_path / 'pipeline'}", epochs=1
    )
    clf.fit(texts, labels).save(tmp_path / "model")
    assert json.dumps(str(tmp_path / "pipeline")) in (tmp_path / "model/model.json").read_text()
    assert (learn.load(tmp_path / "model").predict_proba(texts) == clf.predict_proba(texts)).all()

    with pytest.warns(UserWarning, match="version 9 of tr_pipeline"):
        Grammar.from_description(clf.grammar_.describe() | {"version": "9"})

    nameless = Grammar.from_spacy(pipeline())
    clone(clf.set_params(grammar=nameless)).fit(texts, labels).save(tmp_path / "model")
    assert learn.load(tmp_path / "model", custom={"Spacy": nameless}).grammar_ is nameless


def test_what_cannot_parse_is_refused():
    with pytest.raises(FunctorialError, match=r"row 0: .* gives no dependencies"):
        Grammar.from_spacy(spacy.blank("it")).parse_all(["Piove"])
    with pytest.raises(FunctorialError, match="neither an installed spaCy pipeline"):
        Grammar.from_description({"kind": "spacy", "name": "numpy"})
    with pytest.raises(FunctorialError, match="limit of 2,000 words"):
        long = Doc(spacy.blank("en").vocab, ["a"] * 2001, heads=[0] * 2001, deps=["dep"] * 2001)
        Grammar.from_spacy(spacy.blank("en")).parse_doc(long)
    with pytest.raises(FunctorialError, match="not a spaCy pipeline"):
        Grammar.from_spacy(len)
