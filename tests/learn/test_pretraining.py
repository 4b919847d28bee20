"""Parsed corpora, training on them, and the pseudo-log-likelihood."""

import math
import sys
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.decomposition import PCA

from functorial import FunctorialError, Grammar, NeuralFunctor, PhraseFunctor, TensorFunctor, learn
from functorial.english import English
from functorial.learn.tasks import missing, pretraining
from functorial.learn.training import parsed
from functorial.learn.training.optimisers import Muon, rules
from functorial.models import __main__ as command
from functorial.models.teacher import Teacher
from functorial.process import Graph
from functorial.process.trees import Trees
from functorial.tensor import EncodingNetwork

topics, english = Grammar.load("topics"), English(readings=1)
TEXTS = [f"{text.capitalize()}." for text in topics.corpus()[0][:60]]
LINES = [*TEXTS, "Tom can't sing. Tom hums.", "word " * 80]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("source") / "texts.txt"
    path.write_text("\n".join(LINES))
    return path


@pytest.fixture(autouse=True)
def usual_precision():
    yield
    torch.set_float32_matmul_precision("highest")


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(parsed, "PART_CHARACTERS", 400)
    monkeypatch.setattr(parsed, "PARTS_AT_ONCE", 2)
    monkeypatch.setattr(parsed, "HELD_OUT", 8)
    monkeypatch.setattr(missing, "LEAST_JUDGED", 1)


@pytest.fixture
def corpus(source, small_parts, tmp_path):
    return learn.ParsedCorpus.parse([source], tmp_path / "corpus")


def everything(corpus):
    return Trees.joined([*map(corpus.read, corpus.parts), corpus.held_out])


def model(**settings):
    settings = {"epochs": 3, "batch_size": 16, "learning_rate": 0.1, "random_state": 0} | settings
    return learn.MissingWord(NeuralFunctor(8), grammar=english, **settings)


def test_each_tree_is_the_parse_of_its_text_around_the_hidden_words(corpus):
    trees = everything(corpus)
    written = {" ".join(english.tokenise(line)).lower(): line for line in LINES[:-1]}
    assert set(trees.texts) == set(written) and 0.05 < trees.hidden.mean() < 0.3
    assert len(corpus.parts) > 2 and len(corpus.held_out)
    assert not set(corpus.held_out.texts) & {t for p in corpus.parts for t in corpus.read(p).texts}
    for tree in trees:
        tokens = np.where(tree.hidden, "___", english.tokenise(written[tree.texts[0]])).tolist()
        if "hums" not in tree.words:
            expected = Graph.of([english.parse_tokens(tokens)])
            assert tree.graph.boxes == expected.boxes
            assert tree.graph.reads.tolist() == expected.reads.tolist()
        else:
            assert (tree.heads == 0).sum() == 2 and tree.heads[5:].max() > 5


def test_an_epoch_has_every_text_once(corpus):
    batches = list(corpus.batcher(8, False)(np.random.default_rng(0)))
    texts = [text for part in corpus.parts for text in corpus.read(part).texts]
    assert sorted(text for batch in batches for text in batch.texts) == sorted(texts)
    assert len(texts) == corpus.rows and len(batches) >= corpus.rows / 8 - 1


def test_parsing_goes_on_from_the_parts_that_are_there(corpus, source, monkeypatch):
    lost = corpus.parts[1]
    before, sizes = corpus.read(lost), []
    (corpus.folder / f"{lost}.json").unlink()
    parse = parsed._parsed
    monkeypatch.setattr(parsed, "_parsed", lambda *a: sizes.append(len(a[1])) or parse(*a))
    again = learn.ParsedCorpus.parse(source, corpus.folder)
    assert sizes[1:] == [len(before)] and again.parts == corpus.parts
    assert again.read(lost).heads.tolist() == before.heads.tolist()


def test_a_sampled_step_estimates_the_whole_loss(corpus, monkeypatch):
    monkeypatch.setattr(pretraining, "BLANKS", 0)
    lm, trees = model(learning_rate=0.02).fit(corpus), corpus.first
    whole = pretraining.TreeScorer(lm.functor_, lm.backend_).training_loss(trees).item()
    monkeypatch.setattr(pretraining, "BANDS", 100)
    scorer = pretraining.TreeScorer(lm.functor_, lm.backend_)
    torch.manual_seed(0)
    sampled = [scorer.training_loss(trees).item() for _ in range(10)]
    assert np.std(sampled) > 0 and np.mean(sampled) == pytest.approx(whole, rel=0.02)


