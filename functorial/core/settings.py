"""Modules with settings, in scikit-learn's manner."""

from copy import deepcopy
from dataclasses import is_dataclass, replace
from typing import Any, Self

import torch
from torch import nn

from functorial.errors import FunctorialError, brief, check_choice
from functorial.saved import saved


@saved("Configurable")
class Configurable(nn.Module):
    """A module that is built from its constructor's arguments, and can be built again.

    Changing a setting rebuilds the weights, while ``sklearn.clone`` keeps them.
    """

    _like: torch.Tensor

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        self._settings = settings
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

    def set_params(self, **params: Any) -> Self:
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

    def _apply(self, fn: Any, recurse: bool = True) -> Self:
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
            if (theirs := state["settings"].get(name, _summary(value))) != _summary(value):
                raise FunctorialError(
                    f"these weights are for {name}={brief(theirs)}, but this "
                    f"{type(self).__name__} has {name}={brief(_summary(value))}"
                )

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={brief(value)}" for name, value in self._settings.items())
        return f"{type(self).__name__}({settings})"


def _summary(value: Any) -> Any:
    """A setting as plain data, without what cannot be compared across processes."""
    if isinstance(value, dict):
        return {str(key): _summary(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_summary(item) for item in value]
    if isinstance(value, Configurable):
        return _summary(value.get_params(deep=False))
    return value if isinstance(value, str | int | float | None) else "..."
