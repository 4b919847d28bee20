"""The command line. Each command imports what it needs, so that ``--help`` is quick."""

import typer

from functorial.cli.parsing import parse
from functorial.cli.shell import command
from functorial.cli.training import train
from functorial.cli.using import evaluate, fill, generate, predict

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


for function in demo, parse, train, predict, evaluate, fill, generate:
    app.command()(command(function))
