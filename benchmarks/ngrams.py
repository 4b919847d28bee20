"""The counting models that the language models are compared with."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from functorial import Parse

EDGE = "<edge>"
DISCOUNT = 0.75


class Neighbours:
    """Fills a hole by counts of its left and right neighbour, among the words of its type."""

    def __init__(self, parses: Iterable[Parse]) -> None:
        self.by_type: dict[str | None, Counter[str]] = defaultdict(Counter)
        self.beside: dict[tuple[str | None, ...], Counter[str]] = defaultdict(Counter)
        for parse in parses:
            row = [EDGE, *parse.words, EDGE]
            for left, word, right, type in zip(row, row[1:], row[2:], parse.types, strict=False):
                self.by_type[type][word] += 1
                self.by_type[None][word] += 1
                for key in (left, None), (None, right), (left, right):
                    self.beside[key][word] += 1

    def predict(self, words: Sequence[str], position: int, type: str | None) -> str:
        """The best by the pair of neighbours, and among equals by the two apart."""
        row = [EDGE, *words, EDGE]
        left, right = row[position], row[position + 2]
        both, before, after = (self.beside[k] for k in ((left, right), (left, None), (None, right)))
        counts, overall = self.by_type.get(type) or self.by_type[None], self.by_type[None]
        pool = [w for w in {*before, *after} if w in counts] or [counts.most_common(1)[0][0]]

        def score(word: str) -> tuple[float, ...]:
            apart = (before[word] + 0.01) * (after[word] + 0.01) * counts[word] / overall[word] ** 2
            return both[word], apart

        return max(sorted(pool), key=score)


class KneserNey:
    """An interpolated trigram model."""

    def __init__(self, sentences: Iterable[Sequence[str]], vocabulary: int) -> None:
        grams = Counter(gram for sentence in sentences for gram in trigrams(sentence))
        self.floor = 1 / (vocabulary + 1)
        self.tables: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        for _ in range(3):
            for gram, count in grams.items():
                self.tables[gram[:-1]][gram[-1]] = count
            grams = Counter(gram[1:] for gram in grams)  # in how many contexts each was seen

    def probability(self, gram: tuple[str, ...]) -> float:
        lower = self.probability(gram[1:]) if len(gram) > 1 else self.floor
        if not (seen := self.tables.get(gram[:-1])):
            return lower
        return (max(seen[gram[-1]] - DISCOUNT, 0) + DISCOUNT * len(seen) * lower) / seen.total()

    def perplexity(self, sentences: Iterable[Sequence[str]]) -> float:
        logs = [math.log(self.probability(g)) for sentence in sentences for g in trigrams(sentence)]
        return math.exp(-sum(logs) / len(logs))


def trigrams(words: Sequence[str]) -> Iterable[tuple[str, ...]]:
    row = [EDGE, EDGE, *words, EDGE]
    return zip(row, row[1:], row[2:], strict=False)
