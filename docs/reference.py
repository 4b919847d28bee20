"""Writes api.md from the docstrings of the public names."""

import ast
import inspect
import re
from functools import cached_property
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from textwrap import dedent, indent
from typing import Any

PUBLIC = {
    "functorial": "Grammar Parse NeuralFunctor TensorFunctor CircuitFunctor ChannelFunctor "
    "PhraseFunctor Transformer",
    "functorial.learn": "Classifier Regressor MissingWord LanguageModel QuestionAnswering "
    "DisCoWord SPSA load parse_all ParsedCorpus Task Example",
    "functorial.learn.explanation": "Explanation",
    "functorial.learn.tasks.evidence": "Evidence",
    "functorial.learn.settings": "Settings",
    "functorial.learn.estimator": "Estimator",
    "functorial.syntax": "Lexicon Treebank Box Type as_parse Entry read_conllu stream_conllu "
    "read_auto stream_auto",
    "functorial.english": "English",
    "functorial.text": "DisCoCirc Story Question",
    "functorial.tensor": "EncodingNetwork Positive DensityFunctor Semiring",
    "functorial.quantum": "Hardware Noise QuantumSelfAttention",
    "functorial.quantum.circuit": "Circuit Report",
    "functorial.neural": "NeuralFiller",
    "functorial.phrase": "Encoder",
    "functorial.core": "Functor Meanings Tokens Fills Hints Recipe Embedding NetworkFunctor Arrows "
    "Network",
    "functorial.core.vectors": "Vectors",
    "functorial.process": "Graph Schedule Level States",
    "functorial.files": "read",
    "functorial.datasets": "load spans",
}
IN_TWO_PARTS = "Parse", "Task"  # their base has no section of its own
PATH = Path(__file__).with_name("api.md")
TORCH_HOOKS = "get_extra_state", "set_extra_state"


def signature(function: Any) -> str:
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    text = re.sub(r"<function \S*<lambda>[^>]*>", "...", str(inspect.Signature(bare)))
    text = re.sub(r"<\w+ (\w+)[^>]*>", r"\1", text)
    return re.sub(r"Recipe\([^)]*\)", "Recipe(...)", text)


def prose(docstring: str) -> str:
    """A docstring as Markdown, without its examples."""
    paragraphs = []
    for paragraph in inspect.cleandoc(docstring).replace("``", "`").split("\n\n"):
        if paragraph.startswith("Args:"):
            items = dedent(paragraph.removeprefix("Args:\n"))
            paragraph = re.sub(r"^(\w[\w, ]*):", r"- `\1`:", items, flags=re.MULTILINE)
        if not paragraph.startswith(">>>"):
            paragraphs.append(paragraph)
    return "\n\n".join(paragraphs)


def item(name: str, docstring: str) -> str:
    return f"- `{name}`: {indent(prose(docstring), '    ').lstrip()}"


def attributes(cls: type) -> list[str]:
    """Those that the class's body describes, each in a string below it."""
    [definition] = ast.parse(inspect.getsource(cls)).body
    lines = []
    for statement, following in pairwise(definition.body):
        match statement, following:
            case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(docstring))):
                if not name.startswith("_"):
                    lines.append(item(name, docstring))
    return lines


def methods(cls: type) -> list[str]:
    """The class's own methods and properties that have docstrings."""
    lines = []
    for name, member in vars(cls).items():
        value = getattr(cls, name, None)
        if name.startswith("_") or name in TORCH_HOOKS or not value.__doc__:
            continue
        if isinstance(member, property | cached_property):
            lines.append(item(name, value.__doc__))
        elif inspect.isroutine(value) and str(value.__module__).startswith("functorial"):
            lines.append(item(name + signature(value), value.__doc__))
    return lines


def build() -> str:
    parts = ["# API reference", "`python docs/reference.py` writes this page from the docstrings."]
    for module, names in PUBLIC.items():
        for name in names.split():
            value = getattr(import_module(module), name)
            parts += f"## {name}", f"`{module}.{name}{signature(value)}`", prose(value.__doc__)
            classes = [value] if inspect.isclass(value) else []
            classes += value.__bases__ if name in IN_TWO_PARTS else []
            if lines := [line for cls in classes for line in attributes(cls) + methods(cls)]:
                parts.append("\n".join(lines))
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PATH.write_text(build(), encoding="utf-8")
