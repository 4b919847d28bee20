"""Text circuits and question answering. Each command is one run, and prints one line of JSON.

python benchmarks/stories.py DATA babi --task 2 --seed 0 [--long] [--grammar english]
python benchmarks/stories.py DATA following --directions 4
python benchmarks/stories.py DATA following --functor channels --rows 1000
python benchmarks/stories.py DATA tutorial [--functor tensors] [--grammar english]
python benchmarks/stories.py DATA gap
python benchmarks/stories.py DATA length --sentences 10000
"""

import argparse
import json
import random
from pathlib import Path
from time import perf_counter, process_time

import torch
from common import labelled, peak_gigabytes

from functorial import (
    ChannelFunctor,
    CircuitFunctor,
    FunctorialError,
    Grammar,
    NeuralFunctor,
    TensorFunctor,
    datasets,
    learn,
)
from functorial.learn.tasks.answering import DIM
from functorial.text.pronouns import bundled_pronouns
from functorial.text.training import f1, read_gap

Rows = tuple[list[tuple[str, str]], list[str]]
FUNCTORS = {
    "neural": lambda: None,
    "tensors": lambda: TensorFunctor({"w": 2, "e": 2, "s": 2}),
    "circuits": lambda: CircuitFunctor({"w": 1, "e": 1, "s": 1}),
    "channels": lambda: ChannelFunctor(qubits=1, ansatz="sim15", layers=2),
}
LONG_ROWS, LONGER = 100, 10
MOST_SECONDS = 100  # of training, for the models that stand beside the default one
ACTORS = """Alice Bob Claire Daniel Emma Frank Grace Henry Irene Jack Karen Leo Maria Nathan Olivia
Peter Rachel Samuel Tina Victor Wendy Adam Bella Carl Diana Eric Fiona George Helen Ivan""".split()  # noqa: SIM905


def fitted(options: argparse.Namespace, rows: Rows) -> tuple[learn.QuestionAnswering, dict]:
    """A model with the default settings, and the seconds that it took from raw text."""
    model = learn.QuestionAnswering(
        FUNCTORS[options.functor](), grammar=options.grammar, random_state=options.seed
    )
    start = process_time()
    if (options.functor, options.grammar) != ("neural", "discocirc"):
        model.set_params(callbacks=[lambda *_: process_time() - start > MOST_SECONDS])
    if options.grammar != "discocirc":  # the functor and about the steps of the default model
        model.set_params(functor=NeuralFunctor(DIM), epochs=40, batch_size=32)
    model.fit(*rows)
    return model, {"seconds": round(process_time() - start, 1), "epochs": len(model.history_)}


def babi(options: argparse.Namespace) -> dict:
    train, test = (
        datasets.load("babi", split, options.data, task=options.task) for split in ("train", "test")
    )
    model, found = fitted(options, train)
    found["accuracy"] = model.score(*test)
    if options.long:
        longest = max(story.count(".") for story, _ in train[0])
        rows, answers = lengthened(test, LONGER * longest)
        found |= {"long sentences": LONGER * longest, "long accuracy": model.score(rows, answers)}
    return found


def lengthened(test: Rows, sentences: int) -> Rows:
    """Test rows with at least so many sentences. Other test stories come before and after each
    one's own, about other people and things, so that its answer stays true."""
    stories = [story for story, _ in test[0]]
    choice, rows = random.Random(0), []
    chosen = choice.sample(range(len(stories)), LONG_ROWS)
    for row in chosen:
        story, question = test[0][row]
        others, length = [], story.count(".")
        while length < sentences:
            other = choice.choice(stories)
            others.append(" ".join(map(_renamed, other.split())))
            length += other.count(".")
        others.insert(choice.randrange(len(others) + 1), story)
        rows.append((" ".join(others), question))
    return rows, [test[1][row] for row in chosen]


OTHERS = dict(
    pair.split(":")
    for pair in """mary:anna john:peter sandra:laura daniel:thomas bill:george fred:henry jeff:paul
    julie:sarah bathroom:cellar bedroom:attic garden:garage hallway:library kitchen:studio
    office:station school:church cinema:theatre park:market apple:lemon football:hammer milk:water
    emily:alice gertrude:helen jessica:susan winona:karen cat:dog cats:dogs mouse:rabbit
    mice:rabbits wolf:bear wolves:bears sheep:deer bernhard:robert brian:david greg:james
    julius:michael lily:emma frog:toad lion:tiger rhino:horse swan:duck square:circle
    rectangle:cylinder sphere:cube triangle:pyramid box:basket chest:barrel container:bucket
    suitcase:drawer chocolate:biscuit antoine:richard jason:edward yann:charles sumit:andrew
    pajamas:slippers""".split()  # noqa: SIM905
)


def _renamed(word: str) -> str:
    bare = word.rstrip(".")
    other = OTHERS.get(bare.lower(), bare)
    return (other.capitalize() if bare.istitle() else other) + word[len(bare) :]


