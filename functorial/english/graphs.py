"""The network as two ONNX graphs, built from its 8-bit arrays.

They compute what `functorial.english.training.network` does. They are written out here, and not
traced, so as to use ONNX Runtime's fused operators.

Each takes sequences, with a tensor for each sentence, and reads one sentence after another. An
8-bit product scales by its largest input, so in a shared one a sentence would change its neighbour.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

Arrays = Mapping[str, NDArray[np.generic]]
"""By the names that torch gives them. A layer's 8-bit `matrix` is [inputs, outputs], and has
`scales` for its columns. The LSTM's are in ONNX's layout."""

PRODUCER = "functorial"
EPSILON = 1e-12  # BERT's, in its layer norms
HALF = np.float32(0.5)

_FUSED = {"DynamicQuantizeLSTM", "DynamicQuantizeMatMul", "FusedMatMul", "Gelu", "QAttention"}


def scores_graph(arrays: Arrays, heads: int) -> ModelProto:
    """From a sentence's pieces to its words' states and the scores of tags, arcs and spans."""
    graph = _Graph(arrays)
    pieces = _embedded(graph)
    for layer in range(sum(name.endswith("attend.bias") for name in arrays)):
        pieces = _block(graph, pieces, f"encoder.blocks.{layer}", heads)
    states = _states(graph, pieces)
    tags = graph.add("Slice", graph.linear(states, "tags"), [1], [-1], [0])
    pairs = [_pair_scores(graph, states, name) for name in ("arcs", "spans")]
    return graph.model(["vectors"], ["cases", "firsts", "lasts"], [states, tags, *pairs])


def labels_graph(arrays: Arrays) -> ModelProto:
    """From the states and the chosen arcs and spans to the scores of their labels."""
    graph, outputs = _Graph(arrays), []
    for name, pairs in ("relations", "arcs"), ("phrases", "spans"):
        ends = graph.add("Flatten", graph.add("Gather", "states", pairs))
        hidden = graph.add("Gelu", graph.linear(ends, f"{name}.hidden"))
        outputs.append(graph.linear(hidden, f"{name}.output"))
    return graph.model(["states"], ["arcs", "spans"], outputs)


def trained_arrays(model: ModelProto) -> list[bytes]:
    """The bytes of the `Arrays` that one of these graphs holds."""
    constants = model.graph.initializer
    return [array.raw_data for array in constants if not array.name.startswith("constant.")]


class _Graph:
    """A graph under construction. A value is a name: of an input, an array or a node's output."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self._nodes: list[NodeProto] = []
        self._constants: dict[str, TensorProto] = {}

    def add(self, operator: str, *inputs: str | ArrayLike, **attributes: object) -> str:
        return self.add_several(1, operator, *inputs, **attributes)[0]

    def add_several(
        self, count: int, operator: str, *inputs: str | ArrayLike, **attributes: object
    ) -> list[str]:
        """The outputs of a new node. An input that is left out is ""."""
        outputs = [f"{operator}.{len(self._nodes)}.{i}" for i in range(count)]
        node = helper.make_node(operator, list(map(self._name, inputs)), outputs)
        node.attribute.extend(helper.make_attribute(*pair) for pair in attributes.items())
        node.domain = "com.microsoft" if operator in _FUSED else ""
        self._nodes.append(node)
        return outputs

    def linear(self, x: str, layer: str) -> str:
        matrix, scales, bias = (f"{layer}.{part}" for part in ("matrix", "scales", "bias"))
        return self.add("DynamicQuantizeMatMul", x, matrix, scales, "", bias)

    def normed_sum(self, x: str, y: str, layer: str) -> str:
        total, weight, bias = self.add("Add", x, y), f"{layer}.weight", f"{layer}.bias"
        return self.add("LayerNormalization", total, weight, bias, epsilon=EPSILON)

    def model(
        self, floats: Sequence[str], indices: Sequence[str], outputs: list[str]
    ) -> ModelProto:
        """The model that runs this graph on each sentence in turn."""
        takes = dict.fromkeys(floats, TensorProto.FLOAT) | dict.fromkeys(indices, TensorProto.INT64)
        gives = dict.fromkeys(outputs, TensorProto.FLOAT)
        body = helper.make_graph(self._nodes, "sentence", _tensors(takes), _tensors(gives))
        given, found = _sequences(takes), _sequences(gives)
        each = helper.make_node(
            "SequenceMap", [own.name for own in given], [own.name for own in found], body=body
        )
        # The runtime would copy the weights several times over if they lay in the body.
        graph = helper.make_graph([each], "parser", given, found, list(self._constants.values()))
        versions = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(
            graph, opset_imports=versions, ir_version=8, producer_name=PRODUCER
        )

    def _name(self, value: str | ArrayLike) -> str:
        if isinstance(value, str) and value not in self.arrays:
            return value
        name = value if isinstance(value, str) else f"constant.{len(self._constants)}"
        self._constants[name] = numpy_helper.from_array(
            np.asarray(self.arrays.get(name, value)), name
        )
        return name


