"""Hugging Face models, which give word vectors and contextual states."""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, cast

import torch

from functorial.core.randomness import seeded
from functorial.errors import FunctorialError

if TYPE_CHECKING:
    from transformers import PreTrainedModel, PreTrainedTokenizerFast


def load_pretrained(
    name: str | PathLike[str], revision: str | None = None
) -> tuple[PreTrainedTokenizerFast, PreTrainedModel]:
    """The tokenizer and the frozen model of a name or a folder. No code of the model's is run.

    The model is in single precision, whatever it was saved in. Of an encoder and a decoder, it
    is the encoder.
    """
    from transformers import AutoModel, AutoTokenizer

    try:
        tokenizer = AutoTokenizer.from_pretrained(name, revision=revision, trust_remote_code=False)
        with seeded(0):  # a layer that the checkpoint lacks starts at random
            model = AutoModel.from_pretrained(name, revision=revision, trust_remote_code=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise FunctorialError(f"cannot load {name} as a Hugging Face model: {error}") from None
    if not tokenizer.is_fast or model.main_input_name != "input_ids":
        raise FunctorialError(f"{name} is not a model of text with a fast tokenizer")
    if model.config.is_encoder_decoder:
        model = model.get_encoder()
    return cast("PreTrainedTokenizerFast", tokenizer), model.to(torch.float32).requires_grad_(False)


def piece_vectors(model: PreTrainedModel) -> torch.Tensor:
    """[pieces, width]: a model's input vectors."""
    return model.get_input_embeddings().get_parameter("weight")


def commit_of(name: str, revision: str | None = None) -> str | None:
    """The commit that a loaded model came from. A folder has none."""
    from transformers.utils import cached_file

    if Path(name).is_dir():
        return None
    config = cached_file(name, "config.json", revision=revision, local_files_only=True)
    return Path(str(config)).parent.name  # the hub's cache has a folder for each commit