def walk(choice: random.Random, actors: int, directions: int) -> tuple[str, dict[str, int]]:
    """A story of the task of Duneau et al. (arXiv 2409.08777), and where each actor ends up going.

    Each actor first walks some way. Then come one to two events for each actor.
    """
    ways = ["north", "south"] if directions == 2 else ["north", "east", "south", "west"]
    turns = {"around": 1} if directions == 2 else {"right": 1, "around": 2, "left": 3}
    going = {actor: choice.randrange(directions) for actor in choice.sample(ACTORS, actors)}
    sentences = [f"{actor} walks {ways[way]}." for actor, way in going.items()]
    for _ in range(choice.randint(actors, 2 * actors)):
        (actor, other), turn = choice.sample(list(going), 2), choice.choice(list(turns))
        events = {
            f"{actor} follows {other}.": going[other],
            f"{actor} goes in the opposite direction of {other}.": going[other] + turns["around"],
            f"{actor} turns {turn}.": going[actor] + turns[turn],
        }
        sentences.append(choice.choice(list(events)))
        going[actor] = events[sentences[-1]] % directions
    return " ".join(sentences), going


def walks(size: int, actors: range, directions: int, seed: int) -> Rows:
    """Rows whose answers are "yes" and "no" in turn."""
    choice, rows, answers = random.Random(seed), [], []
    while len(rows) < size:
        story, going = walk(choice, choice.choice(actors), directions)
        same = len(rows) % 2 == 0
        pairs = [(a, b) for a in going for b in going if a != b and (going[a] == going[b]) == same]
        if pairs:
            rows.append(
                (story, "Does {} go in the same direction as {}?".format(*choice.choice(pairs)))
            )
            answers.append("yes" if same else "no")
    return rows, answers


def following(options: argparse.Namespace) -> dict:
    model, found = fitted(options, walks(options.rows, range(2, 9), options.directions, seed=0))
    for name, actors in ("2 to 8", range(2, 9)), ("21 to 30", range(21, 31)):
        try:
            found[name] = model.score(*walks(500, actors, options.directions, seed=1))
        except FunctorialError as error:
            found[name] = str(error)
    return found


def tutorial(options: argparse.Namespace) -> dict:
    train, test = (labelled(options.data / "discocirc" / f"{s}.tsv") for s in ("train", "test"))
    start = process_time()
    model = learn.Classifier(
        FUNCTORS[options.functor]() or NeuralFunctor(),
        grammar=options.grammar,
        bayes=False,
        probe=False,
        random_state=options.seed,
    ).fit(*train)
    return {"seconds": round(process_time() - start, 1), "accuracy": model.score(*test)}


def gap(options: argparse.Namespace) -> dict:
    files = {name: options.data / "gap" / f"gap-{name}.tsv.gz" for name in ("development", "test")}
    return {name: f1(read_gap(path), bundled_pronouns()) for name, path in files.items()}


def length(options: argparse.Namespace) -> dict:
    """One story with a place for every ten sentences: parsed, then read and differentiated."""
    choice, grammar = random.Random(0), Grammar.load("discocirc")
    functor = NeuralFunctor().extend(grammar.parse("Ada went to room A1."))
    functor(grammar.parse("Ada went to room A1.")).sum().backward()  # compiles
    places = [f"Room{i}" for i in range(options.sentences // 10)]
    text = " ".join(
        f"{choice.choice(ACTORS)} went to {choice.choice(places)}."
        for _ in range(options.sentences)
    )
    before, times = peak_gigabytes(), [perf_counter()]
    story = grammar.parse(text)
    times.append(perf_counter())
    functor(story).sum().backward()
    times.append(perf_counter())
    return {
        "wires": len(story.entities),
        "parse seconds": round(times[1] - times[0], 3),
        "functor seconds": round(times[2] - times[1], 3),
        "megabytes": round(1000 * (peak_gigabytes() - before)),
    }


if __name__ == "__main__":
    parts = {part.__name__: part for part in (babi, following, tutorial, gap, length)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the data folder that docs/benchmarks.md lays out")
    parser.add_argument("part", choices=parts)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--grammar", default="discocirc")
    parser.add_argument("--functor", choices=FUNCTORS, default="neural")
    parser.add_argument("--task", type=int, default=1)
    parser.add_argument("--long", action="store_true", help="also test on stories ten times longer")
    parser.add_argument("--directions", type=int, choices=(2, 4), default=2)
    parser.add_argument("--rows", type=int, default=4000)
    parser.add_argument("--sentences", type=int, default=10_000)
    options = parser.parse_args()
    torch.set_num_threads(1)
    settings = {name: value for name, value in vars(options).items() if name != "data"}
    print(json.dumps({"settings": settings} | parts[options.part](options)))
