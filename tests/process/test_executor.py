"""The executor against one that follows each wire in turn, in a category of complex matrices."""

from functools import cache

import numpy as np
import pytest
import torch
from diagrams import chain, diagrams, noise
from hypothesis import given
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from functorial import FunctorialError, Grammar
from functorial.process import Graph, Schedule
from functorial.syntax import as_parse
from functorial.syntax.process import head_is_second

TEXTS = ["The film is not good.", "", "Dull. Very dull. I left.", "Wow", ""]


def matrix(name):
    return torch.as_tensor(noise(name, (2, 2), complex_=True)) / 2


def value(box, inputs):
    """A box's outputs, which depend on its name and on the order of its inputs."""
    product = matrix(box.name)
    for state in inputs:
        product = product @ state
    return [product + i for i in range(len(box.cod.atoms))]


def one_by_one(process):
    owners = [i for i, box in enumerate(process.boxes) for _ in box.legs]
    partners, firsts = process.partners, process.first_legs

    @cache
    def state(leg):
        if leg in process.inputs:
            return matrix("input")
        box, first = process.boxes[owners[leg]], firsts[owners[leg]]
        if box.kind == "word":
            return matrix(box.name)
        legs = range(first, first + len(box.dom.atoms))
        inputs = [state(partners.get(own, own)) for own in legs]
        return value(box, inputs[::-1] if head_is_second(box) else inputs)[leg - legs.stop]

    return [state(leg) for leg in process.outputs]


def stacked(states):
    return torch.stack(states) if states else torch.zeros(0, 2, 2, dtype=torch.complex128)


def leaves_of(graph):
    names = [*graph.words, *["input"] * (graph.leaves - len(graph.words))]
    return stacked([matrix(name) for name in names])


def applying(graph):
    def apply(level, inputs):
        boxes = [graph.boxes[label] for label in level.labels]
        shares = inputs.split(level.fan_in.tolist())
        return stacked([s for box, own in zip(boxes, shares, strict=True) for s in value(box, own)])

    return apply


def assert_batch_equals_its_rows(parses):
    graph = Graph.of(parses)
    found = Schedule(graph).upward(leaves_of(graph), applying(graph))[graph.outputs]
    expected = [state for parse in parses for state in one_by_one(parse.process)]
    torch.testing.assert_close(found, stacked(expected))


@given(st.lists(diagrams(), max_size=3))
def test_any_wiring(some):
    assert_batch_equals_its_rows(list(map(as_parse, some)))


def test_english_alone_and_among_other_grammars():
    parses = Grammar.load("english").parse_all(TEXTS)
    assert_batch_equals_its_rows(parses)
    assert_batch_equals_its_rows([*parses, *Grammar.load("bag-of-words").parse_all(TEXTS)])


@given(st.lists(diagrams(), min_size=1, max_size=3))
def test_the_downward_pass_can_compute_the_gradient(some):
    graph = Graph.of(list(map(as_parse, some)))
    schedule, apply = Schedule(graph), applying(graph)

    def pull_back(level, inputs, contexts):
        if not len(inputs) or not len(contexts):
            return torch.zeros_like(inputs)
        return torch.autograd.functional.vjp(lambda x: apply(level, x), inputs, contexts)[1]

    leaves = leaves_of(graph).requires_grad_()
    states = schedule.upward(leaves, apply)
    outputs = states[graph.outputs]
    top = stacked([matrix(f"top {i}") for i in range(len(outputs))])
    found = schedule.downward(states, top, pull_back)[np.arange(graph.leaves)]
    torch.testing.assert_close(found, torch.autograd.grad(outputs, leaves, top)[0])


def test_sentences_share_levels_unless_a_key_parts_them():
    graph = Graph.of(Grammar.load("english").parse_all(["Cats purr", "big dogs", "Birds sing"]))
    assert [len(level.nodes) for level in Schedule(graph).levels] == [3]
    assert [len(level.nodes) for level in Schedule(graph, lambda box: box.name).levels] == [2, 1]


class Traffic(TorchDispatchMode):
    """Counts the numbers that operations write."""

    numbers = 0

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        result = op(*args, **(kwargs or {}))
        self.numbers += sum(x.numel() for x in tree_leaves(result) if torch.is_tensor(x))
        return result


def add(level, inputs):
    return inputs.sum(dim=0, keepdim=True)


def test_work_is_linear_in_a_chain_in_the_backward_pass_too():
    def traffic(length):
        graph = Graph.of([chain(length)])
        schedule, leaves = Schedule(graph), torch.ones(length, 8, requires_grad=True)
        with Traffic() as counter:
            states = schedule.upward(leaves, add)
            contexts = schedule.downward(states, states[graph.outputs], lambda _, x, c: x + c)
            contexts[np.arange(length)].sum().backward()
        return counter.numbers

    assert traffic(100) < 2.1 * traffic(50)


def test_a_chain_of_ten_thousand_boxes():
    graph, leaves = Graph.of([chain(10_001)]), torch.ones(10_001, requires_grad=True)
    total = Schedule(graph).upward(leaves, add)[graph.outputs]
    total.backward()
    assert total == 10_001 and (leaves.grad == 1).all()


def test_a_wrong_number_of_states_is_refused():
    schedule = Schedule(Graph.of([chain(3)]))
    with pytest.raises(FunctorialError, match="expected 3 states from the leaves, not 2"):
        schedule.upward(torch.ones(2), add)
    with pytest.raises(FunctorialError, match="expected 1 states from 'right n'"):
        schedule.upward(torch.ones(3), lambda level, inputs: inputs)
