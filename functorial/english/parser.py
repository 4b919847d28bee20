"""Decoding the network's scores into tags, dependencies and constituents."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from functorial.english.decoding import best_arcs, best_spans
from functorial.english.network import Floats, Network, Scores, StandIn
from functorial.english.weights import Weights
from functorial.syntax.dependencies.sentence import Sentence

PREDICATING = {"nsubj", "csubj", "expl", "cop", "aux", "case", "mark"}
"""A noun with such a dependent heads a clause or a prepositional phrase, not a noun phrase."""

NOMINAL = {"NN", "NNS", "NNP", "NNPS", "PRP", "CD", "DT", "WP", "$", "ADD"}
"""The tags that may head a noun phrase."""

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
        scores = self._scores(words, prompt)
        tags, arc_scores = self._agreeing(scores, prompt)
        arcs, spans = best_arcs(arc_scores), best_spans(scores.spans)
        relations, phrases = self._network.labels(scores.states, arcs, spans)
        heads = arcs[:, 1]
        relations[:, self._root] = np.where(heads == 0, np.inf, -np.inf)
        if prompt.noun_phrase:
            relations[heads == heads.argmin() + 1] -= RULED_OUT * self._predicating
            tags[heads.argmin()] -= RULED_OUT / 2 * ~self.among(NOMINAL)
        chains = zip(phrases.argmax(1).tolist(), spans.tolist(), strict=True)
        sentence = Sentence(
            tuple(words),
            tuple([self.tags[i] for i in tags.argmax(1).tolist()]),
            tuple(heads.tolist()),
            tuple([self._relations[i] for i in relations.argmax(1).tolist()]),
            tuple([(name, i - 1, j) for chain, (i, j) in chains for name in self._phrases[chain]]),
        )
        return Reading(sentence, scores, prompt)

    def among(self, tags: Collection[str]) -> NDArray[np.bool_]:
        """For each of the parser's tags, whether it is one of these."""
        return np.array([tag in tags for tag in self.tags])

    def _scores(self, words: Sequence[str], prompt: Prompt) -> Scores:
        skipped = len(prompt.before)
        stand_ins = {skipped + i: stand_in for i, stand_in in prompt.stand_ins.items()}
        scores = self._network.scores([*prompt.before, *words, *prompt.after], stand_ins)
        if not prompt.before and not prompt.after:
            return scores
        kept = np.array([0, *range(skipped + 1, skipped + len(words) + 1)])
        pairs = np.ix_(kept, kept)
        states, tags, arcs, spans = scores
        return Scores(states[kept], tags[kept[1:] - 1], arcs[pairs], spans[pairs])

    def _agreeing(self, scores: Scores, prompt: Prompt) -> tuple[Floats, Floats]:
        """The scores of tags and arcs, with what the prompt does not allow ruled out."""
        if not prompt.tags and not prompt.noun_phrase:
            return scores.tags, scores.arcs
        tags, arcs = scores.tags.copy(), scores.arcs.copy()
        for position, allowed in prompt.tags.items():
            tags[position] -= RULED_OUT * ~self.among(allowed)
        if prompt.noun_phrase:
            arcs[1:, 0] += log_probability(tags, self.among(NOMINAL))
        return tags, arcs


def log_probability(scores: Floats, chosen: NDArray[np.bool_]) -> Floats:
    """For each row of scores, the log probability of the chosen columns together."""
    total = np.logaddexp.reduce
    return total(scores - RULED_OUT * ~chosen, axis=-1) - total(scores, axis=-1)
