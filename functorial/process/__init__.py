"""The executor for processes, which knows no category.

A batch of parses becomes one `Graph` of arrays. Its `Schedule` groups the boxes into levels, and
runs each level as one call of a function that the category gives. Here every word is the number
1 and every box adds, which counts the words:

>>> import torch
>>> from functorial import Grammar
>>> graph = Graph.of(Grammar.load("english").parse_all(["Cats eat fish", "Dogs bark"]))
>>> def add(level, inputs):
...     return inputs.view(-1, 2).sum(dim=1)
>>> Schedule(graph).upward(torch.ones(len(graph.words)), add)[graph.outputs]
tensor([3., 2.])
"""

from functorial.process.graph import Graph
from functorial.process.routing import States
from functorial.process.schedule import Level, Schedule

__all__ = ["Graph", "Level", "Schedule", "States"]
