"""Each family of model, tiny and with random weights, against its own forward pass."""

import pickle
import shutil

import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers

from functorial import FunctorialError, Grammar
from functorial.phrase import Encoder, encoder

TEXT = "the otters eat fresh clams"
SIZES = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "vocab_size": 60}
bag = Grammar.load("bag-of-words")


def save(folder, family, dtype=torch.float32):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = (
        pre_tokenizers.Metaspace()
        if family == "t5"
        else pre_tokenizers.ByteLevel(add_prefix_space=False)
    )
    trainer = trainers.BpeTrainer(
        vocab_size=28, special_tokens=["<s>", "<pad>", "</s>"], show_progress=False
    )
    tokenizer.train_from_iterator([TEXT], trainer)
    template = {"roberta": "<s> $A </s>", "gpt2": "$A", "t5": "$A </s>"}[family]
    tokenizer.post_processor = processors.TemplateProcessing(
        template, special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    config = {
        "roberta": lambda: transformers.RobertaConfig(
            intermediate_size=8, max_position_embeddings=34, **SIZES
        ),
        "gpt2": lambda: transformers.GPT2Config(n_positions=32, **SIZES),
        "t5": lambda: transformers.T5Config(d_ff=8, d_kv=8, num_decoder_layers=1, **SIZES),
    }[family]()
    model = transformers.AutoModel.from_config(config).eval().to(dtype)
    model.save_pretrained(folder)
    return tokenizer, (model.encoder if family == "t5" else model).float()


@pytest.mark.parametrize(
    ("family", "dtype"),
    [("roberta", torch.float32), ("gpt2", torch.float16), ("t5", torch.bfloat16)],
)
def test_states_are_the_model_s_own_on_running_text(family, dtype, tmp_path):
    tokenizer, model = save(tmp_path, family, dtype)
    pieces = tokenizer.encode(TEXT)
    states = model(torch.tensor([pieces.ids])).last_hidden_state[0].detach()
    expected = [states[[own == word for own in pieces.word_ids]].mean(0) for word in range(5)]
    parses = bag.parse_all([TEXT, "otters " * 200, ""])
    for fine_tune in False, True:
        short, long, empty = Encoder(tmp_path, fine_tune).eval()(parses)
        torch.testing.assert_close(short, torch.stack(expected), atol=2e-3, rtol=0)
        assert len(long) == 200 and long.any(dim=1).all() and len(empty) == 0
    assert short.dtype == torch.float32 and short.requires_grad


def test_weights_that_changed_under_one_name_are_refused(tmp_path):
    _, model = save(tmp_path, "roberta")
    state = Encoder(tmp_path).state_dict()
    Encoder(tmp_path).load_state_dict(state)
    model.encoder.layer[0].output.dense.bias.data += 1
    model.save_pretrained(tmp_path)
    with pytest.raises(FunctorialError, match="not the encoder that these weights learnt with"):
        Encoder(tmp_path).load_state_dict(state)
    with pytest.raises(FunctorialError, match="is a folder, so it has no revision"):
        Encoder(tmp_path, revision="main")


def test_a_model_s_own_code_is_never_run(encoder_folder, tmp_path, monkeypatch):
    shutil.copytree(encoder_folder, tmp_path, dirs_exist_ok=True)
    (tmp_path / "own.py").write_text("raise SystemExit")
    (tmp_path / "config.json").write_text(
        '{"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}'
    )
    monkeypatch.setattr("builtins.input", lambda prompt: "y")
    with pytest.raises(FunctorialError, match="custom code"):
        Encoder(tmp_path)


def test_states_on_disk_are_reused_and_give_nothing_away(encoder_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("FUNCTORIAL_CACHE", str(tmp_path))
    Encoder(encoder_folder, cache=False)(bag.parse_all(["dull films"]))
    assert not list(tmp_path.iterdir())
    first, parses = Encoder(encoder_folder), bag.parse_all(["a confidential film", ""])
    expected, pickled = first(parses), pickle.dumps(first)
    on_disk = (tmp_path / "states.sqlite").read_bytes()
    assert b"confidential" not in on_disk + pickled
    assert expected[0][0].half().numpy().tobytes() not in on_disk

    encoder._load.cache_clear()  # as in a new process
    monkeypatch.setattr(encoder, "word_states", None)
    torch.testing.assert_close(pickle.loads(pickled)(parses), expected, atol=0, rtol=0)
