"""Sentence ends in the running text of EWT and GUM, beside spaCy's and NLTK's splitters.

    python benchmarks/sentence_ends.py DATA

DATA holds `treebanks/{ewt,gum}/test.conllu.gz`. NLTK needs its `punkt_tab` data. A passage is a
paragraph of EWT or a document of GUM, and its own start and end are not scored.
"""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated

import spacy
import typer
from nltk.tokenize import PunktTokenizer

from functorial.english.sentences import sentences
from functorial.english.training.stops import STYLES, running_text
from functorial.english.training.treebanks import passages

Splitter = Callable[[str], Iterable[int]]
"""From a text to where its sentences start."""


def splitters(model: str) -> dict[str, Splitter]:
    unused = ["ner", "lemmatizer", "tagger", "attribute_ruler"]
    parser = spacy.load(model, exclude=unused)
    senter = spacy.load(model, exclude=[*unused, "parser", "tok2vec"])
    senter.enable_pipe("senter")
    punkt = PunktTokenizer()
    return {
        "English": lambda text: [tokens[0][0] for tokens in sentences(text)],
        "NLTK's Punkt": lambda text: [start for start, _ in punkt.span_tokenize(text)],
        "spaCy's parser": lambda text: [span.start_char for span in parser(text).sents],
        "spaCy's senter": lambda text: [span.start_char for span in senter(text).sents],
    }


def report(split: Splitter, texts: Iterable[tuple[str, set[int]]]) -> str:
    shared = right = found = 0
    for text, starts in texts:
        guessed = set(split(text)) - {0}
        shared += len(guessed & starts)
        right += len(starts)
        found += len(guessed)
    precision, recall, f1 = shared / found, shared / right, 2 * shared / (found + right)
    return f"precision {precision:.1%}, recall {recall:.1%}, F1 {f1:.1%}"


def main(
    data: Path,
    split: str = "test",
    spacy_model: Annotated[str, typer.Option(help="A name or a folder.")] = "en_core_web_sm",
) -> None:
    tools = splitters(spacy_model)
    for treebank in "ewt", "gum":
        gold = passages(data / f"treebanks/{treebank}/{split}.conllu.gz")
        for style in "as written", "lower case, spaced":
            texts = [running_text(list(map(STYLES[style], passage))) for passage in gold]
            for name, tool in tools.items():
                print(f"{treebank}, {style}, {name}: {report(tool, texts)}")


if __name__ == "__main__":
    typer.run(main)
