"""Dependency trees for tests, written as word/tag/head/relation. They are model-labelled."""

from functorial import Parse


def columns(text):
    words, tags, heads, relations = zip(*(word.split("/") for word in text.split()), strict=True)
    return words, tuple(map(int, heads)), relations, tags


def tree(text, language="und"):
    return Parse.from_dependencies(*columns(text), language)


def graph(parse):
    """A diagram apart from the order of its words, which must differ from one another."""
    legs = [(box.name, i) for box in parse.boxes for i in range(len(box.legs))]
    cups = {frozenset((legs[i], legs[j])) for i, j in parse.cups}
    return set(parse.boxes), cups, [legs[i] for i in parse.outputs]
