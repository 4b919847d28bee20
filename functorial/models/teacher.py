"""A sentence encoder, whose vectors the meanings of whole texts learn to point along."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerFast

from functorial.core.pretrained import load_pretrained

TEXTS_AT_ONCE = 512


@dataclass
class Teacher:
    """The mean of a Hugging Face encoder's states, less what the ``usual`` texts have in common.

    It loads the encoder when it is first called, so it is cheap to send to another process.
    """

    name: str
    prefix: str
    """What the encoder expects before a text."""
    width: int
    """How many of a vector's entries are kept."""
    usual: list[str]
    device: str

    def __call__(self, texts: list[str]) -> NDArray[np.float32]:
        return (self._encode(texts) - self._centre).numpy()

    @cached_property
    def _centre(self) -> Tensor:
        return self._encode(self.usual).mean(dim=0)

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
            with torch.autocast("cuda", torch.float16, enabled=pieces.is_cuda):
                states = model(pieces, attention_mask=mask).last_hidden_state
            sums = (states[..., : self.width].float() * mask[..., None]).sum(dim=1)
            means.append(sums / mask.sum(dim=1, keepdim=True))
        return torch.cat(means).cpu()[np.argsort(order)]