def test_bfloat16_gives_nearly_the_same_loss_and_gradients(corpus, monkeypatch):
    monkeypatch.setattr(pretraining, "BLANKS", 0)
    lm, found = model(learning_rate=0.02).fit(corpus), []
    weights = [lm.functor_.boxes.cell.outward, lm.backend_.contexts.inward]
    for precision in "medium", "highest":
        torch.set_float32_matmul_precision(precision)
        loss = pretraining.TreeScorer(lm.functor_, lm.backend_).training_loss(corpus.first)
        found.append([loss, *torch.autograd.grad(loss, weights)])
    for rough, exact in zip(*found, strict=True):
        assert 0 < (rough - exact).norm() < 0.05 * exact.norm()


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="needs torch 2.9")
def test_muon_moves_matrices_as_torch_s_own_does():
    torch.manual_seed(0)
    ours, target = torch.nn.Linear(6, 9, bias=False), torch.randn(9, 6)
    theirs = deepcopy(ours)
    muon = Muon(dict(rules(ours, inherited=0.1)))
    peer = torch.optim.Muon(
        theirs.parameters(), lr=0.1, weight_decay=Muon.DECAY, adjust_lr_fn="match_rms_adamw"
    )
    for _ in range(5):
        muon.step(lambda: (ours.weight - target).square().sum())
        peer.zero_grad()
        (theirs.weight - target).square().sum().backward()
        peer.step()
    torch.testing.assert_close(ours.weight, theirs.weight, atol=0.01, rtol=0)


def test_the_loss_of_trees_is_that_of_their_parses(corpus, monkeypatch):
    monkeypatch.setattr(pretraining, "BLANKS", 0)
    lm, trees = model().fit(corpus), corpus.first
    trees = trees[np.flatnonzero([not tree.hidden.any() for tree in trees])]
    parses = [english.parse_tokens(text.capitalize().split()) for text in trees.texts]
    lm.temperature_ = 1.0
    loss = pretraining.TreeScorer(lm.functor_, lm.backend_).training_loss(trees)
    assert len(trees) and loss.item() == pytest.approx(-lm.score_samples(parses).sum(), rel=1e-4)


def test_an_interrupted_fit_ends_as_a_whole_one(corpus, tmp_path):
    def interrupt(lm, record):
        raise KeyboardInterrupt

    whole = model().fit(corpus)
    assert whole.history_[-1]["loss"] < whole.history_[0]["loss"]
    with pytest.raises(KeyboardInterrupt):
        model(checkpoint=tmp_path / "state", callbacks=[interrupt]).fit(corpus)
    epochs = []
    resumed = model(checkpoint=tmp_path / "state", callbacks=[lambda _, r: epochs.append(r)])
    assert resumed.fit(corpus).top("Tom ___ roses.") == whole.top("Tom ___ roses.")
    assert len(epochs) == 2


def test_meanings_turn_towards_the_teacher_s(corpus):
    def teacher(texts):
        return np.array([[1.0 if "roses" in text else -1.0] + [0] * 7 for text in texts])

    corpus.teach(lambda texts: -teacher(texts), "another")
    corpus.teach(teacher, "roses")
    corpus.teach(lambda texts: 1 / 0, "roses")
    some = learn.ParsedCorpus(corpus.folder)
    some.teach(teacher, "roses", every=3)
    assert np.flatnonzero(some.first.meanings.any(axis=1))[:3].tolist() == [0, 3, 6]
    assert not learn.ParsedCorpus(corpus.folder).first.meanings.size
    trees = Trees.joined(list(map(corpus.read, corpus.parts)))
    vectors = model(epochs=10).fit(corpus).embed(trees.texts)
    assert np.vecdot(vectors, teacher(trees.texts)).mean() > 0.7


def test_what_a_parsed_corpus_cannot_serve_is_refused(corpus, tmp_path):
    for unfit, message in [
        (learn.MissingWord(), "trains a NeuralFunctor"),
        (model(validation_fraction=0.1), "its own held-out texts"),
        (replace(model(), grammar="balanced-tree"), "parsed by english, not by balanced-tree"),
    ]:
        with pytest.raises(FunctorialError, match=message):
            unfit.fit(corpus)
    with pytest.raises(FunctorialError, match="no finished corpus"):
        learn.ParsedCorpus(tmp_path)
    (corpus.folder / f"{corpus.parts[0]}.npz").write_bytes(b"PK\x03\x04 cut short")
    with pytest.raises(FunctorialError, match="is damaged"):
        model().fit(corpus)


