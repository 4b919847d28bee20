import json

import lambeq
import nltk
import numpy as np
import pytest
import torch
from diagrams import noise
from discopy.grammar import categorial
from lambeq.backend import grammar

from functorial import FunctorialError, Grammar, Parse, TensorFunctor, learn
from functorial.syntax import Category, Derivation, as_parse, read_auto, stream_auto
from functorial.syntax.adapters import as_grammar, parse_rows

OB = {"n": 3, "s": 2, "p": 2}
F = TensorFunctor(OB, lambda box: noise(box.name, [OB[leg.name] for leg in box.legs], True))
expected = Grammar({"otters": "n", "clams": "n", "eat": "n.r s n.l"}).parse("otters eat clams")
AUTO = (
    r"(<T S[dcl] 1 2> (<T NP 0 1> (<L N NNS NNS otters N>) ) (<T S[dcl]\NP 0 2> "
    r"(<L (S[dcl]\NP)/NP VBP VBP eat (S[dcl]\NP_1)/NP_2>) (<L NP NNS NNS clams NP>) ) )"
)


def test_ccg_trees_as_lines_objects_and_json(tmp_path):
    (tmp_path / "a.auto").write_text(f"ID=a.1 PARSER=GOLD NUMPARSE=1\n{AUTO} \n\n")
    tree = as_parse(AUTO).ccg
    forms = [AUTO, tree, tree.to_json(), json.dumps(tree.to_json()), tree.to_diagram()]
    assert [*map(as_parse, forms), *read_auto(tmp_path / "a.auto")] == [expected] * 6


def test_a_bad_auto_line_is_named(tmp_path):
    (tmp_path / "a.auto").write_text(f"{AUTO}\n{AUTO[:40]}\n")
    with pytest.raises(FunctorialError, match=r"a\.auto, line 2"):
        read_auto(tmp_path / "a.auto")


def test_discopy_categorial():
    noun, sentence = categorial.Ty("NP"), categorial.Ty("S")
    verb = (noun >> sentence) << noun
    words = categorial.Word("otters", noun) @ categorial.Word("eat", verb)
    words @= categorial.Word("clams", noun)
    diagram = words >> noun @ categorial.FA(verb) >> categorial.BA(noun >> sentence)
    assert as_parse(diagram) == expected


@pytest.mark.parametrize(
    ("rule", "left", "right", "result"),
    [
        ("FC", r"S/(S\NP)", r"(S\NP)/PP", "S/PP"),
        ("BC", r"(S/NP)\PP", r"S\(S/NP)", r"S\PP"),
        ("FX", r"S/(S/NP)", r"(S/NP)\PP", r"S\PP"),
        ("BX", r"(S\NP)/PP", r"(S\NP)\(S\NP)", r"(S\NP)/PP"),
        ("GFC", "NP/S", "(S/PP)/NP", "(NP/PP)/NP"),
        ("GBC", r"(S\PP)\NP", r"NP\S", r"(NP\PP)\NP"),
        ("GFX", "NP/S", r"(S\PP)/NP", r"(NP\PP)/NP"),
        ("GBX", r"((S\NP)/PP)/NP", r"(S\NP)\(S\NP)", r"((S\NP)/PP)/NP"),
    ],
)
def test_each_rule_has_lambeq_s_wiring(rule, left, right, result):
    children = Derivation.leaf("a", left), Derivation.leaf("b", right)
    parse = Derivation(rule, Category(result), children).to_parse()
    torch.testing.assert_close(F(parse), F(parse.ccg.to_diagram()))


@pytest.mark.parametrize(("rule", "result"), [("FTR", r"(S\NP)/((S\NP)\PP)"), ("BTR", r"S\(S/PP)")])
def test_type_raising_has_lambeq_s_wiring(rule, result):
    parse = Derivation(rule, Category(result), (Derivation.leaf("a", "PP"),)).to_parse()
    torch.testing.assert_close(F(parse), F(parse.ccg.to_diagram()))


