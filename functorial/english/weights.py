"""The folder of a trained parser, and the manifest that names its weights by their digest."""

import tomllib
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from functorial.errors import FunctorialError

FILES = "pieces.txt", "vectors.safetensors", "scores.onnx", "labels.onnx", "labels.json"


class Weights(NamedTuple):
    """One version of the files in a folder, and so a key for what is loaded from them."""

    folder: Path
    digest: str

    @staticmethod
    def find(folder: Path) -> "Weights":
        """The weights that the folder's manifest names. They are not read yet."""
        try:
            manifest = tomllib.loads((folder / "grammar.toml").read_text(encoding="utf-8"))
            return Weights(folder, str(manifest["weights"]))
        except (OSError, ValueError, KeyError) as error:
            raise FunctorialError(f"{folder} holds no English parser: {error!r}") from None

    @property
    def graphs(self) -> list[Path]:
        """The files that hold the network's weights: that of scores, and that of labels."""
        return [self.folder / "scores.onnx", self.folder / "labels.onnx"]

    def check(self) -> None:
        """Refuse files that are not the ones named."""
        if _digest(self.folder) != self.digest:
            raise FunctorialError(f"the weights in {self.folder} are damaged, or have changed")


def bundled_folder() -> Path:
    return (Path(str(files("functorial.grammars"))) / "english").resolve()


def write_manifest(folder: Path) -> None:
    manifest = f'kind = "english"\nweights = "{_digest(folder)}"\n'
    (folder / "grammar.toml").write_text(manifest, encoding="utf-8")


def _digest(folder: Path) -> str:
    digest = sha256()
    for name in FILES:
        if not (folder / name).is_file():
            raise FunctorialError(f"the English parser in {folder} lacks its file {name}")
        digest.update((folder / name).read_bytes())
    return digest.hexdigest()[:12]
