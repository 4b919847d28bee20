"""Decoding the network's scores into tags, dependencies and constituents."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from functorial.english.decoding import best_arcs, best_spans
from functorial.english.network import Chosen, Floats, Labels, Network, Scores, Shown, StandIn
from functorial.english.weights import Weights
from functorial.syntax.dependencies.sentence import Sentence

PREDICATING = {"nsubj", "csubj", "expl", "cop", "aux", "case", "mark"}
"""A noun with such a dependent heads a clause or a prepositional phrase, not a noun phrase."""

NOMINAL = {"NN", "NNS", "NNP", "NNPS", "PRP", "CD", "DT", "WP", "$", "ADD"}
"""The tags that may head a noun phrase."""

BATCH = 64
"""How many sentences go through each step together. That keeps the step's code and data in the
processor's cache, and leaves Python's lock to other threads for longer at a time."""

RULED_OUT = 1e4
"""Taken from the score of a choice that is not allowed."""


class Prompt(NamedTuple):
    """What the network is shown besides the words, and what its parse must agree with.

    The network takes no tags, so it is steered as a reader would be: by other words.
    """

    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    stand_ins: Mapping[int, StandIn] = {}
    """By the position of the word, from 0, as are the `tags` that each may have."""
    tags: Mapping[int, Collection[str]] = {}
    noun_phrase: bool = False


class Request(NamedTuple):
    words: Sequence[str]
    prompt: Prompt


class Reading(NamedTuple):
    sentence: Sentence
    scores: Scores
    """Those of the sentence's own words, before anything was ruled out."""
    prompt: Prompt


class Parser:
    """From the words of a sentence to its best reading. Threads may share it."""

    def __init__(self, weights: Weights) -> None:
        self._network = Network(weights)
        labels = json.loads((weights.folder / "labels.json").read_text(encoding="utf-8"))
        self.tags: list[str] = labels["tags"]
        self._relations = labels["relations"]
        self._phrases = [chain.split("+") for chain in labels["phrases"]]
        self._root = self._relations.index("root")
        self._predicating = np.array(
            [name.split(":")[0] in PREDICATING for name in self._relations]
        )

    def __call__(self, words: Sequence[str], prompt: Prompt) -> Reading:
        (reading,) = self._read([Request(words, prompt)])
        return reading

    def read_all(self, requests: Sequence[Request]) -> Iterator[Reading]:
        """The same for many sentences."""
        for first in range(0, len(requests), BATCH):
            yield from self._read(requests[first : first + BATCH])

    def _read(self, requests: Sequence[Request]) -> list[Reading]:
        prompts = [request.prompt for request in requests]
        scores = list(map(_unframed, self._network.scores(list(map(_framed, requests))), prompts))
        allowed = list(map(self._agreeing, scores, prompts))
        chosen = [Chosen(own.states, best_arcs(own.arcs), best_spans(own.spans)) for own in allowed]
        sentences = map(self._sentence, requests, allowed, chosen, self._network.labels(chosen))
        return list(map(Reading, sentences, scores, prompts))

    def _sentence(
        self, request: Request, scores: Scores, chosen: Chosen, labels: Labels
    ) -> Sentence:
        tags, (relations, phrases), heads = scores.tags, labels, chosen.arcs[:, 1].tolist()
        root = heads.index(0)
        relations[:, self._root] = -np.inf
        relations[root, self._root] = np.inf
        if request.prompt.noun_phrase:
            relations[chosen.arcs[:, 1] == root + 1] -= RULED_OUT * self._predicating
            tags[root] -= RULED_OUT / 2 * ~self.among(NOMINAL)
        chains = zip(phrases.argmax(1).tolist(), chosen.spans.tolist(), strict=True)
        return Sentence(
            tuple(request.words),
            tuple([self.tags[i] for i in tags.argmax(1).tolist()]),
            tuple(heads),
            tuple([self._relations[i] for i in relations.argmax(1).tolist()]),
            tuple([(name, i - 1, j) for chain, (i, j) in chains for name in self._phrases[chain]]),
        )

    def among(self, tags: Collection[str]) -> NDArray[np.bool_]:
        """For each of the parser's tags, whether it is one of these."""
        return np.array([tag in tags for tag in self.tags])

    def _agreeing(self, scores: Scores, prompt: Prompt) -> Scores:
        """The scores of tags and arcs, with what the prompt does not allow ruled out."""
        if not prompt.tags and not prompt.noun_phrase:
            return scores
        tags, arcs = scores.tags.copy(), scores.arcs.copy()
        for position, allowed in prompt.tags.items():
            tags[position] -= RULED_OUT * ~self.among(allowed)
        if prompt.noun_phrase:
            arcs[1:, 0] += log_probability(tags, self.among(NOMINAL))
        return scores._replace(tags=tags, arcs=arcs)


def _framed(request: Request) -> Shown:
    """A sentence between its prompt's words."""
    words, prompt = request
    stand_ins = {len(prompt.before) + i: stand_in for i, stand_in in prompt.stand_ins.items()}
    return Shown([*prompt.before, *words, *prompt.after], stand_ins)


def _unframed(scores: Scores, prompt: Prompt) -> Scores:
    """The scores without those of the prompt's words."""
    if not prompt.before and not prompt.after:
        return scores
    states, tags, arcs, spans = scores
    kept = np.array([0, *range(len(prompt.before) + 1, len(arcs) - len(prompt.after))])
    pairs = np.ix_(kept, kept)
    return Scores(states[kept], tags[kept[1:] - 1], arcs[pairs], spans[pairs])


def log_probability(scores: Floats, chosen: NDArray[np.bool_]) -> Floats:
    """For each row of scores, the log probability of the chosen columns together."""
    total = np.logaddexp.reduce
    return total(scores - RULED_OUT * ~chosen, axis=-1) - total(scores, axis=-1)