def _tensors(types: Mapping[str, int]) -> list[ValueInfoProto]:
    return [helper.make_tensor_value_info(name, type_, None) for name, type_ in types.items()]


def _sequences(types: Mapping[str, int]) -> list[ValueInfoProto]:
    describe = helper.make_tensor_sequence_value_info
    return [describe(f"{name}.all", type_, None) for name, type_ in types.items()]


def _embedded(graph: _Graph) -> str:
    """[1, pieces, width]"""
    count = graph.add("Squeeze", graph.add("Shape", "cases"))
    last = len(graph.arrays["encoder.positions"]) - 1
    positions = graph.add("Min", graph.add("Range", 0, count, 1), last)
    placed = graph.add("Add", "vectors", graph.add("Gather", "encoder.positions", positions))
    x = graph.normed_sum(placed, graph.add("Gather", "encoder.cases", "cases"), "encoder.norm")
    return graph.add("Unsqueeze", x, [0])


def _block(graph: _Graph, x: str, block: str, heads: int) -> str:
    rounded, scale, zero = graph.add_several(3, "DynamicQuantizeLinear", x)
    matrix, scales, bias = (f"{block}.attend.{part}" for part in ("matrix", "scales", "bias"))
    attended = graph.add(
        "QAttention", rounded, matrix, bias, scale, scales, "", zero, num_heads=heads
    )
    x = graph.normed_sum(x, graph.linear(attended, f"{block}.mix"), f"{block}.mixed")
    expanded = graph.add("Gelu", graph.linear(x, f"{block}.expand"))
    return graph.normed_sum(x, graph.linear(expanded, f"{block}.reduce"), f"{block}.reduced")


def _states(graph: _Graph, pieces: str) -> str:
    """[words, width], with the two boundary marks."""
    width = graph.arrays["encoder.positions"].shape[1]
    ends = [graph.add("Gather", pieces, indices, axis=1) for indices in ("firsts", "lasts")]
    words = graph.add("Reshape", graph.add("Mul", graph.add("Add", *ends), HALF), [-1, width])
    zeros = np.zeros((2, 2 * width), np.int8)
    read = graph.add(
        "DynamicQuantizeLSTM",
        graph.add("Unsqueeze", words, [1]),
        *("lstm.input.matrix", "lstm.state.matrix", "lstm.bias", "", "", "", ""),
        *("lstm.input.scales", zeros, "lstm.state.scales", zeros),
        direction="bidirectional",
        hidden_size=width // 2,
    )
    return graph.add("Add", graph.add("Reshape", read, [-1, width]), graph.add("Mul", words, HALF))


def _pair_scores(graph: _Graph, states: str, scorer: str) -> str:
    """[words, words], with the opening mark but not the closing one."""
    projected = graph.add("Gelu", graph.linear(states, f"{scorer}.project"))
    rows, columns = graph.add_several(2, "Split", projected, axis=1)
    scores = graph.add("FusedMatMul", graph.linear(rows, f"{scorer}.form"), columns, transB=1)
    return graph.add("Slice", scores, [0, 0], [-1, -1])
