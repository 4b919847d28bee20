"""The contextual states of a Hugging Face encoder, as token meanings."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import lru_cache
from os import PathLike
from pathlib import Path
from threading import RLock
from typing import Any, Self

import torch
from cachetools import LRUCache
from torch import Tensor

from functorial.core.edits import Edited
from functorial.core.pretrained import commit_of, load_pretrained, piece_vectors
from functorial.core.settings import Configurable, digest
from functorial.errors import FunctorialError, brief
from functorial.phrase.pieces import Window, cut, window_size, word_states
from functorial.phrase.states import SavedStates, Text
from functorial.saved import saved
from functorial.syntax import Parse

CACHED_NUMBERS = 500_000_000  # in memory, at two bytes each


@saved("Encoder")
class Encoder(Configurable):
    """A token's meaning is the mean of its pieces' last hidden states.

    Args:
        name: A Hugging Face model's name or folder. A saved model needs it again.
        fine_tune: Whether it trains. Otherwise its states are kept in memory, up to 1 GB.
        prefix: Text that the model expects before its input, such as E5's "query: ".
        revision: A branch, tag or commit. The commit that was loaded is recorded here, so a
            saved model asks for the same one.
        cache: Whether frozen states are also kept on disk, where only their text unlocks them.

    A text that is longer than the model takes is read in consecutive windows.
    """

    learning_rate = 3e-5

    def __init__(
        self,
        name: str | PathLike[str],
        fine_tune: bool = False,
        prefix: str = "",
        *,
        revision: str | None = None,
        cache: bool = True,
    ) -> None:
        if revision is not None and Path(name).is_dir():
            raise FunctorialError(f"{name} is a folder, so it has no revision {brief(revision)}")
        frozen = _frozen(str(name), revision)
        super().__init__(
            name=str(name), fine_tune=fine_tune, prefix=prefix, revision=frozen.commit, cache=cache
        )
        self.name, self.prefix, self.cache = str(name), prefix.split(), cache
        self.width: int = frozen.model.config.hidden_size
        self._frozen, self._spaced = frozen, True
        with frozen.lock:  # the shared model is wherever it last ran
            self.tuned = deepcopy(frozen.model).cpu().requires_grad_(True) if fine_tune else None

    def forward(self, parses: Sequence[Parse]) -> list[Tensor]:
        """For each parse, [tokens, width]."""
        texts = [(*self.prefix, *parse.tokens) for parse in parses]
        if self.tuned is not None and texts:
            windows = self._frozen.cut(texts, self._spaced)
            states = word_states(self.tuned, windows, list(map(len, texts)))
        else:
            passing = any(isinstance(parse.analysis, Edited) for parse in parses)
            on_disk = self.cache and not passing
            states = self._frozen.states(texts, self._spaced, self.device, on_disk)
        return [own[len(self.prefix) :].to(self._like) for own in states]

    def get_extra_state(self) -> dict[str, Any]:
        return {
            "settings": {"prefix": self._settings["prefix"]},
            "fingerprint": self._frozen.last_vector,
            "weights": self._frozen.weights,
            "spaced": self._spaced,
        }

    def set_extra_state(self, state: dict[str, Any]) -> None:
        """Format 1 has only the fingerprint, and its weights learnt from words cut one by one."""
        super().set_extra_state(state)
        ours = self.get_extra_state()
        if any(state.get(key, ours[key]) != ours[key] for key in ("fingerprint", "weights")):
            raise FunctorialError(f"{self.name} is not the encoder that these weights learnt with")
        self._spaced = state.get("spaced", False)


class _Frozen:
    """A model that is loaded once in a process, and whose users share its states."""

    def __init__(self, name: str, revision: str | None) -> None:
        self.name = name
        self.tokenizer, self.model = load_pretrained(name, revision)
        self.commit = commit_of(name, revision)
        self.last_vector = piece_vectors(self.model)[-1, :8].tolist()
        # Without names, which differ between versions of transformers, and without the pooler,
        # which is never run and which many checkpoints leave to chance.
        tensors = [p for key, p in self.model.named_parameters() if not key.startswith("pooler.")]
        self.weights = digest(*sorted(digest(tensor.numpy()) for tensor in tensors))
        settings = self.tokenizer.backend_tokenizer.to_str(), self.model.config.to_json_string()
        self._version = digest(self.weights, *settings)
        self.lock = RLock()  # neither a tokenizer nor the cache may serve two threads at once
        self._recent: LRUCache[tuple[bool, Text], Tensor] = LRUCache(CACHED_NUMBERS, _size)

    def cut(self, texts: Sequence[Text], spaced: bool) -> list[Window]:
        with self.lock:
            return cut(self.tokenizer, texts, window_size(self.tokenizer, self.model), spaced)

    def states(
        self, texts: Sequence[Text], spaced: bool, device: torch.device, on_disk: bool
    ) -> list[Tensor]:
        """Each text's states: from memory, or else from the disk, or else from the model."""
        disk = SavedStates(f"{self._version} {spaced}", self.model.config.hidden_size)
        with self.lock:
            found = {t: self._recent[spaced, t] for t in texts if (spaced, t) in self._recent}
            missing = [text for text in dict.fromkeys(texts) if text not in found]
            if missing and on_disk:
                found |= disk.read(missing)
            if new := [text for text in missing if text not in found]:
                model, lengths = self.model.to(device), list(map(len, new))
                made = map(_compact, word_states(model, self.cut(new, spaced), lengths))
                found.update(zip(new, made, strict=True))
            if new and on_disk:
                disk.write({text: found[text] for text in new})
            for text in missing:
                self._recent[spaced, text] = found[text]
        return [found[text] for text in texts]

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Callable[..., _Frozen], tuple[str, str | None]]:
        return _frozen, (self.name, self.commit)


def _frozen(name: str, revision: str | None) -> _Frozen:
    files = sorted(Path(name).glob("*")) if Path(name).is_dir() else []
    return _load(name, revision, tuple(file.lstat().st_mtime_ns for file in files))


@lru_cache(maxsize=2)
def _load(name: str, revision: str | None, modified: tuple[int, ...]) -> _Frozen:
    """``modified`` tells a folder from what it held before."""
    return _Frozen(name, revision)


def _size(states: Tensor) -> int:
    return min(states.numel() + 1, CACHED_NUMBERS)


def _compact(states: Tensor) -> Tensor:
    """In half precision, unless that would overflow."""
    half = states.to("cpu", torch.float16)
    return half if half.isfinite().all() else states.to("cpu", copy=True)
