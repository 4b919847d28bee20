"""Results that show themselves in a notebook, through matplotlib."""

from __future__ import annotations

from io import BytesIO
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Plottable:
    """A result with a picture."""

    def plot(self) -> Figure:
        """A matplotlib figure; its ``savefig`` writes it to a file."""
        raise NotImplementedError

    def _repr_png_(self) -> bytes:
        data = BytesIO()
        self.plot().savefig(data, format="png", dpi=100)
        return data.getvalue()


def figure(width: float, height: float) -> tuple[Figure, Axes]:
    """A figure of this many inches with its axes, which pyplot's global state knows nothing of."""
    from matplotlib.figure import Figure

    picture = Figure(figsize=(width, height), layout="constrained")
    axes = picture.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return picture, axes
