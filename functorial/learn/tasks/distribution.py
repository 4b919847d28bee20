"""What a language model needs of the way in which its functor gives texts their probabilities."""

from collections import Counter
from collections.abc import Iterable, Sequence
from random import Random
from typing import Any, Protocol, TypeVar

from torch import Tensor

from functorial.learn.explanation import Explanation
from functorial.learn.ranking import Ranking
from functorial.syntax import Parse

UNKNOWN = "<unk>"
Target = TypeVar("Target", bound=Any)


class Distribution(Protocol[Target]):
    """Over texts with their structures: `Contracted` for tensors, and `Derived` for networks."""

    @staticmethod
    def words_of(parse: Parse) -> Sequence[str]:
        """The words that it generates."""

    def target(self, parse: Parse) -> Target:
        """What `loss` needs of a training text."""

    def loss(self, targets: Sequence[Target]) -> Tensor:
        """The summed loss of some texts."""

    def log_probabilities(self, parses: Sequence[Parse]) -> Tensor:
        """[texts], with any holes summed over."""

    def directions(self, parses: Sequence[Parse]) -> Tensor:
        """[texts, size]: their meanings, at unit length."""

    def explain(self, parse: Parse) -> Explanation:
        """The log-probability of each word and phrase."""

    def top(self, template: Parse, k: int) -> Ranking:
        """The likeliest fillings of all the holes together."""

    def sample(self, n: int, template: Parse | None, random: Random) -> list[str]:
        """Texts with no `UNKNOWN`, free or with a template's holes filled."""


def vocabulary(texts: Iterable[Sequence[str]], min_count: int) -> list[str]:
    """The words that come often enough, the commonest first, and then `UNKNOWN` for the rest.

    >>> vocabulary([["a", "b", "c"], ["c", "b", "c"]], min_count=2)
    ['c', 'b', '<unk>']
    """
    counts = Counter(word for text in texts for word in text if word != UNKNOWN)
    return [*(word for word, count in counts.most_common() if count >= min_count), UNKNOWN]