def test_the_commonest_words_are_candidates_and_a_later_fit_adds_more(corpus):
    lm = model().fit(learn.ParsedCorpus(corpus.folder, max_words=5))
    assert len(lm.words_) == 5 and lm.words_[0] == "."
    later = replace(model(epochs=40), functor=lm.functor_, backend=lm.backend_)
    later.fit(["Otters juggle pebbles.", "Otters eat clams."])
    assert later.predict(["Otters juggle ___."])[0] == "pebbles" and len(lm.backend_.words) == 5
    assert set(lm.words_) < set(later.words_)


def test_a_compact_model_is_smaller_and_nearly_the_same(corpus, tmp_path):
    lm = replace(model(learning_rate=0.02), functor=NeuralFunctor(64)).fit(corpus)
    sizes = []
    for compact in False, True:
        lm.save(tmp_path / "model", compact=compact)
        sizes += [file.stat().st_size for file in (tmp_path / "model").glob("*.safetensors")]
    assert sizes[1] < 0.35 * sizes[0]
    back = learn.load(tmp_path / "model")
    np.testing.assert_allclose(back.score_samples(TEXTS), lm.score_samples(TEXTS), rtol=0.01)


def test_a_teacher_gives_the_principal_components_of_its_encoder_s_mean_states(encoder_folder):
    from transformers import AutoModel, AutoTokenizer

    texts = ["a dull film , a dull plot", "a film", "a fine film"]
    tokenizer = AutoTokenizer.from_pretrained(encoder_folder)
    encoder = AutoModel.from_pretrained(encoder_folder).requires_grad_(False)
    states = [encoder(**tokenizer("a " + text, return_tensors="pt"))[0][0] for text in texts]
    means = np.array([own.mean(dim=0).numpy() for own in states])
    found = Teacher(str(encoder_folder), "a ", 2, texts, "cpu")(texts)
    np.testing.assert_allclose(abs(found), abs(PCA(2).fit_transform(means)), atol=1e-4)


@pytest.mark.parametrize("name", ["english", "english-tensors"])
def test_the_command_saves_a_model(name, source, tmp_path, monkeypatch):
    folders = ["--work", str(tmp_path / "work"), "--out", str(tmp_path / "model")]
    monkeypatch.setattr(sys, "argv", ["", name, str(source), "--batch-size", "16", *folders])
    command.main()
    assert "roses" in learn.load(tmp_path / "model").words_


@pytest.mark.parametrize(
    "functor, grammar",
    [
        (NeuralFunctor(8), english),
        (NeuralFunctor(8), topics),
        (TensorFunctor({"n": 4, "s": 4, "p": 4}, EncodingNetwork()), english),
        (TensorFunctor({"n": 4, "s": 2}), topics),
        (PhraseFunctor(width=8), english),
    ],
)
def test_a_text_s_score_is_that_of_its_words_masked_in_turn(functor, grammar):
    texts = topics.corpus()[0][:12]
    lm = learn.MissingWord(functor, grammar=grammar, epochs=3, random_state=0).fit(texts)
    if hasattr(lm.backend_, "hidden"):  # a masked text is otherwise known to be parsed blind
        assert not torch.any(lm.backend_.hidden)
    expected, words = [], lm.words_.tolist()
    for parse in grammar.parse_all(texts[:3]):
        chances = lm.predict_proba([parse.replaced(i, "___") for i in parse.alignment()])
        pairs = zip(chances, parse.words, strict=True)
        expected.append(sum(math.log(row[words.index(word)]) for row, word in pairs))
    np.testing.assert_allclose(lm.score_samples(texts[:3]), expected, rtol=1e-3)
    if grammar is english:
        unseen = ["singers love quokkas", "wombats prune roses", ""]
        alone = [lm.score_samples([text])[0] for text in unseen]
        np.testing.assert_allclose(lm.score_samples(unseen), alone, rtol=1e-4)
        assert np.isfinite(alone).all() and max(alone[:2]) < alone[2] == 0
