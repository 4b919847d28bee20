import numpy as np
import pytest
import torch

from functorial import (
    CircuitFunctor,
    FunctorialError,
    Grammar,
    PhraseFunctor,
    TensorFunctor,
    Transformer,
    learn,
)
from functorial.core.attention import Nearness, SelfAttention
from functorial.phrase import Encoder, transformer

topics = Grammar.load("topics")
X, Y = (column[:40] for column in topics.corpus())
POSITIONS = ["none", "sum", "concat", "relative"]


def classifier(functor=None, backend=None, **settings):
    settings = {"grammar": topics, "epochs": 60, "random_state": 0} | settings
    return learn.Classifier(functor or PhraseFunctor(width=16), backend=backend, **settings)


def test_attention_is_torch_s():
    ours, theirs = SelfAttention(8, 2), torch.nn.MultiheadAttention(8, 2, batch_first=True)
    theirs.in_proj_weight, theirs.in_proj_bias = ours.inward.parameters()
    theirs.out_proj = ours.outward
    x, causal = torch.rand(2, 3, 8), torch.ones(3, 3, dtype=torch.bool).triu(1)
    padding = torch.tensor([[False, False, True], [False] * 3])
    expected = theirs(x, x, x, padding, attn_mask=causal, average_attn_weights=False)
    torch.testing.assert_close(
        (ours(x, padding, causal), ours.weights(x, padding, causal)), expected
    )


@pytest.mark.parametrize("attention", ["dot", "quantum"])
@pytest.mark.parametrize("positions", POSITIONS)
def test_it_learns_ignores_padding_and_saves(attention, positions, tmp_path):
    clf = classifier(backend=Transformer(attention, positions=positions, width=12, heads=2)).fit(
        X, Y
    )
    assert clf.score(X, Y) == 1
    clf.save(tmp_path)
    alone = np.vstack([learn.load(tmp_path).predict_proba([text]) for text in X[:3]])
    np.testing.assert_allclose(alone, clf.predict_proba(X)[:3], atol=1e-5)


@pytest.mark.parametrize("positions", POSITIONS)
def test_only_positions_tell_word_orders_apart(positions):
    texts, backend = (
        ["dogs chase cats", "cats chase dogs"],
        Transformer(positions=positions, dropout=0),
    )
    clf = classifier(PhraseFunctor("none"), backend, grammar="bag-of-words", epochs=700)
    gap = np.diff(clf.fit(texts, [0, 1]).predict_proba(texts)[:, 1]).item()
    assert abs(gap) < 1e-5 if positions == "none" else gap > 0.5


@pytest.mark.parametrize("attention", ["dot", "quantum"])
def test_a_long_text_is_read_in_windows(attention, monkeypatch):
    clf = classifier(
        PhraseFunctor("none"), Transformer(attention), grammar="bag-of-words", epochs=9
    )
    clf.fit(X, Y)
    words = " ".join(X).split()[:11]

    def states(*texts):
        return clf.backend_.read(clf.functor_.read(list(map(clf.grammar_.parse_tokens, texts))))[0]

    parts = torch.cat([states(words[i : i + 4])[0] for i in (0, 4, 8)])
    monkeypatch.setattr(transformer, "WINDOW", 4)
    whole, short = states(words, words[:2])
    torch.testing.assert_close((whole, short[:2]), (parts, states(words[:2])[0]))
    assert short.isfinite().all()


def test_a_text_with_no_words_left_has_a_prediction():
    clf = classifier(PhraseFunctor(stop_words=True), grammar="english", epochs=2)
    clf.fit(["a fine film", "it is", ""], [1, 0, 0])
    assert np.isfinite(clf.predict_proba(["of the", "", "."])).all()


@pytest.mark.parametrize("source", ["discoword", "tensor", "circuit", "frozen", "tuned"])
def test_token_meanings(source, encoder_folder, tmp_path):
    texts, labels = ["a fine film", "a dull film", "fine films", "dull"], [1, 0, 1, 0]
    meanings = {
        "discoword": lambda: learn.DisCoWord(width=16, epochs=30).fit(texts, labels),
        "tensor": lambda: TensorFunctor({"n": 2, "s": 2}),
        "circuit": lambda: CircuitFunctor({"n": 1, "s": 1}),
        "frozen": lambda: Encoder(encoder_folder),
        "tuned": lambda: Encoder(encoder_folder, fine_tune=True),
    }[source]()
    functor = PhraseFunctor(width=8, vectors=None, meanings=meanings)
    functor.embedding.requires_grad_(False)
    clf = classifier(functor, grammar="english", epochs=40).fit(texts, labels)
    assert clf.functor_.meanings.projection.any() and clf.score(texts, labels) == 1
    clf.save(tmp_path)
    np.testing.assert_allclose(learn.load(tmp_path).predict_proba(texts), clf.predict_proba(texts))


