"""What training minimises, summed over the words of a batch."""

import torch
from torch import Tensor
from torch.nn import functional

from functorial.english.training.batches import Batch
from functorial.english.training.network import DROPOUT, Network

STATE_WEIGHT = 0.03
"""Of the squared distance between a word's state and the teacher's."""


def loss(network: Network, teacher: Network | None, vectors: Tensor, batch: Batch) -> Tensor:
    """The errors against each layer that the sentences have, and against the teacher if any."""
    padding = torch.where(batch.pieces == 0, -1e4, 0.0)[:, None, None].bfloat16()
    inputs = vectors[batch.pieces], batch.cases, batch.firsts, batch.lasts, padding
    exact = network.encoder(*inputs)
    states = functional.dropout(exact, DROPOUT)
    arcs, spans = network.arcs(states)[..., :-1], network.spans(states).float()
    length = states.shape[1]

    words, tags = batch.tags.unbind(1)
    total = _choice(network.tags(states).flatten(0, 1)[words], tags) / 2
    if len(batch.arcs):
        words, heads, relations = batch.arcs.unbind(1)
        total += _choice(arcs.flatten(0, 1)[words], heads % length)
        total += _choice(network.relations(states, batch.arcs[:, :2]), relations)
    if len(batch.spans):
        firsts, lasts, phrases = batch.spans.unbind(1)
        gold = torch.zeros_like(spans)
        gold[firsts // length, firsts % length, lasts % length] = 1
        rows = (firsts // length).unique()
        total += _brackets(spans[rows], gold[rows]) / 2
        total += _choice(network.phrases(states, batch.spans[:, :2]), phrases) / 2
    if teacher is not None:
        with torch.no_grad():
            taught = teacher.encoder(*inputs)
            heads = teacher.arcs(taught)[:, 1:-1, :-1].float().softmax(-1)
            brackets = teacher.spans(taught).float().sigmoid()
        total += _choice(arcs[:, 1:-1].flatten(0, 1), heads.flatten(0, 1))
        total += _brackets(spans, brackets) / 2
        total += (exact - taught).square().sum() * STATE_WEIGHT
    return total


def _choice(scores: Tensor, targets: Tensor) -> Tensor:
    return functional.cross_entropy(scores.float(), targets, reduction="sum")


def _brackets(scores: Tensor, targets: Tensor) -> Tensor:
    """Each span is a yes-or-no question: is it a constituent?"""
    errors = functional.binary_cross_entropy_with_logits(scores, targets, reduction="none")
    return errors[:, 1:-1, 1:-1].triu().sum()
