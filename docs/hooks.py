"""Lays the site out as the checkout is, so that a page's links work in both."""

from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from nbconvert import MarkdownExporter

ROOT = Path(__file__).parents[1]
PUBLISHED = [
    "README.md",
    "CHANGELOG.md",
    "LICENSE",
    "benchmarks/*.py",
    "docs/*.css",
    "docs/*.md",
    "docs/*.svg",
    "functorial/models/README.md",
    "grammars/*/README.md",
    "notebooks/README.md",
]


class Notebook(File):
    """A page that keeps its notebook's name, by which other pages link to it."""

    def is_documentation_page(self) -> bool:
        return True


def on_files(files: Files, config: MkDocsConfig) -> Files:
    published = [file for file in files if file.src_dir != config.docs_dir]  # the theme's
    for pattern in PUBLISHED:
        for path in ROOT.glob(pattern):
            published.append(File.generated(config, _name(path), abs_src_path=str(path)))
    for path in ROOT.glob("notebooks/*.ipynb"):
        published += _notebook(path, config)
    return Files(published)


def _name(path: Path) -> str:
    return path.relative_to(ROOT).as_posix()


def _notebook(path: Path, config: MkDocsConfig) -> list[File]:
    """A notebook's page, and the pictures among its stored outputs."""
    text, resources = MarkdownExporter().from_filename(str(path), {"unique_key": path.stem})
    files: list[File] = [Notebook.generated(config, _name(path), content=text)]
    for name, picture in resources["outputs"].items():
        files.append(File.generated(config, _name(path.with_name(name)), content=picture))
    return files