def test_an_encoder_s_states_are_its_model_s_at_any_length(encoder_folder):
    from transformers import AutoModel

    bag = Grammar.load("bag-of-words")
    model = AutoModel.from_pretrained(encoder_folder)
    states = model(torch.tensor([[2, 8, 5, 6, 4, 3]])).last_hidden_state[0].detach()
    short, long, empty = Encoder(encoder_folder)(
        bag.parse_all(["fine films ___", "dull " * 60, ""])
    )
    expected = torch.stack([states[1], states[2:4].mean(dim=0), states[4]])
    torch.testing.assert_close(short, expected, atol=2e-3, rtol=0)
    assert len(long) == 60 and long.any(dim=1).all() and len(empty) == 0


def test_missing_words_through_a_mask():
    animals = Grammar.load("animals")
    texts = ["otters eat clams", "owls eat mice", "goats eat clover", "owls hoot", "goats bleat"]
    lm = learn.MissingWord(PhraseFunctor(), grammar=animals, random_state=0).fit(texts)
    assert lm.predict(["otters eat ___", "___ eat mice", "goats ___"]).tolist() == [
        "clams",
        "owls",
        "bleat",
    ]


def test_attention_is_plotted():
    attention = classifier(epochs=1).fit(X, Y).attention("young farmers water leafy roses")
    assert attention.phrases == ["young farmers", "water", "leafy roses"]
    np.testing.assert_allclose(attention.weights.sum(axis=-1), 1, rtol=1e-5)
    assert attention._repr_png_().startswith(b"\x89PNG")


def test_the_default_classifier_adds_naive_bayes(tmp_path):
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB

    clf = learn.Classifier(epochs=2).fit(X, Y)
    framed = [f"EDGE {text} EDGE" for text in X]
    counter = CountVectorizer(ngram_range=(1, 2), binary=True).fit(framed)
    counts = counter.transform(framed)[:, counter.get_feature_names_out() != "edge"]
    expected = (
        counts @ MultinomialNB().fit(counts, Y).feature_log_prob_.T / np.sqrt(counts.sum(axis=1))
    )
    np.testing.assert_allclose(
        clf.calibration_.bayes.scores(clf.grammar_.parse_all(X)), expected, rtol=1e-5
    )
    clf.save(tmp_path)
    np.testing.assert_array_equal(learn.load(tmp_path).predict_proba(X), clf.predict_proba(X))


def test_a_transformer_needs_phrases():
    with pytest.raises(FunctorialError, match="a Transformer reads tokens"):
        classifier(TensorFunctor({"n": 2, "s": 2}), Transformer()).fit(X, Y)


@pytest.mark.parametrize("attention", ["dot", "quantum"])
def test_relative_positions_in_blocks_are_one_bias(attention, monkeypatch):
    monkeypatch.setattr("functorial.core.attention.BLOCK", 4)
    layer = Transformer(attention, width=8, heads=2).layers[0].attention
    torch.nn.init.normal_(layer.outward.weight)
    table, x = torch.randn(2, 7, requires_grad=True), torch.randn(2, 10, 8, requires_grad=True)
    padding = torch.arange(10) >= torch.tensor([[10], [6]])
    columns = torch.tensor([[min(max(j - i, -3), 3) + 3 for j in range(10)] for i in range(10)])
    shapes = []
    with torch.autograd.graph.saved_tensors_hooks(
        lambda t: shapes.append(t.shape) or t, lambda t: t
    ):
        blocked = layer(x, padding, Nearness(table))
    assert not any(len(shape) == 4 and shape[-1] == 10 for shape in shapes)  # no scores are kept
    ours, plain = (
        (y, *torch.autograd.grad(y.square().sum(), (table, x)))
        for y in (blocked, layer(x, padding, table[:, columns]))
    )
    torch.testing.assert_close(ours, plain, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("phrasing", ["b2t", "t2b"])
@pytest.mark.parametrize(("layers", "positions"), [(1, "relative"), (2, "sum")])
def test_masks_read_together_are_the_masked_texts(phrasing, layers, positions):
    parses = Grammar.load("english").parse_all(["The old cat sat on the mat.", "Dogs bark"])
    holes = [(row, box) for row in (1, 0) for box in parses[row].alignment()]
    F, reader = (
        PhraseFunctor(phrasing, width=8),
        Transformer(positions=positions, width=8, layers=layers),
    )
    for weights in reader.eval().parameters():
        torch.nn.init.normal_(weights, std=0.3)
    tokens, masks = F.read_masked(parses, holes)
    masked = [parses[row].replaced(box, "___") for row, box in holes]
    expected = [reader(F.read([p]).tokens.padded())[0, F.phrases(p).index(["___"])] for p in masked]
    torch.testing.assert_close(
        reader.at(tokens.padded(), tokens.phrases[masks]), torch.stack(expected)
    )
