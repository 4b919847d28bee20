"""The rules from dependencies to CCG, apart from the network. The trees are model-labelled."""

from random import Random

import pytest

from functorial.syntax import as_parse
from functorial.syntax.dependencies import derivation
from functorial.syntax.dependencies.sentence import Sentence

ADVERB, AUXILIARY, TRANSITIVE = "s.r n.r.r n.r s", "n.r s s.l n", "n.r s n.l"

# Each word is written word/tag/head/relation.
EXAMPLES = {
    "the/DT/2/det cat/NN/3/nsubj eats/VBZ/0/root fish/NN/3/obj daily/RB/3/advmod ././3/punct": [
        *("n n.l", "n", TRANSITIVE, "n", ADVERB, "s.r s")
    ],
    "cats/NNS/2/nsubj sit/VBP/0/root on/IN/4/case mats/NNS/2/obl of/IN/6/case wool/NN/4/nmod": [
        *("n", "n.r s", f"{ADVERB} n.l", "n", "n.r n n.l", "n")
    ],
    "it/PRP/4/nsubj is/VBZ/4/cop not/RB/4/advmod good/JJ/0/root :(/NFP/4/discourse": [
        *("n", AUXILIARY, ADVERB, "n.r s", "s.r s")
    ],
    "Ada/NNP/3/nmod:poss 's/POS/1/case cat/NN/6/nsubj is/VBZ/6/cop a/DT/6/det star/NN/0/root": [
        *("n", "n.r n n.l", "n", TRANSITIVE, "n n.l", "n")
    ],
    "cats/NNS/0/root ,/,/3/punct dogs/NNS/1/conj and/CC/5/cc mice/NNS/1/conj": [
        *("n", "n.r n n.l", "n", "n.r n n.l", "n")
    ],
    "cats/NNS/2/nsubj eat/VBP/0/root and/CC/4/cc nap/VBP/2/conj": [
        *("n", "n.r s", f"{ADVERB} s.l n", "n.r s")
    ],
    "cats/NNS/0/root that/WDT/3/nsubj nap/VBP/1/acl:relcl": ["n", "n.r n s.l n", "n.r s"],
    "fish/NN/0/root that/WDT/5/obj cats/NNS/5/nsubj will/MD/5/aux eat/VB/1/acl:relcl": [
        *("n", "n.r n n.l.l s.l", "n", AUXILIARY, TRANSITIVE)
    ],
    "what/WP/4/obj do/VBP/4/aux cats/NNS/4/nsubj eat/VB/0/root ?/./4/punct": [
        *("s n.l.l s.l", "s s.l n n.l", "n", TRANSITIVE, "s.r s")
    ],
    "I/PRP/2/nsubj know/VBP/0/root that/IN/5/mark cats/NNS/5/nsubj want/VBP/2/ccomp "
    "to/TO/7/mark nap/VB/5/xcomp": ["n", "n.r s s.l", "s s.l", "n", AUXILIARY, AUXILIARY, "n.r s"],
}
TAGS = ["NN", "VBZ", "VB", "JJ", "RB", "WP", "TO", "DT", "``"]
RELATIONS = [
    *("nsubj", "nsubj", "obj", "csubj", "ccomp", "xcomp", "det", "case", "cop", "aux", "mark"),
    *("cc", "conj", "conj", "advmod", "amod", "obl", "acl:relcl", "parataxis", "punct", "flat"),
]


def derive(sentence):
    return derivation.derive(sentence, "en")


def read(text):
    words, tags, heads, relations = zip(*(word.split("/") for word in text.split()), strict=True)
    return Sentence(words, tags, tuple(map(int, heads)), relations)


def random_sentence(random, n):
    """Any labels on any projective tree: the worst that the network could give."""
    heads = [0] * n

    def hang(start, stop, head):
        while start < stop:
            end = random.randint(start + 1, stop) if head else stop
            word = random.randrange(start, end)
            heads[word] = head
            hang(start, word, word + 1)
            hang(word + 1, end, word + 1)
            start = end

    hang(0, n, 0)
    relations = tuple(random.choice(RELATIONS) if head else "root" for head in heads)
    words = tuple(f"w{i}" for i in range(n))
    return Sentence(words, tuple(random.choices(TAGS, k=n)), tuple(heads), relations)


def assert_lambeq_agrees(derivation):
    assert as_parse(derivation.to_lambeq().to_diagram()) == derivation.to_parse()


@pytest.mark.parametrize("text", EXAMPLES)
def test_types_follow_lambeq(text):
    tree = derive(read(text))
    assert list(tree.to_parse().types) == EXAMPLES[text]
    assert_lambeq_agrees(tree)


def test_every_tree_has_a_derivation_of_all_its_words_with_bounded_types():
    random = Random(0)
    for _ in range(1000):
        sentence = random_sentence(random, random.randint(1, 40))
        parse = derive(sentence).to_parse()
        assert parse.words == sentence.words
        assert parse.cod in ("s", "n", "n.r s")
        assert max(len(type_.atoms) for type_ in parse.types) <= 16


def test_lambeq_agrees_on_every_rule_in_use():
    random, seen = Random(1), set()
    for _ in range(1000):
        tree = derive(random_sentence(random, random.randint(1, 7)))
        uses = {(node.rule, len(node.category.type.atoms)) for node in tree.postorder()}
        if not uses <= seen:
            seen |= uses
            assert_lambeq_agrees(tree)
    assert {rule for rule, _ in seen} >= {"FA", "BA", "FC", "BC", "FX", "BX", "GBC", "GBX", "FTR"}


@pytest.mark.parametrize("relation", ["obj", "conj", "advmod", "case"])
def test_the_deepest_and_the_widest_tree(relation):
    for heads in range(100), [0, *[1] * 99]:
        sentence = Sentence(("w",) * 100, ("VB",) * 100, tuple(heads), ("root", *[relation] * 99))
        assert max(len(type_.atoms) for type_ in derive(sentence).to_parse().types) <= 8
