"""Train the bundled missing-word models, or your own, from English text files.

Stopped at any point, the same command goes on from the work that it has kept.
"""

import argparse
import json
from itertools import chain, islice
from pathlib import Path

import torch

from functorial import FunctorialError, NeuralFunctor, files, learn
from functorial.english import English
from functorial.neural import NeuralFiller

DIM = 256


def main() -> None:
    parser = argparse.ArgumentParser("python -m functorial.models", description=__doc__)
    parser.add_argument("model", choices=["english", "english-tensors"])
    parser.add_argument("files", nargs="*", type=Path, help="texts; none to reuse --work's corpus")
    parser.add_argument("--out", type=Path, required=True, help="the model's folder")
    parser.add_argument("--work", type=Path, required=True, help="a folder for unfinished work")
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--batch-size", type=int, help="texts in a step")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--jobs", type=int, default=1, help="processes that parse and teach")
    parser.add_argument("--teacher", help="a Hugging Face encoder, for the meanings of texts")
    parser.add_argument("--prefix", default="", help="what the teacher expects before a text")
    arguments = parser.parse_args()
    torch.set_float32_matmul_precision("high")
    try:
        train(arguments).save(arguments.out, compact=True)
    except FunctorialError as error:
        parser.exit(1, f"error: {error}\n")


def train(arguments: argparse.Namespace) -> learn.MissingWord:
    model = learn.MissingWord(
        NeuralFunctor(DIM, hidden=384, gates=DIM, update=True),
        backend=NeuralFiller(DIM, width=384, layers=2, size=192),
        grammar=English(readings=1),
        epochs=arguments.epochs,
        batch_size=arguments.batch_size,
        callbacks=[lambda _, record: print(json.dumps(record), flush=True)],
        checkpoint=arguments.work / "checkpoint",
        device=arguments.device,
        random_state=0,
    )
    return model.fit(corpus(arguments))


def corpus(arguments: argparse.Namespace) -> learn.ParsedCorpus:
    if arguments.files:
        learn.ParsedCorpus.parse(arguments.files, arguments.work, jobs=arguments.jobs)
    parsed = learn.ParsedCorpus(arguments.work)
    if arguments.teacher:
        from functorial.models.teacher import Teacher

        usual = parsed.held_out.texts or parsed.first.texts
        teacher = Teacher(arguments.teacher, arguments.prefix, DIM, usual, arguments.device)
        parsed.teach(teacher, arguments.jobs)
    return parsed


if __name__ == "__main__":
    main()
