"""A vector for each word, whatever its type and letter case."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from functorial.core import noise, scratch
from functorial.core.plan import Ints
from functorial.core.scratch import Lock, Memo, Numbering
from functorial.core.table import MISSING, Table
from functorial.core.vectors import Floats, Source, Vectors
from functorial.errors import FunctorialError
from functorial.syntax import Parse
from functorial.syntax.languages import UNDETERMINED


class Embedding(nn.Module):
    """The sum of a word's own trainable vector, if it is known, and of its pretrained one.

    A functor calls `read`, from any number of threads. An `Arrows` instead takes an `address`
    for each word, and later calls the embedding on many of those.

    Args:
        width: The size of the result.
        spread: The size of the noise that an own vector starts as.
        rate: The learning rate of the own vectors.
        vectors: Anything that `Vectors.load` takes, or None.
        projection_rate: That of a linear map from the pretrained vector, at unit length.
            With None there is no map, and the vector's first numbers are taken as they are.
        projection_spread: The size of that map's first weights.
        drops_pretrained: Whether dropout also acts on the pretrained vector, before the map.

    >>> embedding = Embedding(2, 0.0, 0.01, {"cat": [3, 4]}, projection_rate=None)
    >>> embedding.read(["Cat", "dog"]).tolist()
    [[3.0, 4.0], [0.0, 0.0]]
    """

    def __init__(
        self,
        width: int,
        spread: float,
        rate: float,
        vectors: Source | None,
        projection_rate: float | None,
        projection_spread: float = 0.0,
        drops_pretrained: bool = False,
    ) -> None:
        super().__init__()
        self.width, self.spread, self.drops_pretrained = width, spread, drops_pretrained
        self.table = Table(width, settling=2)  # or common words would drown the rest in noise
        self.table.learning_rate = rate
        self.vectors = None if vectors is None else Vectors.load(vectors)
        self.dropout = 0.0
        """The chance of dropping an entry. The training loop sets this."""
        self.projection = None
        if self.vectors is not None and projection_rate is not None:
            self.learning_rate = projection_rate
            start = torch.randn(
                self.vectors.width, width, generator=torch.Generator().manual_seed(0)
            )
            self.projection = nn.Parameter(projection_spread * start)
        self._rows: dict[str, int] = {}
        self._lock = Lock()
        self.forget()

    def grow(self, words: Iterable[str], generator: torch.Generator | None = None) -> None:
        """Give own vectors to the words that have none."""
        new = [word for word in dict.fromkeys(map(str.lower, words)) if word not in self._rows]
        rows = torch.randn(len(new), self.width, generator=generator)
        first = self.table.append(rows.mul_(self.spread))
        self._rows.update((word, row) for row, word in enumerate(new, start=first))
        self.forget()

    def read(self, words: Sequence[str]) -> Tensor:
        """[words, width]: the vectors of any words."""
        place_of = {word: place for place, word in enumerate(dict.fromkeys(words))}
        places = np.fromiter(map(place_of.__getitem__, words), np.int64, len(words))
        with self._lock:
            if self.remembered > len(self._rows) + scratch.UNKNOWN_WORDS:
                self.forget()
            known = self._spellings
            known.update((word, self.address(word)) for word in place_of if word not in known)
            distinct = self(np.fromiter(map(known.__getitem__, place_of), np.int64, len(place_of)))
        return distinct.index_select(0, torch.as_tensor(places, device=distinct.device))

    def check_language(self, parses: Iterable[Parse]) -> None:
        """Refuse texts in another language than that of the pretrained vectors."""
        served = None if self.vectors is None else self.vectors.language
        for parse in parses if served else ():
            if parse.language not in (None, served):
                doubt = f", or language={served!r} to its grammar if it is in that language"
                raise FunctorialError(
                    f"{parse!r} has the language {parse.language!r}, but the word vectors are for "
                    f"{served!r}: give the functor vectors=None or vectors of that language"
                    + (doubt if parse.language == UNDETERMINED else "")
                )

    def address(self, word: str) -> int:
        """A number for a word, which holds until the next `forget`."""
        if not word:  # a blank says nothing
            return MISSING
        if self.vectors is None:
            return self._rows.get(word.lower(), MISSING)
        return self._met.number(word.lower())

    def forget(self) -> None:
        """Drop the addresses given so far."""
        self._met = _Met()
        self._spellings: Memo[str, int] = Memo()  # the addresses of the words that were read

    @property
    def remembered(self) -> int:
        """How many spellings `read` has kept the addresses of."""
        return len(self._spellings)

    def forward(self, addresses: Ints) -> Tensor:
        """The vectors at these addresses, and zeros for the `MISSING` ones."""
        if self.vectors is None:
            return noise.dropout(self.table(addresses), addresses, self.dropout)
        met = self._met
        waiting = met.things[met.filled :]
        if waiting or not len(met.rows):
            rows = [self._rows.get(word, MISSING) for word in waiting]
            met.fill(rows, self._pretrained(self.vectors, waiting))
        own = self.table(met.rows[addresses])
        fixed = torch.from_numpy(met.pretrained.take(addresses, axis=0)).to(own)
        if self.drops_pretrained:
            fixed = noise.dropout(fixed, met.rows[addresses], self.dropout)
        total = own + fixed if self.projection is None else own.addmm(fixed, self.projection)
        return noise.dropout(total, met.rows[addresses], self.dropout)

    def _pretrained(self, vectors: Vectors, words: Sequence[str]) -> Floats:
        found = vectors(words)
        if self.projection is None:
            return found[:, np.arange(self.width) % vectors.width]
        return found / np.linalg.norm(found, axis=1, keepdims=True).clip(min=1e-12)


class _Met(Numbering[str]):
    """The words that have addresses, with each one's row in the table and its pretrained vector.

    The arrays end in a spare entry, which the address `MISSING` reads.
    """

    def __init__(self) -> None:
        super().__init__()
        self.filled = 0
        self.rows = np.zeros(0, np.int64)
        self.pretrained = np.zeros((0, 0), np.float32)

    def fill(self, rows: Sequence[int], pretrained: Floats) -> None:
        """Note those of the words that were numbered since the last time."""
        if len(self) >= len(self.rows):
            more = 2 * len(self) + 1 - len(self.rows)
            before = self.pretrained.reshape(-1, pretrained.shape[1])
            self.pretrained = np.pad(before, ((0, more), (0, 0)))
            self.rows = np.pad(self.rows, (0, more), constant_values=MISSING)
        self.rows[self.filled : len(self)] = rows
        self.pretrained[self.filled : len(self)] = pretrained
        self.filled = len(self)
