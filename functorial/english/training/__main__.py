"""One command that trains the parser, resumes its training, writes it and scores it."""

from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Annotated

import torch
import typer
from transformers import AutoModel, AutoTokenizer
from typer import Argument, Option

from functorial.english import English
from functorial.english.pieces import Pieces
from functorial.english.training.batches import Corpus
from functorial.english.training.export import export
from functorial.english.training.fit import fit
from functorial.english.training.losses import loss
from functorial.english.training.network import Network
from functorial.english.training.scores import score
from functorial.english.training.treebanks import read
from functorial.errors import FunctorialError

Sources = list[str] | None


def main(
    folder: Annotated[Path, Argument(help="Where the grammar is written, or read from.")],
    train: Annotated[Sources, Option(help="A treebank whose conventions to follow.")] = None,
    extra: Annotated[Sources, Option(help="A treebank with other conventions.")] = None,
    test: Annotated[Sources, Option(help="A treebank to score the grammar on.")] = None,
    checkpoints: Annotated[Path, Option(help="Training resumes from here.")] = Path("checkpoints"),
    encoder: Annotated[str, Option(help="An uncased BERT, by name or folder.")] = (
        "sentence-transformers/all-MiniLM-L12-v2"
    ),
    teacher_layers: Annotated[int, Option(min=1)] = 5,
    teacher_epochs: Annotated[int, Option(min=1)] = 12,
    layers: Annotated[int, Option(min=1)] = 3,
    epochs: Annotated[int, Option(min=0, help="With 0, the teacher is written.")] = 16,
    bfloat16: Annotated[bool, Option(help="Faster, where the processor has it.")] = False,
) -> None:
    """Train a teacher on the first layers of the encoder, then a parser with fewer of them.

    A treebank is a .conllu file, a file of one bracketed tree a line, or A.conllu,A.ptb for two
    annotations of the same words. Files may be gzipped. Without --train, this only scores.
    """
    primary, secondary = (
        [s for name in names or () for s in read(name)] for names in (train, extra)
    )
    tests = {source: read(source) for source in test or ()}
    if train:
        torch.manual_seed(0)
        bert = AutoModel.from_pretrained(encoder)
        if not layers <= teacher_layers <= (most := bert.config.num_hidden_layers):
            raise FunctorialError(f"give --layers <= --teacher-layers <= {most}, the encoder's")
        numbers = AutoTokenizer.from_pretrained(encoder).get_vocab()
        checkpoints.mkdir(parents=True, exist_ok=True)
        vocabulary = "".join(f"{piece}\n" for piece in sorted(numbers, key=numbers.__getitem__))
        (checkpoints / "pieces.txt").write_bytes(vocabulary.encode())
        corpus = Corpus(primary, secondary, Pieces(checkpoints / "pieces.txt"))
        vectors = bert.get_input_embeddings().weight.detach()

        network = teacher = Network(bert, teacher_layers, corpus.labels)
        objective = partial(loss, teacher, None, vectors)
        fit(teacher, objective, corpus, teacher_epochs, checkpoints / "teacher.pt", bfloat16)
        if epochs:
            network = deepcopy(teacher)
            del network.encoder.blocks[layers:]
            objective = partial(loss, network, teacher.eval(), vectors)
            fit(network, objective, corpus, epochs, checkpoints / "parser.pt", bfloat16)
        export(network, vectors, vocabulary, corpus.labels, folder)
    for source, gold in tests.items():
        scores = score(English(folder), gold)
        print(f"{source}: " + ", ".join(f"{name} {value:.2f}" for name, value in scores.items()))


if __name__ == "__main__":
    try:
        typer.run(main)
    except FunctorialError as error:
        raise SystemExit(f"error: {error}") from None
