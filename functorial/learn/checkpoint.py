"""The state of an unfinished fit, from which it resumes to the same result."""

import hashlib
import json
import math
from collections.abc import Iterable
from numbers import Number
from os import PathLike
from pathlib import Path
from time import monotonic
from types import CodeType, FunctionType
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from functorial.errors import FunctorialError
from functorial.learn.distributed import world
from functorial.learn.optimisers import real
from functorial.learn.storage import write_whole
from functorial.syntax import Parse

KEY = "functorial-checkpoint"
THRIFT = 10  # training runs this many times longer than a checkpoint takes to write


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
                write_whole(self.path, safetensors.torch.save(plain, header))
            except OSError as error:
                raise FunctorialError(f"cannot write the checkpoint {self.path}: {error}") from None
            self._due = start + THRIFT * (monotonic() - start)

    def restore(self, tensors: dict[str, Tensor]) -> None:
        """Copy the stored tensors into these."""
        for name, tensor in tensors.items():
            real(tensor.detach()).copy_(self.tensors[name])
        self.tensors = {}

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)


def _describe(value: Any) -> str:
    """A value in words that are the same in every process."""
    if isinstance(value, Parse):
        return f"{[box[:4] for box in value.boxes]}{value.ends}"
    if isinstance(value, tuple | list):
        return f"({', '.join(map(_describe, value))})"
    if isinstance(value, FunctionType):  # by its code, and the numbers that it closes over
        held = [cell.cell_contents for cell in value.__closure__ or ()]
        return _describe([value.__code__, [x for x in held if isinstance(x, Number)]])
    if isinstance(value, CodeType):
        constants = [x for x in value.co_consts if isinstance(x, Number | CodeType)]
        return _describe([value.co_code, value.co_names, constants])
    if callable(value):
        return getattr(value, "__name__", type(value).__name__)
    return repr(value.tolist() if hasattr(value, "tolist") else value)
