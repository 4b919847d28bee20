"""The training command, on a tiny random encoder and model-labelled sentences."""

import gzip
from pathlib import Path
from random import Random

import pytest
import torch
from transformers import BertConfig, BertModel, BertTokenizerFast

from functorial import FunctorialError, Grammar
from functorial.english.network import Chosen, Shown
from functorial.english.network import Network as RunningNetwork
from functorial.english.pieces import Pieces
from functorial.english.sentences import paragraphs
from functorial.english.training import fit, stops, treebanks
from functorial.english.training.__main__ import main
from functorial.english.training.batches import varied
from functorial.english.training.export import export
from functorial.english.training.network import Encoder, Network
from functorial.english.training.scores import score
from functorial.english.weights import Weights
from functorial.syntax import Analysis, Parse
from functorial.syntax.dependencies.sentence import Sentence

CONLLU = """\
# text = cats don't nap
1	cats	_	_	NNS	_	4	nsubj	_	_
2-3	don't	_	_	_	_	_	_	_	_
2	do	_	_	VBP	_	4	aux	_	_
3	n't	_	_	RB	_	4	advmod	_	_
4	nap	_	_	VB	_	0	root	_	_

# text = eat the fish
1	eat	_	_	VB	_	0	root	_	_
2	the	_	_	DT	_	3	det	_	_
3	fish	_	_	NN	_	1	obj	_	_
"""
TREES = """\
(ROOT (S (NP-SBJ (NNS cats)) (VP (VBP do) (RB n't) (VP (VB nap)))))
( (S (NP-SBJ (-NONE- *)) (VP (VB eat) (NP-1 (NP (DT the) (NN fish))))))
"""
PIECES = "[PAD] [UNK] [CLS] [SEP] [MASK] cats do n ' t nap eat the fish"


@pytest.fixture
def treebank(tmp_path):
    (tmp_path / "a.conllu.gz").write_bytes(gzip.compress("\n".join([CONLLU] * 8).encode()))
    (tmp_path / "a.ptb").write_text(TREES * 8)
    return f"{tmp_path}/a.conllu.gz,{tmp_path}/a.ptb"


@pytest.fixture
def bert():
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    return BertModel(
        BertConfig(vocab_size=len(PIECES.split()), num_hidden_layers=2, **sizes)
    ).eval()


def test_reading_drops_empty_elements_and_function_tags(treebank):
    first, second, *_ = treebanks.read(treebank)
    assert first.words == ("cats", "do", "n't", "nap")
    assert second == Sentence(
        ("eat", "the", "fish"),
        ("VB", "DT", "NN"),
        (0, 3, 1),
        ("root", "det", "obj"),
        (("S", 0, 3), ("VP", 0, 3), ("NP", 1, 3)),
    )
    assert treebanks.texts(Path(treebank.split(",")[0]))[:2] == ["cats don't nap", "eat the fish"]


@pytest.mark.parametrize(
    ("name", "contents"), [("b.ptb", "(S (NN open)"), ("b.conllu", "1\tshort"), ("b.ptb", "")]
)
def test_a_bad_treebank_is_named(tmp_path, name, contents):
    (tmp_path / name).write_text(contents)
    with pytest.raises(FunctorialError, match=name):
        treebanks.read(str(tmp_path / name))


def test_the_encoder_starts_as_the_pretrained_one(bert):
    pieces, encoder, seen = torch.tensor([[2, 5, 10, 3]]), Encoder(bert, 2).eval(), []
    encoder.blocks[-1].register_forward_hook(lambda module, inputs, output: seen.append(output))
    words = torch.arange(4)[None]
    encoder(bert.get_input_embeddings()(pieces), 0 * pieces, words, words, None)
    torch.testing.assert_close(seen[0], bert(pieces).last_hidden_state)


def test_abbreviations_and_sentence_ends_are_learnt():
    prose = ["The plan is in Plt. 4 of the book. The end came. The man met Cllr. Jones."] * 30
    treebank = [["Ask Cllr. Brown.", "The cat left.", "The dog saw Plt. 9 there."]] * 10
    model = stops.fit(prose, treebank)
    assert model.abbreviations == {"Cllr": "name", "Plt": "number"}
    [paragraph] = paragraphs("We saw Plt. 7 with Cllr. Green. The rain fell.")
    assert [model.ends(paragraph, stop) for stop in paragraph.stops(model.abbreviations)] == [
        False,
        False,
        True,
    ]


