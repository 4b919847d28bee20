"""Speed and memory of NeuralFunctor on one thread, beside a Tree-LSTM in plain torch."""

from collections.abc import Sequence
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import torch
from common import main, peak_gigabytes, report, throughput
from torch import Tensor, nn

from functorial import Grammar, NeuralFunctor, Parse, datasets, learn
from functorial.process import Graph, Schedule
from functorial.syntax import Box, Type
from functorial.syntax.wiring import Wiring

WIDTH = 128


class TreeLSTM(nn.Module):
    """The binary Tree-LSTM of Tai, Socher and Manning (2015), with one call for each depth."""

    def __init__(self, words: int) -> None:
        super().__init__()
        self.words = nn.Embedding(words, WIDTH, sparse=True)
        self.leaf, self.node = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(2 * WIDTH, 5 * WIDTH)
        self.head = nn.Linear(WIDTH, 2)

    def forward(self, words: Tensor, schedule: Schedule) -> Tensor:
        cell, output = self.leaf(self.words(words)).chunk(2, dim=1)
        states = torch.zeros(schedule.graph.wires, 2, WIDTH)
        states[: len(words)] = torch.stack([output.sigmoid() * cell.tanh(), cell], dim=1)
        for level in schedule.levels:
            children = states.index_select(0, torch.from_numpy(level.reads))
            hidden, cells = children.view(-1, 2, 2, WIDTH).unbind(dim=2)
            gates, update = self.node(hidden.flatten(1)).split([4 * WIDTH, WIDTH], dim=1)
            left, right, enter, leave = gates.sigmoid().chunk(4, dim=1)
            cell = left * cells[:, 0] + right * cells[:, 1] + enter * update.tanh()
            new = torch.stack([leave * cell.tanh(), cell], dim=1)
            states.index_copy_(0, torch.from_numpy(level.writes), new)
        return self.head(states[schedule.graph.outputs, 0])


class Reviews(NamedTuple):
    parses: Sequence[Parse]
    labels: Sequence[Any]


def tree_lstm_rate(reviews: Reviews, batch_size: int) -> float:
    """Sentences a second, on the same trees. Its levels are found by our own schedule."""
    words = dict.fromkeys(word for parse in reviews.parses for word in parse.tokens)
    numbers = {word: number for number, word in enumerate(words)}
    model = TreeLSTM(len(numbers))
    rows, *dense = model.parameters()
    optimisers = torch.optim.SparseAdam([rows]), torch.optim.Adam(dense, fused=True)

    def step(batch: Sequence[tuple[Parse, int]]) -> None:
        parses, labels = zip(*batch, strict=True)
        graph = Graph.of(parses)
        scores = model(torch.tensor([numbers[word] for word in graph.words]), Schedule(graph))
        nn.functional.cross_entropy(scores, torch.tensor(labels)).backward()
        for optimiser in optimisers:
            optimiser.step()
            optimiser.zero_grad()

    return throughput(step, list(zip(*reviews, strict=True)), batch_size, passes=3)


def our_rate(reviews: Reviews, functor: NeuralFunctor) -> float:
    """Sentences a second in the median epoch of an ordinary fit."""
    ends: list[float] = []
    note = [lambda model, record: ends.append(perf_counter())]
    learn.Classifier(functor, validation_fraction=0, callbacks=note).fit(*reviews)
    return len(reviews.parses) / np.median(np.diff(ends))


def training(data: Path) -> None:
    texts, labels = datasets.load("mr", "train", data)
    reviews = Reviews(Grammar.load("english").parse_all(texts), labels)
    theirs = tree_lstm_rate(reviews, NeuralFunctor.hints.texts.batch_size)
    report("Tree-LSTM, which has no pretrained vectors: sentences a second", f"{theirs:,.0f}")
    for vectors in None, "english":
        ours = our_rate(reviews, NeuralFunctor(WIDTH, vectors=vectors))
        report(f"NeuralFunctor(vectors={vectors!r})", f"{ours:,.0f} ({ours / theirs:.1f} times)")


def fit(data: Path) -> None:
    """Run this alone, since the peak is that of the process."""
    start = perf_counter()
    learn.Classifier(NeuralFunctor()).fit(*datasets.load("mr", "train", data))
    report("all of MR, from text", f"{perf_counter() - start:.1f} s, {peak_gigabytes():.2f} GB")


def chains(data: Path) -> None:
    """The executor itself, on boxes that the compiled loop does not take."""
    wire, F = Type("w"), NeuralFunctor(WIDTH, vectors=None)
    for length in 100, 1000, 10_000:
        wiring = Wiring()
        ends = wiring.add(Box.word("start", wire))
        for _ in range(length):
            ends = wiring.add(Box("step", wire, wire, "box"), ends)
        chain = wiring.finish(ends, wire)
        start = perf_counter()
        F.extend(chain)(chain).sum().backward()
        report(f"a chain of {length:,} boxes, there and back", f"{perf_counter() - start:.2f} s")


if __name__ == "__main__":
    torch.set_num_threads(1)
    main(__doc__, fit, training, chains)
