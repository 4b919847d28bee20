"""Writes api.md from the docstrings of the public names."""

import inspect
import re
from importlib import import_module
from pathlib import Path
from textwrap import dedent, indent
from typing import Any

PUBLIC = {
    "functorial": "Grammar Parse NeuralFunctor TensorFunctor CircuitFunctor ChannelFunctor "
    "PhraseFunctor Transformer",
    "functorial.learn": "Classifier Regressor MissingWord LanguageModel QuestionAnswering "
    "DisCoWord SPSA load parse_all ParsedCorpus Task Example",
    "functorial.learn.settings": "Settings",
    "functorial.learn.estimator": "Estimator",
    "functorial.syntax": "Lexicon Treebank Box Type as_parse Entry read_conllu stream_conllu "
    "read_auto stream_auto",
    "functorial.english": "English",
    "functorial.text": "DisCoCirc Story Question",
    "functorial.tensor": "EncodingNetwork Positive DensityFunctor Semiring",
    "functorial.quantum": "Hardware Noise QuantumSelfAttention",
    "functorial.quantum.circuit": "Circuit Report",
    "functorial.phrase": "Encoder",
    "functorial.core": "Functor Meanings Tokens Fills Hints Recipe Embedding NetworkFunctor Arrows "
    "Network",
    "functorial.core.vectors": "Vectors",
    "functorial.process": "Graph Schedule Level States",
    "functorial.files": "read",
    "functorial.datasets": "load spans",
}
PATH = Path(__file__).with_name("api.md")


def signature(function: Any) -> str:
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return re.sub(r"<\w+ (\w+)[^>]*>", r"\1", str(inspect.Signature(bare)))


def prose(value: Any) -> str:
    """A docstring as Markdown, without its examples."""
    paragraphs = []
    for paragraph in inspect.cleandoc(value.__doc__).replace("``", "`").split("\n\n"):
        if paragraph.startswith("Args:"):
            items = dedent(paragraph.removeprefix("Args:\n"))
            paragraph = re.sub(r"^(\w[\w, ]*):", r"- `\1`:", items, flags=re.MULTILINE)
        if not paragraph.startswith(">>>"):
            paragraphs.append(paragraph)
    return "\n\n".join(paragraphs)


def members(cls: type) -> list[str]:
    lines = []
    for name, member in vars(cls).items():
        value = getattr(cls, name, None)
        ours = inspect.isroutine(value) and str(value.__module__).startswith("functorial")
        if (ours or isinstance(member, property)) and value.__doc__ and not name.startswith("_"):
            call = signature(value) if ours else ""
            lines.append(f"- `{name}{call}`: {indent(prose(value), '  ').lstrip()}")
    return lines


def build() -> str:
    parts = ["# API reference", "`python docs/reference.py` writes this page from the docstrings."]
    for module, names in PUBLIC.items():
        for name in names.split():
            value = getattr(import_module(module), name)
            parts += f"## {name}", f"`{module}.{name}{signature(value)}`", prose(value)
            if inspect.isclass(value) and (lines := members(value)):
                parts.append("\n".join(lines))
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PATH.write_text(build(), encoding="utf-8")
