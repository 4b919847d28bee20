"""Running a process whose boxes may have several outputs, as a story's do.

Those outputs are entangled, so wires have no states of their own. The process is contracted as a
tensor network instead, whose cost is exponential in the number of wires that are live together.
"""

from collections.abc import Sequence

import numpy as np
import opt_einsum
from torch import Tensor

from functorial.core import ragged
from functorial.process import Graph
from functorial.quantum.channel.trees import check_fits


class Network:
    """One process, with an index of Pauli coordinates for each wire that is not discarded.

    ``words`` are the [words, size] states of its words, and ``matrices`` those of its
    ``graph.boxes`` that have outputs.
    """

    def __init__(self, graph: Graph, words: Tensor, matrices: Sequence[Tensor | None]) -> None:
        self.outputs, size = graph.outputs.tolist(), words.shape[1]
        self.nodes = [(state, [wire]) for wire, state in enumerate(words)]
        reads = np.split(graph.reads, ragged.starts(graph.fan_in)[1:])
        first_writes = graph.leaves + ragged.starts(graph.fan_out)
        trace = words.new_tensor(np.eye(size)[0])
        for node, label in enumerate(graph.labels.tolist()):
            writes = range(first_writes[node], first_writes[node] + graph.fan_out[node])
            wires, matrix = [*reads[node].tolist(), *writes], matrices[label]
            tensor = trace if matrix is None else matrix.reshape([size] * len(wires))
            self.nodes.append((tensor, wires))

    def state(self) -> Tensor:
        """The coordinates of the open wires."""
        return _contract(self.nodes, self.outputs).flatten()

    def context(self, word: int, observable: Tensor) -> Tensor:
        """[size]: what measuring this on every output measures on a word's wire."""
        effects = [(observable, [wire]) for wire in self.outputs]
        return _contract(self.nodes[:word] + self.nodes[word + 1 :] + effects, [word])


def _contract(nodes: Sequence[tuple[Tensor, list[int]]], kept: list[int]) -> Tensor:
    operands = [part for node in nodes for part in node]
    path, plan = opt_einsum.contract_path(*operands, kept, optimize="greedy")
    check_fits("the joint state of a process", 4 * float(plan.largest_intermediate), nodes[0][0])
    return opt_einsum.contract(*operands, kept, optimize=path)
