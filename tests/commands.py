"""Running the command line within a test."""

import csv
import io

from typer.testing import CliRunner

from functorial.cli import app


def invoke(*arguments, input=None):
    return CliRunner().invoke(app, list(map(str, arguments)), input, catch_exceptions=False)


def run(*arguments, input=None, code=0):
    result = invoke(*arguments, input=input)
    assert result.exit_code == code, result.output
    return result.stderr if code else result.stdout


def table(output):
    return list(csv.DictReader(io.StringIO(output, newline="")))
