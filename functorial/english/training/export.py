"""Writing a trained network as the 8-bit files that the parser runs."""

import json
import tempfile
from pathlib import Path

import torch
from safetensors.torch import save
from torch import Tensor, nn

from functorial.english.training.network import Network
from functorial.english.weights import write_manifest
from functorial.errors import import_extra

quantize_dynamic = import_extra("onnxruntime.quantization", "parser-training").quantize_dynamic


class Scores(nn.Module):
    """The pass before decoding, over one sentence."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(
        self, vectors: Tensor, cases: Tensor, firsts: Tensor, lasts: Tensor
    ) -> tuple[Tensor, ...]:
        states = self.network.encoder(vectors[None], cases[None], firsts[None], lasts[None], None)
        tags = self.network.tags(states)[0, 1:-1].argmax(-1)
        return states, tags, self.network.arcs(states)[0], self.network.spans(states)[0]


class Labels(Scores):
    """The pass after decoding, over the chosen arcs and spans."""

    def forward(self, states: Tensor, arcs: Tensor, spans: Tensor) -> tuple[Tensor, ...]:  # type: ignore[override]
        return self.network.relations(states, arcs), self.network.phrases(states, spans)


def export(
    network: Network, vectors: Tensor, vocabulary: str, labels: dict[str, list[str]], folder: Path
) -> None:
    """Write the two passes, the word pieces with their vectors, the labels and the manifest."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "pieces.txt").write_bytes(vocabulary.encode())
    width = vectors.shape[1]
    words, pairs = torch.arange(4), torch.ones(3, 2, dtype=torch.long)
    inputs = {"vectors": vectors[:4], "cases": words, "firsts": words, "lasts": words}
    _write(Scores(network), inputs, folder / "scores.onnx")
    inputs = {"states": torch.zeros(1, 4, width), "arcs": pairs, "spans": pairs}
    _write(Labels(network), inputs, folder / "labels.onnx")
    scales = vectors.abs().amax(1, keepdim=True) / 127
    table = {"rows": (vectors / scales).round().to(torch.int8), "scales": scales}
    (folder / "labels.json").write_text(json.dumps(labels))
    (folder / "vectors.safetensors").write_bytes(save(table))
    write_manifest(folder)


def _write(module: nn.Module, inputs: dict[str, Tensor], path: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        exact = Path(scratch) / path.name
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            exact,
            input_names=list(inputs),
            dynamic_axes={name: {int(name == "states"): f"{name}_count"} for name in inputs},
            opset_version=17,
            dynamo=False,
        )
        # With the full range of weights, sums overflow on x86 processors that lack VNNI.
        quantize_dynamic(exact, path, ["MatMul", "LSTM"], per_channel=True, reduce_range=True)
