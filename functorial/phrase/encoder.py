"""The contextual states of a Hugging Face encoder, as token meanings."""

from collections.abc import Sequence
from copy import deepcopy
from functools import lru_cache
from typing import Any

import torch
from cachetools import LRUCache
from torch import Tensor

from functorial.core.pretrained import load_pretrained
from functorial.core.settings import Configurable
from functorial.errors import FunctorialError
from functorial.saved import saved
from functorial.syntax import HOLE, Parse

CACHED_NUMBERS = 500_000_000  # at two bytes each
PIECES_A_CALL = 2048


@lru_cache(maxsize=2)
def _shared(name: str) -> tuple[Any, Any, LRUCache[Any, Tensor]]:
    """A frozen model is loaded once in a process, and its copies share its states."""
    tokenizer, model = load_pretrained(name)
    return tokenizer, model.requires_grad_(False), LRUCache(CACHED_NUMBERS, Tensor.numel)


@saved("Encoder")
class Encoder(Configurable):
    """A token's meaning is the mean of its pieces' last hidden states.

    Args:
        name: A Hugging Face model's name or folder. A saved model needs it again.
        fine_tune: Whether it trains. Otherwise its states are kept in memory, up to 1 GB.
        prefix: Text that the model expects before its input, such as E5's "query: ".

    A text that is longer than the model takes is read in consecutive windows.
    """

    learning_rate = 3e-5

    def __init__(self, name: Any, fine_tune: bool = False, prefix: str = "") -> None:
        super().__init__(name=str(name), fine_tune=fine_tune, prefix=prefix)
        self.name, self.prefix = str(name), prefix.split()
        model = _shared(self.name)[1]
        self.width: int = model.config.hidden_size
        # The shared model is wherever it last ran.
        self.tuned = deepcopy(model).cpu().requires_grad_(True) if fine_tune else None

    def forward(self, parses: Sequence[Parse]) -> list[Tensor]:
        """For each parse, [tokens, width]."""
        texts = [(*self.prefix, *parse.tokens) for parse in parses]
        _, frozen, cache = _shared(self.name)
        if self.tuned is not None:
            states = dict(zip(texts, self._encode(self.tuned, texts), strict=True))
        else:
            states = {text: cache[text] for text in texts if text in cache}
            new = [text for text in dict.fromkeys(texts) if text not in states]
            for text, found in zip(new, self._encode(frozen.to(self.device), new), strict=True):
                states[text] = cache[text] = found.to("cpu", torch.float16)
        return [states[text][len(self.prefix) :].to(self._like) for text in texts]

    def _encode(self, model: Any, texts: Sequence[Sequence[str]]) -> list[Tensor]:
        if not texts:
            return []
        tokenizer = _shared(self.name)[0]
        mask = tokenizer.mask_token or HOLE
        windows = tokenizer(
            [
                [mask if t == HOLE else t.encode(errors="ignore").decode() for t in text] or [""]
                for text in texts
            ],
            is_split_into_words=True,
            truncation=True,
            max_length=min(tokenizer.model_max_length, model.config.max_position_embeddings),
            return_overflowing_tokens=True,
        )
        pieces, owners = windows["input_ids"], windows["overflow_to_sample_mapping"]
        parts: list[list[tuple[Tensor, list[int]]]] = [[] for _ in texts]
        waiting = sorted(range(len(pieces)), key=lambda i: len(pieces[i]))
        while waiting:  # the longest first, in batches of like length
            count = max(1, PIECES_A_CALL // len(pieces[waiting[-1]]))
            waiting, batch = waiting[:-count], waiting[-count:]
            padded = tokenizer.pad({"input_ids": [pieces[i] for i in batch]}, return_tensors="pt")
            hidden = model(**padded.to(self.device)).last_hidden_state
            for i, row, real in zip(batch, hidden, padded["attention_mask"].bool(), strict=True):
                words = [-1 if word is None else word for word in windows.word_ids(i)]
                parts[owners[i]].append((row[real], words))
        return [_by_word(own, len(text)) for own, text in zip(parts, texts, strict=True)]

    def get_extra_state(self) -> dict[str, Any]:
        vectors = _shared(self.name)[1].get_input_embeddings().weight
        return {"settings": {}, "fingerprint": vectors[-1, :8].tolist()}

    def set_extra_state(self, state: dict[str, Any]) -> None:
        if state["fingerprint"] != self.get_extra_state()["fingerprint"]:
            raise FunctorialError(f"{self.name} is not the encoder that these weights learnt with")


def _by_word(parts: list[tuple[Tensor, list[int]]], words: int) -> Tensor:
    """The mean state of each word's pieces. Special pieces, numbered -1, are left out."""
    states = torch.cat([part for part, _ in parts])
    owners = torch.tensor([word + 1 for _, own in parts for word in own], device=states.device)
    sums = states.new_zeros(words + 2, states.shape[1]).index_add(0, owners, states)
    return (sums / owners.bincount(minlength=words + 2).clamp(min=1)[:, None])[1:-1]
