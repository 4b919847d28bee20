"""The functor into vector spaces, with the tensor product."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING, cast

import numpy as np
from torch import Tensor

from functorial.core import Arrows, NetworkFunctor
from functorial.core.arrows import MakesArrows
from functorial.core.diagrams import BasicType, Diagram
from functorial.core.functor import basic_types
from functorial.core.given import ByHand
from functorial.core.interpreter import NUMBERS, SEMIRINGS, Semiring
from functorial.core.settings import refuse_unused
from functorial.core.vectors import Source, as_setting
from functorial.errors import FunctorialError, check_chance, check_choice, check_count, listing
from functorial.saved import saved
from functorial.syntax import Box, Type, as_parse
from functorial.tensor.forms import FORMS
from functorial.tensor.given import GivenTensors
from functorial.tensor.matrices import REMEDY, EncodingMatrices
from functorial.tensor.positive import Positive

if TYPE_CHECKING:
    from sympy import Expr


@saved("TensorFunctor")
class TensorFunctor(NetworkFunctor):
    """A dimension for each basic type, and a tensor for each word.

    Args:
        ob: Each basic type's dimension: a number, or a tuple for a compound one.
        ar: What gives a box its value: a dict, a function of the box, an `EncodingNetwork`, a
            subclass of `Arrows`, or by default encoding matrices, which the next five arguments
            describe.
        form: How wide words are factorised: "cp", "mps", "spider", or "dense" for not at all.
        rank: The size of a factorised word's inner wires; by default the largest dimension.
        max_dense: The number of entries above which a word is wide.
        vectors: Pretrained word vectors to build on; see `Vectors.load`.
        leak: How far the gates on a word's wires are open at first. With 0 there are none.
        semiring: "relations", "max-product" or a `Semiring`, in place of sums and products.

    >>> from functorial import Grammar
    >>> ps = Grammar({"cats": "n", "dogs": "n", "nap": "n.r s"}).parse_all(["cats nap", "dogs nap"])
    >>> F = TensorFunctor({"n": 3, "s": 2}).extend(ps)
    >>> F(ps).shape, F.word("nap").shape, F.words("n"), F.matrix("n").shape
    (torch.Size([2, 2]), torch.Size([3, 2]), ['cats', 'dogs'], torch.Size([2, 3]))
    """

    remedy = REMEDY

    def __init__(
        self,
        ob: Mapping[BasicType, int | Sequence[int]],
        ar: ByHand | MakesArrows | type[Arrows] | None = None,
        *,
        form: str = "cp",
        rank: int | None = None,
        max_dense: int = 512,
        vectors: Source | None = None,
        leak: float = 0.25,
        semiring: str | Semiring | None = None,
    ) -> None:
        check_choice("form", form, FORMS)
        rank = None if rank is None else check_count("rank", rank)
        max_dense = check_count("max_dense", max_dense, least=0)
        check_chance("leak", leak)
        sizes = basic_types(ob, _dimension)
        dims = {name: _factors(size) for name, size in sizes.items()}
        ring = _semiring(semiring)
        if ar is not None:
            reason = "beside an ar, since it describes the default encoding matrices"
            unused = {"form": form, "rank": rank, "max_dense": max_dense, "vectors": vectors}
            refuse_unused(TensorFunctor, reason, leak=leak, **unused)
        if form in ("spider", "dense"):
            refuse_unused(TensorFunctor, f"with form={form!r}", rank=rank)
        vectors = as_setting(vectors)
        arrows: Arrows
        if ar is None:
            arrows = EncodingMatrices(dims, form, rank, max_dense, vectors, leak)
        elif isinstance(ar, type) and issubclass(ar, Arrows):
            arrows = ar(dims)
        elif isinstance(ar, MakesArrows):
            arrows = ar.arrows(dims)
        elif isinstance(ar, Arrows):
            raise FunctorialError(f"give the class as ar, as in ar={type(ar).__name__}")
        else:
            arrows = GivenTensors(dims, cast(ByHand, ar), ring)
            ar = arrows.given.source
        super().__init__(
            arrows,
            ob=sizes,
            ar=ar,
            form=form,
            rank=rank,
            max_dense=max_dense,
            vectors=vectors,
            leak=leak,
            semiring=semiring,
        )
        self.semiring = ring

    def positive(self, chain: Type, closed: bool) -> "TensorFunctor":
        """The functor that a language model trains: a copy with `Positive` tensors, in which the
        type ``chain`` is as wide as any. One that has that type already is copied as it is."""
        settings = self.get_params(deep=False)
        ob, ar, rank = settings.pop("ob"), settings.pop("ar"), settings.pop("rank")
        if not isinstance(ar, Positive | None):
            raise FunctorialError(
                "a language model learns non-negative tensors, so it needs a TensorFunctor whose "
                "ar is not given, or is Positive"
            )
        if chain in ob:
            return deepcopy(self)
        defaults = TensorFunctor(ob).get_params(deep=False)
        if unused := [name for name, value in settings.items() if value != defaults[name]]:
            raise FunctorialError(f"a language model cannot use the functor's {listing(unused)}")
        widest = max(int(np.prod(size)) for size in ob.values())
        ar = replace(ar or Positive(rank), closed=closed)
        return TensorFunctor(ob | {str(chain): widest}, ar).to(self._like)

    def symbolic(self, diagram: Diagram) -> "Expr":
        """The value as a sympy formula in the entries of the tensors that `word` gives.

        The open wires have the indices ``i0``, ``i1``, ..., and the cups ``k0``, ``k1``, ...
        """
        from functorial.tensor.formulas import formula  # sympy is slow to import

        if self.semiring != NUMBERS:
            raise FunctorialError("a formula has the usual sums and products only")
        return formula(as_parse(diagram), self.ar)

    def words(self, type: str) -> list[str]:
        """The known words of a type, in the order of the rows of its `matrix`."""
        return [box.name for box in self.vocabulary if box.signature == Type(type)]

    def matrix(self, type: str) -> Tensor:
        """The encoding matrix of a type: a row for each of its `words`, that word's flat tensor.

        Where the type is factorised, a row is the word's own factor; `word` gives it whole.
        """
        if not (words := self.words(type)):
            types = listing(dict.fromkeys(box.signature for box in self.vocabulary)) or "none"
            raise FunctorialError(f"no word has the type {type!r}; the known types are {types}")
        return self.rows([[Box.word(word, type) for word in words]])[0]


def _dimension(name: str, size: object) -> int | tuple[int, ...]:
    size = getattr(size, "inside", size)  # a DisCoPy Dim
    if isinstance(size, tuple | list):
        return tuple(check_count(f"a dimension of {name}", factor) for factor in size) or 1
    return check_count(f"the dimension of {name}", size)


def _factors(size: int | tuple[int, ...]) -> tuple[int, ...]:
    """A dimension as a product, with no factor of 1."""
    return tuple(factor for factor in np.ravel(size).tolist() if factor > 1)


def _semiring(semiring: str | Semiring | None) -> Semiring:
    if isinstance(semiring, Semiring | None):
        return semiring or NUMBERS
    check_choice("semiring", semiring, SEMIRINGS)
    return SEMIRINGS[semiring]
