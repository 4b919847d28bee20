"""What makes a function a command: the shared options, the messages, and how it ends."""

import inspect
import os
import re
import sys
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer
from typer import Option

from functorial.errors import FunctorialError
from functorial.files.options import FORMATS, TREEBANKS, Options

_READING = {
    "text": Annotated[
        list[str] | None, Option(help="The column of texts, by name or number. Twice for pairs.")
    ],
    "label": Annotated[
        list[str] | None,
        Option(help="The column of labels, or each of several columns of 0 and 1."),
    ],
    "label_separator": Annotated[str | None, Option(help="What separates a cell's labels.")],
    "format": Annotated[
        str | None, Option(help=f"The file's format: {', '.join(FORMATS + TREEBANKS)}.")
    ],
    "header": Annotated[bool | None, Option(help="Whether a row names the columns.")],
    "quoted": Annotated[bool | None, Option(help="Whether quotation marks enclose cells.")],
    "tagged": Annotated[bool | None, Option(help="Whether words end in tags, as in cooks_TV.")],
    "sheet": Annotated[str | None, Option(help="The workbook's sheet.")],
    "encoding": Annotated[str | None, Option(help="The file's encoding, if not UTF-8.")],
    "language": Annotated[str | None, Option(help="A CoNLL-U file's language, such as fr.")],
}


def command(function: Callable[..., None]) -> Callable[..., None]:
    """A function as a command, which reports a user's mistake in a line.

    A parameter ``reading`` is spelt out as one option for each of the reader's `Options`.
    """
    parameters = dict(inspect.signature(function).parameters)
    reads = parameters.pop("reading", None) is not None
    for name, kind in _READING.items() if reads else ():
        only = inspect.Parameter.KEYWORD_ONLY
        parameters[name] = inspect.Parameter(name, only, default=None, annotation=kind)

    @wraps(function)
    def run(**arguments: Any) -> None:
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
        try:
            if reads:
                arguments["reading"] = Options(**{name: arguments.pop(name) for name in _READING})
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
                function(**arguments)
            sys.stdout.flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for Python's own flush
            raise typer.Exit(141) from None
        except (FunctorialError, OSError) as error:
            tell(f"error: {error}")
            raise typer.Exit(1) from None

    run.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
    run.__annotations__ = {name: parameter.annotation for name, parameter in parameters.items()}
    return run


def tell(message: str) -> None:
    """Say something on standard error, with the reader's options as they are typed here."""
    typed = re.sub(r"the option '(\w+)'", lambda name: f"--{name[1]}".replace("_", "-"), message)
    print(typed, file=sys.stderr)


def say(message: str) -> None:
    """Tell of progress, from only the first of several processes."""
    if os.environ.get("RANK", "0") == "0":
        tell(message)
