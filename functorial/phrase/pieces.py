"""From words to a Hugging Face model's pieces, and from the pieces' states back to the words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from functorial.syntax import HOLE

if TYPE_CHECKING:
    from transformers import PreTrainedModel, PreTrainedTokenizerFast

PIECES_A_CALL = 2048
USUAL_WINDOW = 512  # pieces, for a model that states no limit
SPECIAL = -1  # the word of a piece that the tokenizer adds


class Window(NamedTuple):
    """As much of a text as the model takes at once."""

    text: int
    pieces: list[int]
    words: list[int]
    """The position of each piece's word in its text."""


def window_size(tokenizer: PreTrainedTokenizerFast, model: PreTrainedModel) -> int:
    """The most pieces that a model takes."""
    positions = getattr(model.config, "max_position_embeddings", USUAL_WINDOW)
    table = getattr(getattr(model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)  # RoBERTa's positions start after this one
    return min(tokenizer.model_max_length, positions - (0 if padding is None else padding + 1))


def cut(
    tokenizer: PreTrainedTokenizerFast, texts: Sequence[Sequence[str]], size: int, spaced: bool
) -> list[Window]:
    """The texts in consecutive windows of ``size`` pieces.

    With ``spaced``, a text is read as the model met text in training, with spaces between its
    words. Otherwise each word is cut on its own.
    """
    mask = tokenizer.mask_token or HOLE
    spelled = [
        [mask if word == HOLE else word.encode(errors="ignore").decode() for word in text] or [""]
        for text in texts
    ]
    found = tokenizer(
        [" ".join(words) for words in spelled] if spaced else spelled,
        is_split_into_words=not spaced,
        truncation=True,
        max_length=size,
        return_overflowing_tokens=True,
    )
    stops = [np.cumsum([len(word) + 1 for word in words]) - 1 for words in spelled]
    windows = []
    for text, encoding in zip(found["overflow_to_sample_mapping"], found.encodings, strict=True):
        words = encoding.word_ids
        if spaced:  # a piece is of the first word that stops after it starts
            words = stops[text].searchsorted([start for start, _ in encoding.offsets], "right")
        pairs = zip(words, encoding.special_tokens_mask, strict=True)
        windows.append(Window(text, encoding.ids, [SPECIAL if s else int(w) for w, s in pairs]))
    return windows


def word_states(
    model: PreTrainedModel, windows: Sequence[Window], lengths: Sequence[int]
) -> list[Tensor]:
    """For texts of these lengths, [words, width]: the mean last state of each word's pieces."""
    firsts = np.cumsum([0, *lengths]).tolist()
    nowhere = firsts[-1]  # the row of special pieces and of padding
    sums = torch.zeros(nowhere + 1, model.config.hidden_size, device=model.device)
    counts = torch.zeros(nowhere + 1, device=model.device)
    waiting = sorted([w for w in windows if w.pieces], key=lambda window: len(window.pieces))
    while waiting:  # the longest first, in batches of like length
        count = max(1, PIECES_A_CALL // len(waiting[-1].pieces))
        waiting, batch = waiting[:-count], waiting[-count:]
        rows = [
            [firsts[text] + word if 0 <= word < lengths[text] else nowhere for word in words]
            for text, _, words in batch
        ]
        places = _padded(rows, nowhere, model.device).flatten()
        states = model(
            input_ids=_padded([window.pieces for window in batch], 0, model.device),
            attention_mask=_padded([[1] * len(row) for row in rows], 0, model.device),
        ).last_hidden_state
        sums = sums.to(states).index_add_(0, places, states.flatten(0, 1))
        counts += places.bincount(minlength=nowhere + 1)
    return list((sums / counts.clamp(min=1)[:, None])[:nowhere].split(list(lengths)))


def _padded(rows: Sequence[Sequence[int]], filler: int, device: torch.device) -> Tensor:
    tensors = [torch.tensor(row) for row in rows]
    return nn.utils.rnn.pad_sequence(tensors, batch_first=True, padding_value=filler).to(device)
