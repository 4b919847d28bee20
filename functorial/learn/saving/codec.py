"""Models as JSON and named tensors, and back.

Anything that JSON lacks is an object with a ``kind``. Only the classes that are `saved` are
built from a file; a user's own code is stored by name, and must be handed back.
"""

import hashlib
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import fields
from importlib import import_module
from os import PathLike
from typing import Any

import numpy as np
import torch
from sklearn.base import BaseEstimator
from torch import Tensor, nn

from functorial.core.settings import Configurable
from functorial.errors import FunctorialError, brief
from functorial.saved import CLASSES, NAMES
from functorial.syntax import Grammar, Type
from functorial.syntax.adapters import Foreign

LEAST_COMPACTED = 32  # rows and columns


def _is_ours(value: object) -> bool:
    return type(value).__module__.startswith("functorial.")


def _saved_class(name: str) -> type:
    if name not in CLASSES:  # PennyLane is slow to import, so circuits register only when needed
        import_module("functorial.quantum")
    return CLASSES[name]


def _plain_label(label: Any) -> Any:
    """Refuse a label that would not come back as it is."""
    if isinstance(label, tuple):
        return tuple(map(_plain_label, label))
    if not isinstance(label, str | int | float | complex | np.generic | None):
        raise FunctorialError(
            f"the label {brief(label)} cannot be saved: train with labels that are strings or "
            "numbers, or pickle the model"
        )
    return label


def _arguments(value: Any) -> dict[str, Any]:
    """What its class builds a value from."""
    if hasattr(value, "arguments"):
        return value.arguments()
    if hasattr(value, "get_params"):
        return value.get_params(deep=False)
    names = getattr(value, "_fields", None) or [field.name for field in fields(value)]
    return {name: getattr(value, name) for name in names}


class Encoder:
    """Turns a value into plain data, and collects its tensors."""

    def __init__(self, compact: bool = False) -> None:
        self.compact = compact
        """Whether large matrices are rounded to 8 bits an entry, with a scale for each row."""
        self.tensors: dict[str, Tensor] = {}
        self._named: dict[str, Any] = {}

    def encode(self, value: Any, setting: str) -> Any:
        """``setting`` is the name under which the value is held."""

        def each(items: Any) -> list[Any]:
            return [self.encode(item, setting) for item in items]

        match value:
            case Type():
                return {"kind": "type", "text": str(value)}
            case np.generic():
                return self.encode(value.item(), setting)
            case None | bool() | int() | float() | str():
                return value
            case list():
                return each(value)
            case tuple() if type(value) in NAMES:
                return self._object("record", value, {})
            case tuple():
                return {"kind": "tuple", "items": each(value)}
            case complex():
                return {"kind": "complex", "parts": [value.real, value.imag]}
            case PathLike() | torch.device():
                return str(value)
            case Mapping():
                return {"kind": "dict", "keys": each(value), "values": each(value.values())}
            case np.ndarray() if value.dtype.kind in "OUS":
                items = each(map(_plain_label, value.tolist()))
                return {"kind": "labels", "items": items, "text": value.dtype != "O"}
            case np.ndarray():
                return self._tensor(torch.tensor(value.copy()), "array")
            case Tensor():
                return self._tensor(
                    value, "parameter" if isinstance(value, nn.Parameter) else "tensor"
                )
            case Foreign():
                return {"kind": "foreign", "source": self.encode(value.source, "grammar")}
            case Grammar() if _is_ours(value) and value.is_describable:
                return {"kind": "grammar", "description": value.describe()}
            case Configurable():
                dtype = str(value.dtype).removeprefix("torch.")
                return self._object("module", value, value.state_dict()) | {"dtype": dtype}
            case BaseEstimator() if hasattr(value, "save"):
                fitted = {k: v for k, v in vars(value).items() if k.endswith("_") and k[0] != "_"}
                return self._object("estimator", value, fitted)
            case _ if type(value) in NAMES:
                return self._object("record", value, {})
        code = {
            "kind": "custom",
            "name": self._name(value, setting),
            "setting": setting.rstrip("_"),
        }
        if setting == "backend_":  # a user's own head, whose weights no other module holds
            return code | {"state": self.encode(value.state_dict(), setting)}
        return code

    def _object(self, kind: str, value: Any, state: Mapping[str, Any]) -> dict[str, Any]:
        settings = _arguments(value)
        if kind == "estimator":  # these say how one run went, not what the model is
            for name in "callbacks", "checkpoint", "device":
                del settings[name]
            if isinstance(value.random_state, np.random.RandomState):
                settings.pop("random_state")
        return {
            "kind": kind,
            "class": NAMES.get(type(value), type(value).__name__),
            "custom": type(value) not in NAMES,
            "settings": {name: self.encode(item, name) for name, item in settings.items()},
            "state": {name: self.encode(item, name) for name, item in state.items()},
        }

    def _tensor(self, tensor: Tensor, kind: str) -> dict[str, Any]:
        plain = tensor.detach().cpu().resolve_conj()
        plain = (torch.view_as_real(plain) if plain.is_complex() else plain).contiguous()
        data = {"kind": kind, "complex": tensor.is_complex()}
        is_matrix = plain.is_floating_point() and plain.dim() == 2
        if self.compact and is_matrix and min(plain.shape) >= LEAST_COMPACTED:
            scales = plain.abs().amax(dim=1, keepdim=True).clamp(min=1e-30) / 127
            data["scales"], plain = self._store(scales), (plain / scales).round().to(torch.int8)
        return data | {"name": self._store(plain)}

    def _store(self, plain: Tensor) -> str:
        digest = hashlib.sha256(f"{plain.dtype}{plain.shape}".encode())
        digest.update(plain.flatten().view(torch.uint8).numpy().data)
        name = digest.hexdigest()[:20]  # by content, so that equal tensors are stored once
        self.tensors[name] = plain.clone()
        return name

    def _name(self, value: Any, setting: str) -> str:
        """The name of a user's code; that of its setting, if it has none or shares it."""
        name = getattr(value, "__name__", type(value).__name__)
        setting = setting.rstrip("_")
        first, holder = self._named.setdefault(name, (value, setting))
        clash = first is not value and holder != setting and setting != "module"
        return setting if clash or not name.isidentifier() else name


