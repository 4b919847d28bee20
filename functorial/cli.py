"""The command line. Each command imports what it needs, so that ``--help`` is quick."""

import typer

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def main() -> None:
    """Language models as monoidal functors from grammar."""


@app.command()
def demo() -> None:
    """Train a missing-word model and a classifier on bundled grammars, and show predictions."""
    from functorial.demo import run

    run()
