"""A frozen encoder's states on disk, in a form that gives no text away.

Words can be recovered from their states. So a row is found by one hash of its text and masked by
another, and only someone who has the text can read it.
"""

import json
from collections.abc import Iterable, Mapping
from hashlib import sha256, shake_256

import numpy as np
import torch
from torch import Tensor

from functorial.store import Store

Text = tuple[str, ...]


class SavedStates:
    """The [tokens, width] states, in half precision, of the model with this ``version``."""

    def __init__(self, version: str, width: int) -> None:
        self._store, self._version, self._width = Store("states.sqlite"), version, width

    def read(self, texts: Iterable[Text]) -> dict[Text, Tensor]:
        """The states of those texts that are on disk."""
        by_key = {self._key(text): text for text in texts}
        found = {}
        for key, value in self._store.read(by_key).items():
            text = by_key[key]
            if len(value) != 2 * len(text) * self._width:
                raise self._store.damaged("some states have the wrong size")
            states = self._masked(text, value).view(np.float16)
            found[text] = torch.from_numpy(states.reshape(len(text), self._width))
        return found

    def write(self, states: Mapping[Text, Tensor]) -> None:
        rows = {
            self._key(text): self._masked(text, own.numpy().tobytes()).tobytes()
            for text, own in states.items()
            if own.dtype == torch.float16
        }
        self._store.write(rows)

    def _key(self, text: Text) -> bytes:
        return sha256(self._secret(text)).digest()

    def _masked(self, text: Text, data: bytes) -> np.ndarray:
        """The bytes masked, or unmasked if they were."""
        mask = shake_256(self._secret(text)).digest(len(data))
        return np.frombuffer(data, np.uint8) ^ np.frombuffer(mask, np.uint8)

    def _secret(self, text: Text) -> bytes:
        return json.dumps([self._version, *text]).encode()
