"""Training curves."""

from typing import TYPE_CHECKING

from functorial.plots import Plottable, figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class History(Plottable, list[dict[str, float]]):
    """For each epoch, its ``epoch``, ``loss`` and, where rows are held out, ``validation_loss``."""

    def plot(self) -> "Figure":
        picture, axes = figure(5, 3)
        epochs = [record["epoch"] for record in self]
        for name in self[0] if self else ():
            if name != "epoch":
                values = [record[name] for record in self]
                axes.plot(epochs, values, label=name.replace("_", " "), marker=".")
                axes.legend(frameon=False)
        axes.set_xlabel("epoch")
        axes.locator_params(axis="x", integer=True)
        return picture
