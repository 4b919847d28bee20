"""The state of an unfinished fit, from which it resumes to the same result."""

import hashlib
import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import is_dataclass
from functools import partial
from numbers import Number
from os import PathLike
from pathlib import Path
from time import monotonic
from types import CodeType, FunctionType
from typing import Any

import numpy as np
import safetensors
import safetensors.torch
from torch import Tensor, nn

from functorial.core.settings import Configurable
from functorial.errors import FunctorialError
from functorial.learn.distributed import world
from functorial.learn.saving.storage import write_whole
from functorial.learn.training.optimisers import real
from functorial.syntax import Parse

KEY = "functorial-checkpoint"
MAX_DEPTH = 8  # to which a value is described
TRAINING_PER_CHECKPOINT_TIME = 10


class Checkpoint:
    """A safetensors file of tensors, with plain data in its header."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        self.data: dict[str, Any] = {}
        self.tensors: dict[str, Tensor] = {}
        self._due = -math.inf
        if self.path.exists():
            try:
                with safetensors.safe_open(self.path, "pt") as file:
                    self.data = json.loads(file.metadata()[KEY])
                self.tensors = safetensors.torch.load_file(self.path)
            except (OSError, KeyError, TypeError, ValueError, safetensors.SafetensorError):
                raise FunctorialError(f"{self.path} exists, and is not a checkpoint") from None

    def claim(self, seed: int, job: Iterable[Any]) -> None:
        """Make sure that what the file holds is of the fit that these values describe."""
        digest = hashlib.sha256()
        for value in job:
            digest.update(_describe(value).encode(errors="backslashreplace"))
        identity = {"seed": seed, "job": digest.hexdigest()}
        if self.data and not identity.items() <= self.data.items():
            raise FunctorialError(
                f"{self.path} is the checkpoint of a fit with other data or settings; "
                "delete it to start afresh"
            )
        self.data |= identity

    def offer(self, progress: dict[str, Any], tensors: dict[str, Tensor]) -> None:
        """Write this state, unless one was written only just now."""
        if (start := monotonic()) >= self._due and world()[0] == 0:
            header = {KEY: json.dumps(self.data | {"progress": progress})}
            plain = {
                name: real(tensor.detach().cpu()).contiguous() for name, tensor in tensors.items()
            }
            try:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                write_whole(self.path, safetensors.torch.save(plain, header), self.path.name)
            except OSError as error:
                raise FunctorialError(f"cannot write the checkpoint {self.path}: {error}") from None
            self._due = start + TRAINING_PER_CHECKPOINT_TIME * (monotonic() - start)

    def restore(self, tensors: dict[str, Tensor]) -> None:
        """Copy the stored tensors into these."""
        for name, tensor in tensors.items():
            real(tensor.detach()).copy_(self.tensors[name])
        self.tensors = {}

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)


def _describe(value: object, depth: int = 0) -> str:
    """A value in words that are the same in every process."""
    if isinstance(value, Parse):
        return f"{[box[:4] for box in value.boxes]}{value.ends}"
    if isinstance(value, np.ndarray | np.generic | Tensor):
        return repr(value.tolist())
    if isinstance(value, Number | str | bytes | None):
        return repr(value)
    parts = _parts(value) if depth < MAX_DEPTH else ()
    name = getattr(value, "__name__", type(value).__name__)
    return f"{name}({', '.join(_describe(part, depth + 1) for part in parts)})"


def _parts(value: object) -> Iterable[object]:
    """What tells a value from others of its name. Weights do not, nor does a function's state."""
    match value:
        case tuple() | list():
            return value
        case Mapping():
            return value.items()
        case Configurable():
            return [value.get_extra_state()]
        case partial():
            return value.func, value.args, value.keywords
        case FunctionType():
            held = [cell.cell_contents for cell in value.__closure__ or ()]
            held += [value.__globals__.get(name) for name in value.__code__.co_names]
            constants = [x for x in held if isinstance(x, Number | str | Tensor) or callable(x)]
            return value.__code__, value.__defaults__, constants
        case CodeType():
            return value.co_code, value.co_names, value.co_consts
        case nn.Module():
            settings = [item for item in vars(value).items() if not item[0].startswith("_")]
            return (
                [s for s in settings if s[0] != "training"],
                list(value.buffers(recurse=False)),
                list(value.children()),
            )
    has_settings = (is_dataclass(value) or callable(value)) and not isinstance(value, type)
    return getattr(value, "__dict__", {}).items() if has_settings else ()
