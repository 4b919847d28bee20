"""Whatever a reader is given, it returns a result or raises a FunctorialError."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk import Tree

from functorial import FunctorialError, Grammar, Parse, TensorFunctor, files, learn
from functorial.syntax import Category, Type
from functorial.syntax.trees import from_nltk

PIECES = "n", "s", "S", "NP", ".l", ".r", " ", "/", "\\", "(", ")", "[", "]", "@", "é", "-"
spellings = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
values = st.recursive(
    st.none() | st.integers(-2, 5) | st.floats() | spellings,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(spellings, inner, max_size=3),
    max_leaves=8,
)
trees = st.recursive(spellings, lambda inner: st.builds(Tree, spellings, st.lists(inner)))


@given(spellings | values, st.sampled_from([Type, Category]))
def test_types_and_categories_read_back(text, read):
    with suppress(FunctorialError):
        value = read(text)
        assert read(str(value)) == value


@given(st.lists(spellings) | values, st.lists(spellings) | values, values)
def test_parses(words, types, cups):
    for arguments in (words, types, cups), (["a", "b"], ["n", "n.r"], cups):
        with suppress(FunctorialError):
            parse = Parse(*arguments)
            assert sorted(parse.ends) == list(range(len(parse.ends)))


@given(trees)
def test_trees(tree):
    with suppress(FunctorialError):
        assert from_nltk(tree).cod == "s"


@given(st.dictionaries(spellings, spellings | values, max_size=3), values)
def test_lexicons(words, sentence):
    with suppress(FunctorialError):
        description = Grammar(words, sentence).describe()
        assert Grammar.from_description(description).describe() == description


@given(st.sampled_from(["kind", "words", "words.a", "sentence", "folder"]), values)
def test_grammar_files(tmp_path_factory, key, value):
    path = tmp_path_factory.mktemp("grammar") / "grammar.toml"
    path.write_text(f'{key} = {json.dumps(value)}\nwords.b = "s"')
    with suppress(FunctorialError):
        assert Grammar.load(path).entries


@given(st.text('a1 ,;"\t\n{}'), st.sampled_from(["csv", "tsv", "txt", "jsonl"]))
def test_tables(tmp_path_factory, content, suffix):
    (path := tmp_path_factory.mktemp("table") / f"a.{suffix}").write_text(content)
    try:
        assert len(files.read(path, labelled=False).texts) <= len(content.splitlines())
    except FunctorialError as error:
        assert error.__cause__ is None


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    model = learn.Classifier(TensorFunctor({"s": 2}), grammar="bag-of-words", epochs=1)
    model.fit(["fine", "dull"], [1, 0]).save(folder := tmp_path_factory.mktemp("model"))
    return folder, (folder / "model.json").read_text()


@given(st.lists(st.integers(0, 30), min_size=1, max_size=6), values)
def test_damaged_models(saved, steps, value):
    folder, text = saved
    node = (manifest := json.loads(text))["model"]
    for step in steps:
        if isinstance(node, dict | list) and node:
            parent, key = node, step % len(node)
            key = list(node)[key] if isinstance(node, dict) else key
            node = node[key]
    parent[key] = value
    (folder / "model.json").write_text(json.dumps(manifest))
    with suppress(FunctorialError):
        assert isinstance(learn.load(folder), learn.Classifier)
