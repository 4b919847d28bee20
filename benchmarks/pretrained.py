"""The bundled missing-word models, beside neighbour counts and DistilBERT on the same holes."""

import gc
import gzip
import re
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from time import process_time, time
from typing import Any, NamedTuple

import numpy as np
import torch
from common import labelled, main, report, spread, table
from scipy.stats import spearmanr
from sklearn.metrics import average_precision_score

from functorial import Grammar, NeuralFunctor, learn
from functorial.english import English
from functorial.english.sentences import sentences
from functorial.models import __main__ as command

HOLES = 2000
WORD = re.compile(r"(?<![\w'’-])[A-Za-z]+(?![\w'’-])")
TOKEN = re.compile(r"\w+|[^\w\s]")
CORPUS = "tatoeba", "wikipedia-1", "oanc", "wikinews"
FIRST_HOLE = """
import resource, time
from functorial import learn
learn.load("english").top("The chef ___ a delicious meal.")
print(time.time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


class Hole(NamedTuple):
    before: str
    word: str
    after: str

    def marked(self, mark: str) -> str:
        return self.before + mark + self.after


def lines(path: Path) -> Iterable[str]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        yield from map(str.strip, file)


@cache
def holes(data: Path) -> dict[str, list[Hole]]:
    """One random whole word in each of 2,000 test sentences of each set."""
    paragraphs = lines(data / "text" / "wikipedia-test.txt.gz")
    wikipedia = [text[own[0][0] : own[-1][1]] for text in paragraphs for own in sentences(text)]
    sets = {
        "Tatoeba": list(lines(data / "text" / "tatoeba-test.txt.gz")),
        "Wikipedia": Random(0).sample(wikipedia, 2 * HOLES),
        "MR": Random(0).sample(labelled(data / "mr" / "test.tsv")[0], HOLES + 100),
    }
    found = {}
    for name, texts in sets.items():
        random, usable = Random(0), [text for text in texts if WORD.search(text)][:HOLES]
        matches = [random.choice(list(WORD.finditer(text))) for text in usable]
        found[name] = [Hole(m.string[: m.start()], m[0], m.string[m.end() :]) for m in matches]
    return found


def report_holes(data: Path, model: str, predict: Callable[[list[Hole]], Sequence[str]]) -> None:
    for name, own in holes(data).items():
        right = [
            word.lower() == hole.word.lower() for word, hole in zip(predict(own), own, strict=True)
        ]
        report(f"{name}, top-1: {model}", f"{100 * np.mean(right):.1f}")


def filling(model: learn.MissingWord) -> Callable[[list[Hole]], Sequence[str]]:
    return lambda own: model.predict([hole.marked("___") for hole in own]).tolist()


def neural(data: Path) -> None:
    report_holes(data, "english", filling(learn.load("english")))
    report_blimp(data, "english", learn.load("english"))


def tensors(data: Path) -> None:
    report_holes(data, "english-tensors", filling(learn.load("english-tensors")))
    report_blimp(data, "english-tensors", learn.load("english-tensors"), most=100)


def report_blimp(data: Path, name: str, model: learn.MissingWord, most: int = 500) -> None:
    """On the first pairs of each paradigm, of which the file has 500."""
    rows = [line.split("\t") for line in lines(data / "blimp" / "pairs.tsv.gz")][1:]
    rows = [row for i, row in enumerate(rows) if i % 500 < most]
    good, bad = (model.score_samples([row[column] for row in rows]) for column in (2, 3))
    report(f"BLiMP: {name}", f"{100 * np.mean(good > bad):.1f}")
    phenomena = np.array([row[1] for row in rows])
    for phenomenon in np.unique(phenomena):
        report(f"  {phenomenon}", f"{100 * np.mean((good > bad)[phenomena == phenomenon]):.1f}")


def counts(data: Path) -> None:
    """In all that the neural model was trained on, and in the part that the tensors were."""
    files = [data / "text" / f"{name}.txt.gz" for name in CORPUS]
    whole = (sentence for file in files for sentence in command.sentences_of(file))
    report_counts(data, "counts in the corpus", whole)
    part = command.common_sentences(files, command.SENTENCES, command.WORDS)
    report_counts(data, "counts in the tensors' sentences", part)


def report_counts(data: Path, name: str, corpus: Iterable[str]) -> None:
    """The commonest word between the two neighbours; failing that, by each neighbour alone."""

    def neighbours(hole: Hole) -> tuple[str, str]:
        before, after = TOKEN.findall(hole.before.lower()), TOKEN.findall(hole.after.lower())
        return ["", *before][-1], [*after, ""][0]

    asked = {neighbours(hole) for own in holes(data).values() for hole in own}
    lefts, rights = {left for left, _ in asked}, {right for _, right in asked}
    between, following, preceding = (defaultdict[Any, Counter[str]](Counter) for _ in range(3))
    alone = Counter[str]()

    def guess(left: str, right: str) -> str:
        if seen := between[left, right]:
            return seen.most_common(1)[0][0]
        first, second = following[left], preceding[right]
        odds = {word: first[word] * second[word] / alone[word] for word in first.keys() & second}
        return max(sorted(odds := odds or first or second or alone), key=odds.__getitem__)

    for sentence in corpus:
        words = ["", *TOKEN.findall(sentence.lower()), ""]
        alone.update(words[1:-1])
        for left, word, right in zip(words, words[1:], words[2:], strict=False):
            if left in lefts:
                following[left][word] += 1
                if (left, right) in asked:
                    between[left, right][word] += 1
            if right in rights:
                preceding[right][word] += 1
    report_holes(data, name, lambda own: [guess(*neighbours(hole)) for hole in own])


def control(data: Path) -> None:
    """The neural model on half a million words, with English and with a balanced tree."""
    tatoeba, wikipedia = (lines(data / "text" / f"{name}.txt.gz") for name in CORPUS[:2])
    texts = [*islice(tatoeba, 30_000), *islice(wikipedia, 3000)]
    report_counts(data, "counts, small", texts)
    torch.set_float32_matmul_precision("medium")
    with TemporaryDirectory() as work:
        source = Path(work, "texts.txt")
        source.write_text("\n".join(texts), encoding="utf-8")
        for grammar in Grammar.load("balanced-tree"), English(readings=1):
            corpus = learn.ParsedCorpus.parse(source, work, grammar)
            lm = learn.MissingWord(grammar=grammar, batch_size=192, random_state=0)
            lm.set_params(**command.networks()).fit(corpus)
            report_holes(data, f"{type(grammar).__name__}, small", filling(lm))
            report_blimp(data, f"{type(grammar).__name__}, small", lm, most=100)
    torch.set_float32_matmul_precision("highest")


class DistilBert:
    """Batched by length, with the output layer run at the holes alone."""

    def __init__(self) -> None:
        from transformers import AutoModelForMaskedLM, AutoTokenizer

        name = "distilbert/distilbert-base-uncased"
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.model = AutoModelForMaskedLM.from_pretrained(name).eval()

    @torch.inference_mode()
    def logits(self, pieces: torch.Tensor, mask: torch.Tensor | None = None) -> torch.Tensor:
        model = self.model
        states = model.distilbert(pieces, mask).last_hidden_state
        states = model.vocab_transform(states[pieces == self.tokenizer.mask_token_id])
        return model.vocab_projector(model.vocab_layer_norm(model.activation(states)))

    def predict(self, own: list[Hole]) -> list[str]:
        encoded = self.tokenizer([hole.marked("[MASK]") for hole in own])["input_ids"]
        order, best = np.argsort(list(map(len, encoded))), np.empty(len(own), int)
        for rows in np.array_split(order, -(-len(own) // 16)):
            batch = self.tokenizer.pad(
                {"input_ids": [encoded[i] for i in rows]}, return_tensors="pt"
            )
            best[rows] = self.logits(batch["input_ids"], batch["attention_mask"]).argmax(dim=1)
        return self.tokenizer.convert_ids_to_tokens(best.tolist())

    def score_samples(self, texts: list[str]) -> list[float]:
        scores = []
        for pieces in map(torch.tensor, self.tokenizer(texts)["input_ids"]):
            masks = torch.eye(len(pieces), dtype=torch.bool)[1:-1]
            logits = self.logits(torch.where(masks, self.tokenizer.mask_token_id, pieces))
            scores.append(float(logits.log_softmax(dim=1).gather(1, pieces[1:-1, None]).sum()))
        return scores


def distilbert(data: Path) -> None:
    report_holes(data, "DistilBERT", DistilBert().predict)


def speed(data: Path) -> None:
    """On one thread, with nothing read from the cache of parses."""

    def rate(job: Callable[[list[Any]], object], items: list[Any]) -> float:
        start = process_time()
        job(items)
        return len(items) / (process_time() - start)

    def one_by_one(job: Callable[[list[Any]], object]) -> Callable[[list[Any]], object]:
        return lambda items: [job([item]) for item in items]

    def compare(what: str, ours: float, theirs: float) -> None:
        report(f"{what} a second", f"{ours:,.0f} against {theirs:.3g}: {ours / theirs:.1f}x")

    torch.set_num_threads(1)
    lm, peer = learn.load("english"), DistilBert()
    lm.grammar_ = English(cache=False, jobs=1, progress=False, readings=lm.grammar_.readings)
    fill = filling(lm)
    gc.collect()  # the first full collection searches all that was imported
    for name, own in holes(data).items():
        texts = [hole.marked(hole.word) for hole in own]
        fill(own[-300:]), peer.predict(own[-4:]), lm.score_samples(texts[-20:])
        compare(f"{name}: holes", rate(fill, own[:1000]), rate(peer.predict, own[:160]))
        ours, theirs = one_by_one(fill), one_by_one(peer.predict)
        compare(f"{name}: single holes", rate(ours, own[1000:1100]), rate(theirs, own[1000:1020]))
        # DistilBERT's cost is quadratic in the length, so both are timed on the same sentences.
        few = texts[1100 : 1132 if name == "Tatoeba" else 1112]
        compare(f"{name}: sentences", rate(lm.score_samples, few), rate(peer.score_samples, few))


def start(data: Path) -> None:
    """This comes first, since a child process inherits its parent's peak of memory."""
    began = time()
    answered, peak = map(float, subprocess.check_output([sys.executable, "-c", FIRST_HOLE]).split())
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    report("a new process's first hole", f"{answered - began:.1f} s, {megabytes:.0f} MB")


