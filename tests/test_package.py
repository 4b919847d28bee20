import subprocess
import sys


def test_importing_and_parsing_load_no_heavy_library():
    code = (
        "import sys, functorial.cli; functorial.Grammar.load('animals').corpus();"
        "functorial.Grammar.load('animals').parse('owls hoot');"
        "print({'torch', 'numpy', 'discopy', 'lambeq', 'pennylane', 'sympy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_demo_runs_without_numba():
    code = (
        "import sys; from functorial import cli, jit; jit._ExactKernel.patience = 60;"
        "sys.modules['numba'] = None; cli.app(['demo'])"
    )
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "unseen sentences: 100%" in output and "capital" in output
