"""Train a missing-word model on English text files.

Stopped at any point, the same command goes on from the work that it has kept.
"""

import argparse
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import torch
from torch import nn

from functorial import FunctorialError, NeuralFunctor, TensorFunctor, learn
from functorial.core import Recipe
from functorial.english import English
from functorial.english.sentences import sentences
from functorial.learn.training.parsed import read_lines
from functorial.neural import NeuralFiller
from functorial.tensor import EncodingNetwork

DIM = 256
TENSOR_DIM, SENTENCES, WORDS = 128, 180_000, 16_000
TENSOR_RECIPE = Recipe(
    least_steps=0,
    batch_size=192,
    boxes_a_batch=4096,
    least_rate=0.004,
    dropout=0.05,
    anneal=True,
    linear=True,
)


def main() -> None:
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("--out", type=Path, required=True, help="the model's folder")
    shared.add_argument("--work", type=Path, required=True, help="a folder for unfinished work")
    shared.add_argument("--epochs", type=int, default=1)
    shared.add_argument("--batch-size", type=int, help="texts in a step")
    shared.add_argument("--device", default="cpu")
    parser = argparse.ArgumentParser("python -m functorial.models", description=__doc__)
    models = parser.add_subparsers(required=True)

    neural = models.add_parser("english", parents=[shared], help="on the neural functor")
    neural.add_argument("files", nargs="*", type=Path, help="none to reuse the corpus in --work")
    neural.add_argument("--jobs", type=int, default=1, help="processes that parse and teach")
    neural.add_argument("--teacher", help="a Hugging Face encoder, for the meanings of texts")
    neural.add_argument("--prefix", default="", help="what the teacher expects before a text")
    neural.add_argument("--teach-every", type=int, default=1, help="teach one text in so many")
    neural.add_argument("--bfloat16", action="store_true", help="faster, if the processor has it")
    neural.set_defaults(train=train_neural)

    exact = models.add_parser("english-tensors", parents=[shared], help="on the tensor functor")
    exact.add_argument("files", nargs="+", type=Path)
    exact.add_argument("--sentences", type=int, default=SENTENCES, help="the most from each file")
    exact.add_argument("--words", type=int, default=WORDS, help="how many words to keep")
    exact.set_defaults(train=train_tensors)

    arguments = parser.parse_args()
    try:
        arguments.train(arguments).save(arguments.out, compact=True)
    except FunctorialError as error:
        parser.exit(1, f"error: {error}\n")


def train_neural(arguments: argparse.Namespace) -> learn.MissingWord:
    torch.set_float32_matmul_precision("medium" if arguments.bfloat16 else "high")
    if arguments.files:
        learn.ParsedCorpus.parse(arguments.files, arguments.work, jobs=arguments.jobs)
    corpus = learn.ParsedCorpus(arguments.work)
    if arguments.teacher:
        from functorial.models.teacher import Teacher

        usual = corpus.held_out.texts or corpus.first.texts
        teacher = Teacher(arguments.teacher, arguments.prefix, DIM, usual, arguments.device)
        name = repr([teacher.name, teacher.prefix, usual])
        corpus.teach(teacher, name, arguments.jobs, arguments.teach_every)
    model = unfitted(arguments).set_params(grammar=English(readings=1, cache=False), **networks())
    return model.fit(corpus)


def networks() -> dict[str, nn.Module]:
    """The untrained functor and head of the neural model."""
    return {
        "functor": NeuralFunctor(DIM, hidden=384, gates=DIM, update=True),
        "backend": NeuralFiller(DIM, width=384, layers=2, size=192),
    }


def train_tensors(arguments: argparse.Namespace) -> learn.MissingWord:
    texts = common_sentences(arguments.files, arguments.sentences, arguments.words)
    functor = TensorFunctor(dict.fromkeys("nsp", TENSOR_DIM), EncodingNetwork())
    functor.hints = replace(functor.hints, holes=TENSOR_RECIPE, sampled_candidates=512)
    return unfitted(arguments).set_params(functor=functor).fit(texts)


def unfitted(arguments: argparse.Namespace) -> learn.MissingWord:
    return learn.MissingWord(
        epochs=arguments.epochs,
        batch_size=arguments.batch_size,
        callbacks=[lambda _, record: print(json.dumps(record), flush=True)],
        checkpoint=arguments.work / "checkpoint",
        device=arguments.device,
        random_state=0,
    )


def common_sentences(files: Iterable[Path], first: int, words: int) -> list[str]:
    """Of the ``first`` sentences of each file, those that have only the commonest ``words``."""
    texts = [text for path in files for text in islice(sentences_of(path), first)]
    counts = Counter(word for text in texts for word in words_of(text))
    common = {word for word, _ in counts.most_common(words)}
    return [text for text in texts if common.issuperset(words_of(text))]


def sentences_of(path: Path) -> Iterator[str]:
    for line in read_lines(path):
        yield from (line[offsets[0][0] : offsets[-1][1]] for offsets in sentences(line))


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


if __name__ == "__main__":
    main()
