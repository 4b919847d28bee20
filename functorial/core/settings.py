"""Modules with settings, in scikit-learn's manner."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import fields, is_dataclass, replace
from functools import partial
from hashlib import sha256
from inspect import signature
from itertools import starmap
from typing import Any, Self

import numpy as np
import torch
from torch import nn

from functorial.errors import FunctorialError, brief, check_choice
from functorial.saved import saved

CLASS = "class"  # in the summary of an object with settings of its own
UNRECORDED = "..."  # in place of a summary, in the weights of version 0.1


@saved("Configurable")
class Configurable(nn.Module):
    """A module that is built from its constructor's arguments, and can be built again.

    Changing a setting rebuilds the weights, while ``sklearn.clone`` keeps them.
    """

    _like: torch.Tensor

    def __init__(self, **settings: object) -> None:
        super().__init__()
        self._settings: dict[str, Any] = settings
        # Follows `to`, `double` and the like, whether or not there are weights yet.
        self.register_buffer("_like", torch.empty(0), persistent=False)

    @property
    def dtype(self) -> torch.dtype:
        return self._like.dtype

    @property
    def device(self) -> torch.device:
        return self._like.device

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings, and with ``deep`` theirs too, as ``outer__inner``."""
        params = dict(self._settings)
        for name, value in self._settings.items():
            if deep and hasattr(value, "get_params"):
                params |= {f"{name}__{key}": item for key, item in value.get_params().items()}
            elif deep and is_dataclass(value):
                params |= {f"{name}__{key}": item for key, item in vars(value).items()}
        return params

    def set_params(self, **params: object) -> Self:
        """Change settings, which gives new weights."""
        settings = dict(self._settings)
        for key, value in sorted(params.items()):
            name, _, inner = key.partition("__")
            check_choice(f"the setting of {type(self).__name__}", name, settings)
            if not inner:
                settings[name] = value
            elif is_dataclass(settings[name]) and not hasattr(settings[name], "set_params"):
                settings[name] = replace(settings[name], **{inner: value})
            else:
                settings[name] = deepcopy(settings[name]).set_params(**{inner: value})
        if params:  # built aside, so that a bad setting loses nothing
            self.__dict__ = self._rebuilt(settings).train(self.training).__dict__
        return self

    def _rebuilt(self, settings: dict[str, Any]) -> Self:
        return type(self)(**settings).to(self._like)

    def _apply(self, fn: Callable[[torch.Tensor], torch.Tensor], recurse: bool = True) -> Self:
        """Convert complex tensors as pairs of reals: torch would skip them, or drop one half."""

        def convert(tensor: torch.Tensor) -> torch.Tensor:
            if tensor.is_complex():
                return torch.view_as_complex(fn(torch.view_as_real(tensor)))
            return fn(tensor)

        return super()._apply(convert, recurse)

    def __sklearn_clone__(self) -> Self:
        return deepcopy(self)

    def get_extra_state(self) -> dict[str, Any]:
        return {"settings": {name: _summary(value) for name, value in self._settings.items()}}

    def set_extra_state(self, state: dict[str, Any]) -> None:
        for name, value in self._settings.items():
            if name not in state["settings"]:
                continue
            if difference := _difference(name, state["settings"][name], _summary(value)):
                where, theirs, ours = difference
                raise FunctorialError(
                    f"these weights are for {where}={brief(theirs)}, but this "
                    f"{type(self).__name__} has {where}={brief(ours)}"
                )

    def restore(self, state: Mapping[str, Any]) -> None:
        """Load weights that were saved with the very settings that this module was built from.

        So the settings are not compared, and a user's function may come back under another name.
        """
        state = dict(state)
        for key, extra in state.items():
            if key.endswith("_extra_state") and isinstance(extra, dict) and "settings" in extra:
                state[key] = extra | {"settings": {}}
        self.load_state_dict(state)

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={brief(value)}" for name, value in self._settings.items())
        return f"{type(self).__name__}({settings})"


def refuse_unused(owner: type, reason: str, **settings: object) -> None:
    """Refuse the first of these settings of a class that was changed from its default.

    >>> from functorial import TensorFunctor
    >>> refuse_unused(TensorFunctor, "beside an ar", form="cp", rank=3)
    Traceback (most recent call last):
    functorial.errors.FunctorialError: rank=3 has no effect beside an ar; leave it out
    """
    defaults = signature(owner).parameters
    for name, value in settings.items():
        default = defaults[name].default
        if value is not default and (default is None or value != default):
            raise FunctorialError(f"{name}={brief(value)} has no effect {reason}; leave it out")


def digest(*parts: str | np.ndarray) -> str:
    """A short text that stands for some texts and arrays, in any process."""
    hashed = sha256()
    for part in parts:
        if isinstance(part, str):
            hashed.update(part.encode(errors="surrogatepass") + b"\0")
        else:
            hashed.update(np.ascontiguousarray(part).data)
    return hashed.hexdigest()[:16]


def _summary(value: object) -> Any:
    """A setting as plain data, which is the same in any process. Code is known by its name."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, Mapping):
        return {str(key): _summary(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_summary(item) for item in value]
    if isinstance(value, nn.Parameter):  # its entries are weights, not settings
        return f"a parameter of shape {tuple(value.shape)}"
    if isinstance(value, torch.Tensor):
        return _summary(value.numpy(force=True))
    if isinstance(value, np.ndarray):
        entries = repr(value.tolist()) if value.dtype.kind in "OU" else value.astype(complex)
        return f"the array {digest(entries)}"
    if hasattr(value, "fingerprint"):
        return f"{type(value).__name__} {value.fingerprint}"
    if isinstance(value, Configurable):
        return {CLASS: type(value).__name__} | _summary(value.get_params(deep=False))
    if is_dataclass(value) and not isinstance(value, type):
        settings = {field.name: getattr(value, field.name) for field in fields(value)}
        return {CLASS: type(value).__name__} | _summary(settings)
    if isinstance(value, partial):
        return _summary([value.func, value.args, value.keywords])
    if isinstance(value, complex) or hasattr(value, "free_symbols"):  # sympy's
        return str(value)
    return getattr(value, "__name__", type(value).__name__)


def _difference(name: str, theirs: Any, ours: Any) -> tuple[str, Any, Any] | None:
    """The innermost place where two summaries differ, and what each has there."""
    if theirs == UNRECORDED:
        return None
    if type(theirs) is type(ours) is dict and (CLASS in ours or theirs.keys() == ours.keys()):
        parts = [(f"{name}.{key}", theirs[key], ours[key]) for key in ours if key in theirs]
    elif type(theirs) is type(ours) is list and len(theirs) == len(ours):
        parts = [(f"{name}[{i}]", theirs[i], ours[i]) for i in range(len(ours))]
    else:
        return None if theirs == ours else (name, theirs, ours)
    return next(filter(None, starmap(_difference, parts)), None)