class Decoder:
    """The inverse of `Encoder`."""

    def __init__(self, tensors: Mapping[str, Tensor], custom: Mapping[str, Any]) -> None:
        self.tensors, self.custom = tensors, custom

    def model(self, data: Any) -> BaseEstimator:
        if not isinstance(model := self.decode(data), BaseEstimator):
            raise FunctorialError("it does not hold an estimator")
        return model

    def decode(self, data: Any) -> Any:
        if isinstance(data, list):
            return [self.decode(item) for item in data]
        if not isinstance(data, dict):
            return data
        match data["kind"]:
            case "type":
                return Type(data["text"])
            case "tuple":
                return tuple(self.decode(data["items"]))
            case "complex":
                return complex(*data["parts"])
            case "dict":
                return dict(
                    zip(self.decode(data["keys"]), self.decode(data["values"]), strict=True)
                )
            case "labels":
                items = self.decode(data["items"])
                return np.array(items, str) if data["text"] else np.fromiter(items, object)
            case "array" | "tensor" | "parameter" as kind:
                tensor = self.tensors[data["name"]].clone()
                if "scales" in data:
                    scales = self.tensors[data["scales"]]
                    tensor = tensor.to(scales.dtype).mul_(scales)
                tensor = torch.view_as_complex(tensor) if data["complex"] else tensor
                if kind == "array":
                    return tensor.numpy()
                return nn.Parameter(tensor) if kind == "parameter" else tensor
            case "foreign":
                return Foreign(self.decode(data["source"]))
            case "grammar":
                return Grammar.from_description(data["description"])
            case "custom":
                code = self._custom(data["name"], data["setting"])
                code = deepcopy(code) if isinstance(code, nn.Module) else code
                if "state" in data:
                    code.eval().load_state_dict(self.decode(data["state"]), assign=True)
                return code
            case "module" | "estimator" | "record":
                return self._object(data)
        raise FunctorialError(f"it holds an unknown kind of value, {brief(data['kind'])}")

    def _object(self, data: dict[str, Any]) -> Any:
        name = data["class"]
        cls = self._custom(name, name) if data["custom"] else _saved_class(name)
        value = cls(**{key: self.decode(item) for key, item in data["settings"].items()})
        state = {key: self.decode(item) for key, item in data["state"].items()}
        if isinstance(value, BaseEstimator):
            value.__setstate__(state)
        elif isinstance(value, Configurable):
            value.to(_DTYPES[data["dtype"]]).eval().restore(state)
        return value

    def _custom(self, name: str, setting: str) -> Any:
        if name not in self.custom and setting not in self.custom:
            raise FunctorialError(
                f"it was made with your own {name!r}; pass that as custom={{{name!r}: ...}}"
            )
        return self.custom[name if name in self.custom else setting]


_DTYPES = {name: getattr(torch, name) for name in ("float16", "bfloat16", "float32", "float64")}