def test_words_that_lambeq_bent_keep_their_values():
    diagram = as_parse(AUTO).ccg.to_diagram()
    bent = lambeq.RemoveCupsRewriter()(diagram)
    assert bent != diagram
    torch.testing.assert_close(F(bent), F(expected))


def test_lambeq_s_tensor_model_agrees():
    diagram = as_parse(AUTO).ccg.to_diagram()
    dims = {grammar.Ty(name): lambeq.backend.tensor.Dim(dim) for name, dim in OB.items()}
    network = lambeq.TensorAnsatz(dims)(diagram)
    model = lambeq.PytorchModel.from_diagrams([network])
    model.initialise_weights()
    values = {s.name.split("_")[0]: w for s, w in zip(model.symbols, model.weights, strict=True)}
    np.testing.assert_allclose(
        TensorFunctor(OB, values)(diagram).detach(), model([network])[0].detach(), rtol=1e-4
    )


@pytest.mark.parametrize(
    "reader", [lambeq.spiders_reader, lambeq.cups_reader, lambeq.stairs_reader]
)
def test_a_lambeq_reader_stands_in_as_the_grammar(reader):
    texts, labels = ["a fine film", "a dull film"], ["good", "bad"]
    clf = learn.Classifier(TensorFunctor({"s": 2}), grammar=reader, random_state=0)
    assert clf.fit(texts, labels).predict(texts).tolist() == labels


def test_a_constituency_tree_is_kept():
    tree = nltk.Tree.fromstring("( (S (NP-SBJ (-NONE- *)) (VP (VB eat) (NP (NNS clams)))))")
    assert str(as_parse(tree).tree) == "(S (VP (VB eat) (NP (NNS clams))))"


def test_what_cannot_be_interpreted_is_refused():
    word = categorial.Word("a", categorial.Ty("N")).to_pregroup()
    for value in word + word, "otters eat clams", 3, {"type": "("}:
        with pytest.raises(FunctorialError):
            as_parse(value)


@pytest.mark.parametrize("name", ["english", "bag-of-words"])
def test_a_text_that_looks_like_a_tree_is_text(name):
    grammar, texts = Grammar.load(name), ['{"type": "note"}', "(<T shirt)", AUTO]
    assert parse_rows(grammar, texts) == [grammar.parse(text) for text in texts]


def test_trees_as_strings_are_read_by_the_grammar_as_parse():
    tree = as_parse(AUTO).ccg.to_json()
    rows = [AUTO, json.dumps(tree), tree]
    assert parse_rows(as_grammar(as_parse), rows) == [expected] * 3


def test_an_auto_file_with_conjunctions_punctuation_and_other_features():
    lines = [
        "# a parser's log",
        "ID=a.1 PARSER=GOLD NUMPARSE=1",
        r"(<T S[dcl] 0 2> (<T S[dcl] 1 2> (<T NP 0 2> (<L NP NNS NNS cats NP>) (<T NP[conj] 1 2> "
        r"(<L conj CC CC and conj>) (<L NP NNS NNS [dogs] NP>) ) ) "
        r"(<L S[dcl]\NP VBP VBP nap S[dcl]\NP_1>) ) (<L . . . . .>) )",
        r"(<T S[mod=nm,fin=t] 1 2> (<L NP[case=ga,fin=f] N N 猫 _>) "
        r"(<L S[mod=nm,fin=t]\NP[case=ga,fin=f] V V 寝る _>) )",
    ]
    first, second = stream_auto(lines)
    assert (first.text, first.line, first.comments["ID"]) == ("cats and [dogs] nap .", 3, "a.1")
    assert first.parse.types == ("n", "n.r n n.l", "n", "n.r s")
    assert second.parse == Parse(["猫", "寝る"], ["n", "n.r s"], [(0, 1)])
