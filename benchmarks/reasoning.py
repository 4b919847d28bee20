"""A generated task that only structure solves: is a sentence about who outweighs whom true?

Animals are small, middling or large. "A outweigh B" is true if A is the larger, "A envy B" if A is
the smaller, and "do not" turns either round. Relative clauses name other animals and are to be
ignored. Subject and object differ in size, and exchanging them changes the answer but not the
words, so a bag of words is at chance.
"""

from random import Random

SIZES = ["ants", "bees", "moths"], ["cats", "foxes", "geese"], ["whales", "bears", "oxen"]
VERBS = {"outweigh": True, "dwarf": True, "envy": False}  # whether the subject is the larger
LEXICON = {
    **{noun: "n" for size in SIZES for noun in size},
    **dict.fromkeys(VERBS, "n.r s n.l"),
    **dict.fromkeys(["do", "not"], "n.r s s.l n"),
    "that": "n.r n s.l n",
}
NEGATED = 1 / 3


def examples(count: int, clauses: range, seed: int) -> tuple[list[str], list[bool]]:
    """Sentences with a number of relative clauses in the given range, and their truth."""
    random = Random(seed)

    def noun(size: int, depth: int) -> str:
        clause = f" that {verb()[0]} {noun(random.randrange(3), depth - 1)}" if depth else ""
        return random.choice(SIZES[size]) + clause

    def verb() -> tuple[str, bool]:
        word, negated = random.choice(list(VERBS)), random.random() < NEGATED
        return "do not " * negated + word, VERBS[word] != negated

    texts, labels = [], []
    for _ in range(count):
        (subject, object_), total = random.sample(range(3), 2), random.choice(clauses)
        before, (words, larger) = random.randint(0, total), verb()
        texts.append(f"{noun(subject, before)} {words} {noun(object_, total - before)}")
        labels.append(larger == (subject > object_))
    return texts, labels
