import subprocess
import sys

from typer.testing import CliRunner

from functorial.cli import app


def test_importing_and_parsing_load_no_heavy_library():
    code = (
        "import sys, functorial.cli; functorial.Grammar.load('animals').corpus();"
        "functorial.Grammar.load('animals').parse('owls hoot');"
        "print({'torch', 'numpy', 'discopy', 'lambeq', 'pennylane', 'sympy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_demo():
    result = CliRunner().invoke(app, ["demo"])
    assert result.exit_code == 0
    assert "unseen sentences: 100%" in result.output and "otters eat ___" in result.output
