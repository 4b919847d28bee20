"""A sentence encoder, whose vectors the meanings of whole texts learn to point along."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerFast

from functorial.core.precision import halved
from functorial.core.pretrained import load_pretrained
from functorial.core.vectors import principal_axes

TEXTS_AT_ONCE = 64


@dataclass
class Teacher:
    """The mean of a Hugging Face encoder's states, in the axes along which ``usual`` texts differ.

    It loads the encoder when it is first called, so it is cheap to send to another process.
    """

    name: str
    prefix: str
    """What the encoder expects before a text."""
    width: int
    """How many axes are kept."""
    usual: list[str]
    device: str

    def __call__(self, texts: list[str]) -> NDArray[np.float32]:
        centre, axes = self._axes
        return ((self._encode(texts) - centre) @ axes).numpy()

    @cached_property
    def _axes(self) -> tuple[Tensor, Tensor]:
        vectors = self._encode(self.usual)
        return vectors.mean(dim=0), principal_axes(vectors, self.width)

    @cached_property
    def _encoder(self) -> tuple[PreTrainedTokenizerFast, PreTrainedModel]:
        tokenizer, model = load_pretrained(self.name)
        return tokenizer, model.to(self.device)

    @torch.no_grad()
    def _encode(self, texts: list[str]) -> Tensor:
        tokenizer, model = self._encoder
        order, means = np.argsort(list(map(len, texts))), []
        for first in range(0, len(texts), TEXTS_AT_ONCE):
            own = [texts[row] for row in order[first : first + TEXTS_AT_ONCE]]
            own = [self.prefix + text.replace(" n't", "n't") for text in own]
            encoded = tokenizer(own, padding=True, truncation=True)
            pieces, mask = (
                torch.as_tensor(np.array(encoded[name]), device=self.device)
                for name in ("input_ids", "attention_mask")
            )
            with halved(pieces.device):
                states = model(pieces, attention_mask=mask).last_hidden_state
            sums = (states.float() * mask[..., None]).sum(dim=1)
            means.append(sums / mask.sum(dim=1, keepdim=True))
        return torch.cat(means).cpu()[np.argsort(order)]
