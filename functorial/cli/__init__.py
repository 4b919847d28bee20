"""The command line. Each command imports what it needs, so that ``--help`` is quick."""

import atexit
import gc

import typer

from functorial.cli.evaluation import evaluate
from functorial.cli.explaining import explain
from functorial.cli.parsing import parse
from functorial.cli.predicting import fill, generate, predict
from functorial.cli.shell import command
from functorial.cli.training import train

app = typer.Typer(
    help="Language models as monoidal functors from grammar.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def demo() -> None:
    """Train two small models on bundled grammars, and show predictions."""
    from functorial.demo import run

    run()


for function in demo, parse, train, predict, evaluate, explain, fill, generate:
    app.command()(command(function))


def main() -> None:
    """The command line as a whole process."""
    # Collecting among torch's many objects would take over a second, half of it on the way out.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    app(prog_name="functorial")
