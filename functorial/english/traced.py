"""Reading the graphs that torch traced, as the bundled parser's are, to build them again.

After a change to `graphs`, ``python -m functorial.english.traced`` builds the bundled ones anew.
"""

import onnx
from onnx import ModelProto, numpy_helper

from functorial.english.built import Graph, write_built
from functorial.english.graphs import PRODUCER, labels_graph, scores_graph, trained_arrays
from functorial.english.weights import Weights, bundled_folder

_LSTM_INPUTS = {
    1: "lstm.input.matrix",
    2: "lstm.state.matrix",
    3: "lstm.bias",
    8: "lstm.input.scales",
    10: "lstm.state.scales",
}


def runnable(weights: Weights) -> list[Graph]:
    """The two graphs of a folder, whether torch or `graphs` wrote them."""
    scores, labels = map(onnx.load, weights.graphs)
    if scores.producer_name != PRODUCER:
        scores, labels = _rebuilt(scores, labels)
    return [Graph(model.SerializeToString(), trained_arrays(model)) for model in (scores, labels)]


def _rebuilt(scores: ModelProto, labels: ModelProto) -> tuple[ModelProto, ModelProto]:
    """Graphs with the same weights that run faster, and give every tag's score."""
    stored = {
        array.name: numpy_helper.to_array(array)
        for model in (scores, labels)
        for array in model.graph.initializer
    }
    nodes = [*scores.graph.node, *labels.graph.node]
    # Equal arrays were stored once, and copied under their other names.
    stored |= {n.output[0]: stored[n.input[0]] for n in nodes if n.op_type == "Identity"}
    arrays = {name.removeprefix("network."): array for name, array in stored.items()}
    for node in nodes:
        if node.op_type == "MatMulInteger":
            layer = ".".join(node.name.split("/")[1:-1])  # of "/encoder/blocks.0/mix/MatMul_quant"
            arrays[f"{layer}.matrix"] = stored[node.input[1]]
            arrays[f"{layer}.scales"] = stored[node.input[1].replace("_quantized", "_scale")]
        elif node.op_type == "DynamicQuantizeLSTM":
            arrays |= {name: stored[node.input[i]] for i, name in _LSTM_INPUTS.items()}
    return scores_graph(arrays, _heads(scores)), labels_graph(arrays)


def _heads(scores: ModelProto) -> int:
    """The first split is into the heads' queries, keys and values."""
    split = next(node for node in scores.graph.node if node.op_type == "Split")
    sizes = next(node for node in scores.graph.node if split.input[1] in node.output)
    return int(numpy_helper.to_array(sizes.attribute[0].t)[0])


if __name__ == "__main__":
    bundled = Weights.find(bundled_folder())
    write_built(bundled, runnable(bundled))
