"""What the readings of a hole add to missing-word prediction on SICK, all on the same holes."""

from collections import defaultdict
from pathlib import Path
from random import Random

from common import main, report, spread
from language import sick

from functorial import TensorFunctor, learn
from functorial.english import English
from functorial.tensor import EncodingNetwork

HOLES = 2000


def readings(data: Path) -> None:
    train, test = sick(data)
    holes = Random(0).sample([(p, k) for p in test for k in range(len(p.words))], HOLES)
    answers = [p.words[k] for p, k in holes]
    masked = [[*p.words[:k], "___", *p.words[k + 1 :]] for p, k in holes]
    settings = {
        "one reading": list(map(English(readings=1).parse_tokens, masked)),
        "all readings": list(map(English().parse_tokens, masked)),
        "parsed with the word in place": [p.replaced(p.alignment()[k], "___") for p, k in holes],
    }
    scores = defaultdict(list)
    for seed in range(2):
        functor = TensorFunctor({"n": 128, "s": 128}, EncodingNetwork())
        lm = learn.MissingWord(functor, validation_fraction=0.05, random_state=seed).fit(train)
        for name, parses in settings.items():
            scores[name].append(lm.score(parses, answers))
    for name, own in scores.items():
        report(name, spread(own))


if __name__ == "__main__":
    main(__doc__, readings)
