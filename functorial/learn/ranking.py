"""The likeliest outcomes of one prediction."""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np
from numpy.typing import NDArray

from functorial.errors import check_count


class Ranking(list[tuple[Any, float]]):
    """(outcome, probability) pairs, the likeliest first. In a notebook it is a row of bars."""

    @staticmethod
    def of(outcomes: Sequence[object], chances: NDArray[np.floating], k: int) -> "Ranking":
        k = min(check_count("k", k), len(chances))
        few = np.flatnonzero((chances >= np.partition(chances, -k)[-k]) & (chances > 0))
        best = few[np.argsort(-chances[few], kind="stable")[:k]]
        return Ranking((outcomes[i], float(chances[i])) for i in best)

    def _repr_html_(self) -> str:
        rows = (
            f'<tr><td>{escape(str(outcome))}</td><td>{chance:.1%}</td><td style="width:12em">'
            f'<div style="background:#4c78a8;height:1em;width:{chance:.1%}"></div></td></tr>'
            for outcome, chance in self
        )
        return f"<table>{''.join(rows)}</table>"