def vectors(data: Path) -> None:
    """With no further training, beside the sum of the bundled word vectors."""
    lm, english = learn.load("english"), English()

    def summed(parses: list[Any]) -> np.ndarray:
        sums = np.array([english.vectors(parse.tokens).sum(axis=0) for parse in parses])
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)

    path = data / "phrases" / "relpron-dev.txt"
    properties = [re.sub("_[NV]:?", "", line).split() for line in path.read_text().splitlines()]
    terms = sorted({row[1] for row in properties})
    phrases = [english.parse_tokens(row[2:], target="n") for row in properties]
    for name, embed in ("english", lm.embed), ("summed word vectors", summed):
        for split in "dev", "test":
            rows = table(data / "stsb" / f"{split}.tsv")
            first, second = (
                embed(english.parse_all([r[c] for r in rows])) for c in ("first", "second")
            )
            correlation = spearmanr(np.vecdot(first, second), [float(r["score"]) for r in rows])[0]
            report(f"STS-B {split}, Spearman: {name}", f"{correlation:.3f}")
        cosines = embed(english.parse_all(terms)) @ embed(phrases).T
        precisions = [
            average_precision_score([row[1] == term for row in properties], own)
            for term, own in zip(terms, cosines, strict=True)
        ]
        report(f"RELPRON dev, MAP: {name}", f"{np.mean(precisions):.3f}")


def continuing(data: Path) -> None:
    """Test accuracy of a classifier that goes on from the model, and of one that does not."""
    starts = {"lm.functor_": learn.load("english").functor_, "NeuralFunctor()": NeuralFunctor()}
    for name in "sst2", "mr":
        train, test = (labelled(data / name / f"{split}.tsv") for split in ("train", "test"))
        for start, functor in starts.items():
            models = (
                learn.Classifier(functor, validation_fraction=0, random_state=seed)
                for seed in range(2)
            )
            scores = [model.fit(*train).score(*test) for model in models]
            report(f"{name}, from {start}", spread(scores))


if __name__ == "__main__":
    main(__doc__, start, neural, tensors, counts, control, distilbert, speed, vectors, continuing)
