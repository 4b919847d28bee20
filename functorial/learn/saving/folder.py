"""Saved models: a folder with ``model.json`` and one safetensors file.

The tensors' file is named after its contents and written first. Replacing ``model.json``, which
names it, then switches from the old model to the new one in a single step.
"""

import hashlib
import json
import os
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from tempfile import gettempdir
from typing import Any

import safetensors.torch
from filelock import FileLock
from sklearn.base import BaseEstimator

from functorial.core.randomness import seeded
from functorial.errors import FunctorialError, brief
from functorial.learn.saving.codec import Decoder, Encoder
from functorial.learn.saving.migrations import VERSION, migrated
from functorial.learn.saving.storage import write_whole
from functorial.loading import loading

FORMAT = "functorial-model"
MANIFEST = "model.json"
BUNDLED = "english", "english-tensors"
WEIGHTS = f"weights-{'[0-9a-f]' * 16}.safetensors"


def save(model: BaseEstimator, path: str | os.PathLike[str], compact: bool = False) -> None:
    """Write a model, in place of any that the folder holds, whole or damaged."""
    folder, encoder = Path(path).expanduser(), Encoder(compact)
    data = encoder.encode(model, "model")
    weights = safetensors.torch.save(encoder.tensors)
    digest = hashlib.sha256(weights).hexdigest()
    manifest = {"format": FORMAT, "version": VERSION, "weights": digest, "model": data}
    manifest["checksum"] = _checksum(data)
    try:
        with _turn_to_write():
            check_replaceable(folder)
            folder.mkdir(parents=True, exist_ok=True)
            write_whole(_weights(folder, digest), weights, draft="model")
            write_whole(folder / MANIFEST, json.dumps(manifest).encode(), draft="model")
            for old in set(folder.glob(WEIGHTS)) - {_weights(folder, digest)}:
                old.unlink(missing_ok=True)
    except OSError as error:
        raise FunctorialError(f"cannot save to the folder {folder}: {error}") from None


def check_replaceable(folder: Path) -> None:
    """Refuse a folder whose ``model.json`` is another program's."""
    manifest = folder / MANIFEST
    if not manifest.exists() or any(folder.glob(WEIGHTS)):
        return
    if FORMAT.encode() not in manifest.read_bytes():
        raise FunctorialError(f"{manifest} is not a model that functorial saved")


@loading()
def load(path: str | os.PathLike[str], custom: Mapping[str, object] | None = None) -> Any:
    """Read a saved model, on the CPU. No code from the folder runs.

    "english" and "english-tensors" are the bundled missing-word models, unless you saved a model
    in a folder of that name.

    A model that was made with functions or classes of your own needs them again, by name, in
    ``custom``; the error for a missing one gives its name.
    """
    folder = _found(Path(path).expanduser())
    manifest, weights = _read(folder)
    try:
        if manifest["version"] > 1 and manifest["checksum"] != _checksum(manifest["model"]):
            raise FunctorialError(f"its {MANIFEST} is damaged, or was edited")
        data = migrated(manifest["model"], manifest["version"])
        decoder = Decoder(safetensors.torch.load(weights), custom or {})
        del weights  # before the model takes its own memory
        with seeded(0):  # building a module draws its first weights
            return decoder.model(data)
    except FunctorialError as error:
        raise FunctorialError(f"cannot load {folder}: {error}") from None
    except Exception as error:  # a damaged description can fail in any constructor
        cause = "damaged" + (", or was made with other code than `custom` gives" if custom else "")
        raise FunctorialError(f"cannot load {folder}, which is {cause}: {error!r}") from error


def bundled(name: str) -> Path:
    """The folder of a model that comes with the library."""
    return Path(str(files("functorial") / "models" / name))


def _found(folder: Path) -> Path:
    """The folder itself, or the bundled model that it names."""
    holds_model = (folder / MANIFEST).exists() or any(folder.glob(WEIGHTS))
    return bundled(str(folder)) if str(folder) in BUNDLED and not holds_model else folder


def _read(folder: Path) -> tuple[dict[str, Any], bytes]:
    """A manifest and the weights that it names, even while another process saves."""
    manifest, stamp = _manifest(folder)
    while True:
        try:
            weights = _weights(folder, manifest["weights"]).read_bytes()
            break
        except OSError as error:
            (manifest, stamp), before = _manifest(folder), stamp
            if stamp == before:
                raise FunctorialError(f"cannot load {folder}, which is damaged: {error}") from None
    if hashlib.sha256(weights).hexdigest() != manifest["weights"]:
        raise FunctorialError(
            f"cannot load {folder}: its weights are damaged, or belong to another model"
        )
    return manifest, weights


def _manifest(folder: Path) -> tuple[dict[str, Any], int]:
    """The contents of ``model.json``, and when it was written."""
    path = folder / MANIFEST
    try:
        with path.open("rb") as file:
            manifest, stamp = json.load(file), os.fstat(file.fileno()).st_mtime_ns
    except (OSError, ValueError, RecursionError) as error:
        raise FunctorialError(f"{path} cannot be read as a saved model: {error}") from None
    ours = isinstance(manifest, dict) and manifest.get("format") == FORMAT
    if (
        not ours
        or not isinstance(manifest.get("weights"), str)
        or not manifest["weights"].isalnum()
    ):
        raise FunctorialError(f"{path} is not a model that functorial saved")
    if manifest.get("version") not in range(1, VERSION + 1):
        raise FunctorialError(
            f"{folder} is in format {brief(manifest.get('version'))}, and this release reads "
            f"formats 1 to {VERSION}; upgrade functorial"
        )
    return manifest, stamp


def _checksum(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()


def _turn_to_write() -> FileLock:
    """One lock serves all folders, since a lock's file cannot safely be removed after use."""
    return FileLock(Path(gettempdir(), "functorial-save.lock"), mode=0o666)


def _weights(folder: Path, digest: str) -> Path:
    return folder / f"weights-{digest[:16]}.safetensors"
