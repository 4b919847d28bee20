"""Writing a trained network as the 8-bit files that the parser runs."""

import json
from pathlib import Path

import onnx
import torch
from safetensors.torch import save
from torch import Tensor, nn

from functorial.english.graphs import Arrays, labels_graph, scores_graph
from functorial.english.training.network import Block, Network
from functorial.english.weights import write_manifest

LARGEST_WEIGHT = 64
"""With all 8 bits of a weight in use, sums overflow on x86 processors that lack VNNI."""

LARGEST_COORDINATE = 127
ONNX_GATES = [0, 3, 1, 2]
"""Where torch has the input, output, forget and cell gates."""


def export(
    network: Network, vectors: Tensor, vocabulary: str, labels: dict[str, list[str]], folder: Path
) -> None:
    """Write the two graphs, the word pieces with their vectors, the labels and the manifest."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "pieces.txt").write_bytes(vocabulary.encode())
    arrays = _arrays(network)
    heads = next(block.heads for block in network.modules() if isinstance(block, Block))
    onnx.save(scores_graph(arrays, heads), folder / "scores.onnx")
    onnx.save(labels_graph(arrays), folder / "labels.onnx")
    rows, scales = _rounded(vectors, LARGEST_COORDINATE)
    (folder / "vectors.safetensors").write_bytes(save({"rows": rows, "scales": scales}))
    (folder / "labels.json").write_text(json.dumps(labels))
    write_manifest(folder)


def _arrays(network: Network) -> Arrays:
    tensors = network.state_dict()
    weights = {
        name: tensors[f"{name}.weight"]
        for name, layer in network.named_modules()
        if isinstance(layer, nn.Linear)
    }
    lstm = network.encoder.lstm
    weights |= {"lstm.input": _gates(lstm, "weight_ih"), "lstm.state": _gates(lstm, "weight_hh")}
    tensors["lstm.bias"] = torch.cat([_gates(lstm, "bias_ih"), _gates(lstm, "bias_hh")], dim=1)
    for name, weight in weights.items():
        rows, scales = _rounded(weight, LARGEST_WEIGHT)
        tensors[f"{name}.matrix"], tensors[f"{name}.scales"] = rows.mT, scales.squeeze(-1)
    return {name: tensor.numpy() for name, tensor in tensors.items()}


def _gates(lstm: nn.LSTM, name: str) -> Tensor:
    """A parameter of both directions, with its gates in ONNX's order."""
    both = torch.stack([lstm.state_dict()[name + side] for side in ("_l0", "_l0_reverse")])
    return both.unflatten(1, (4, -1))[:, ONNX_GATES].flatten(1, 2)


def _rounded(rows: Tensor, largest: int) -> tuple[Tensor, Tensor]:
    """Whole numbers up to `largest`, and the scale of each row."""
    scales = rows.abs().amax(-1, keepdim=True).clamp(min=1e-12) / largest
    return (rows / scales).round().to(torch.int8), scales
