"""Saved models: a folder with ``model.json`` and one safetensors file.

The tensors' file is named after its contents and written first. Replacing ``model.json``, which
names it, then switches from the old model to the new one in a single step.
"""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from functorial.errors import FunctorialError, brief
from functorial.learn.codec import Decoder, Encoder
from functorial.learn.storage import write_whole

FORMAT, VERSION = "functorial-model", 1
MANIFEST = "model.json"


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a model, in place of any that the folder holds."""
    folder, encoder = Path(path).expanduser(), Encoder()
    data = encoder.encode(model, "model")
    weights = safetensors.torch.save(encoder.tensors)
    digest = hashlib.sha256(weights).hexdigest()
    manifest = {"format": FORMAT, "version": VERSION, "weights": digest, "model": data}
    old = _manifest(folder)["weights"] if (folder / MANIFEST).exists() else digest
    try:
        folder.mkdir(parents=True, exist_ok=True)
        write_whole(_weights(folder, digest), weights)
        write_whole(folder / MANIFEST, json.dumps(manifest).encode())
        if old != digest:
            _weights(folder, old).unlink(missing_ok=True)
    except OSError as error:
        raise FunctorialError(f"cannot save to the folder {folder}: {error}") from None


def load(path: str | os.PathLike[str], custom: Mapping[str, Any] | None = None) -> Any:
    """Read a saved model, on the CPU. No code from the folder runs.

    A model that was made with functions or classes of your own needs them again, by name, in
    ``custom``; the error for a missing one gives its name.
    """
    folder = Path(path).expanduser()
    manifest = _manifest(folder)
    if manifest.get("version") != VERSION:
        raise FunctorialError(
            f"{folder} is in format {brief(manifest.get('version'))}, and this release reads "
            f"format {VERSION}; upgrade functorial"
        )
    try:
        weights = _weights(folder, manifest["weights"]).read_bytes()
        if hashlib.sha256(weights).hexdigest() != manifest["weights"]:
            raise FunctorialError("its weights are damaged, or belong to another model")
        with torch.random.fork_rng(devices=[]):  # building a module draws its first weights
            return Decoder(safetensors.torch.load(weights), custom or {}).model(manifest["model"])
    except FunctorialError as error:
        raise FunctorialError(f"cannot load {folder}: {error}") from None
    except Exception as error:  # a damaged description can fail in any constructor
        cause = "damaged" + (", or was made with other code than `custom` gives" if custom else "")
        raise FunctorialError(f"cannot load {folder}, which is {cause}: {error!r}") from error


def _manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise FunctorialError(f"{path} cannot be read as a saved model: {error}") from None
    ours = isinstance(manifest, dict) and manifest.get("format") == FORMAT
    if not ours or not str(manifest.get("weights", "")).isalnum():
        raise FunctorialError(f"{path} is not a model that functorial saved")
    return manifest


def _weights(folder: Path, digest: str) -> Path:
    return folder / f"weights-{digest[:16]}.safetensors"