def test_training_sometimes_drops_a_full_stop():
    layers = ("NNS", "VBP", "."), (2, 0, 2), ("nsubj", "root", "punct"), (("S", 0, 3),)
    sentence = Sentence(("Cats", "nap", "."), *layers)
    found = {varied(sentence, Random(seed)).constituents for seed in range(30)}
    assert found == {(("S", 0, 3),), (("S", 0, 2),)}


def test_scores_count_the_errors(treebank):
    class Mistaken(Grammar):
        def parse_tokens(self, tokens):
            spans = ("S", 0, 3), ("NP", 1, 3), ("NP", 2, 3)
            layers = ("VB", "DT", "VB"), (0, 1, 1), ("root", "det", "obl"), spans
            return Parse(tokens, ["s"] * 3).analysed(Analysis(tokens, None, *layers))

    scores = score(Mistaken(), treebanks.read(treebank)[1:2])
    expected = {"tags": 200 / 3, "UAS": 200 / 3, "LAS": 100 / 3, "brackets": 200 / 3}
    assert scores == pytest.approx(expected)


def test_the_exported_graphs_compute_what_the_network_does(tmp_path, bert):
    labels = {"tags": ["NN", "VB", "DT"], "relations": ["root", "dep"], "phrases": ["S", "NP"]}
    network, vectors = Network(bert, 2, labels).eval(), torch.randn(len(PIECES.split()), 32)
    for parameter in network.parameters():
        parameter.detach().add_(0.15 * torch.randn_like(parameter))
    export(network, vectors, "\n".join(PIECES.split()), labels, tmp_path)
    words, pairs = ["Cats", "do", "n't", "nap"], torch.tensor([[1, 4], [3, 0]])
    pieces, *indices = torch_inputs(Pieces(tmp_path / "pieces.txt").encode(words))
    states = network.encoder(vectors[pieces], *indices, None)
    expected = [
        network.tags(states)[0, 1:-1],
        *(scorer(states)[0, :-1, :-1] for scorer in (network.arcs, network.spans)),
        *(labeller(states, pairs) for labeller in (network.relations, network.phrases)),
    ]
    running = RunningNetwork(Weights.find(tmp_path))
    (scores,) = running.scores([Shown(words)])
    (labelled,) = running.labels([Chosen(scores.states, pairs.numpy(), pairs.numpy())])
    found = [*scores[1:], *labelled]
    for ours, theirs in zip(found, expected, strict=True):
        assert (torch.tensor(ours) - theirs).norm() < 0.06 * theirs.norm()


def torch_inputs(encoded):
    return [torch.tensor([numbers]) for numbers in encoded]


def test_one_command_trains_resumes_and_scores(tmp_path, treebank, bert, monkeypatch, capsys):
    bert.save_pretrained(tmp_path / "bert")
    (tmp_path / "bert/vocab.txt").write_text("\n".join(PIECES.split()))
    BertTokenizerFast.from_pretrained(tmp_path / "bert").save_pretrained(tmp_path / "bert")
    monkeypatch.setattr(fit, "OTHER_RATE", 0.02)
    settings = {"train": [treebank], "test": [treebank], "checkpoints": tmp_path / "checkpoints"}
    settings |= {"encoder": str(tmp_path / "bert"), "teacher_layers": 2, "layers": 1}

    main(tmp_path / "grammar", teacher_epochs=10, epochs=0, **settings)
    capsys.readouterr()
    main(tmp_path / "grammar", teacher_epochs=30, epochs=15, **settings)
    printed, progress = capsys.readouterr()
    assert "epoch 11/30" in progress
    assert "epoch 10/30" not in progress
    assert "tags 100.00, UAS 100.00, LAS 100.00, brackets 100.00" in printed
    assert Grammar.load(tmp_path / "grammar").parse("eat the fish").types[0] == "n.r s n.l"
