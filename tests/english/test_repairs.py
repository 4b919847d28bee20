"""Repairs of the network's trees, and the table of verbs that the rules for gaps read."""

from random import Random

from trees import columns

from functorial.english.repairs import repaired
from functorial.english.training.verbs import verb_table
from functorial.syntax.dependencies.sentence import Sentence, check

MISPARSED = [
    "cats/NNS/5/nsubj like/VBP/1/nmod and/CC/5/cc dogs/NNS/5/nsubj hate/VBP/0/root ././5/punct",
    "cats/NNS/5/nsubj like/IN/1/advmod and/CC/4/cc dogs/NNS/1/conj hate/VBP/0/root it/PRP/5/obj",
    "cats/NNS/2/nsubj nap/VBP/0/root and/CC/4/cc dogs/NNS/2/conj eat/VBP/2/conj ././2/punct",
    "man/NN/0/root to/IN/3/case whom/WP/1/nmod I/PRP/5/nsubj spoke/VBD/1/acl:relcl",
    "man/NN/0/root who/WP/5/nsubj I/PRP/4/nsubj think/VBP/5/parataxis left/VBD/1/acl:relcl",
]


def is_projective(heads):
    arcs = [sorted(arc) for arc in enumerate(heads, 1)]
    return not any(a < c < b < d for a, b in arcs for c, d in arcs)


def with_another_word(sentence, random):
    """The tree with one more word, anywhere and below any other."""
    place, head = random.randint(0, len(sentence.words)), random.randint(1, len(sentence.words))
    tag = random.choice(["NN", "VBP", "CC", ","])
    relation = random.choice(["nsubj", "conj", "punct", "advmod", "cc", "parataxis"])
    layers = zip(sentence[:4], ("word", tag, head, relation), strict=True)
    words, tags, heads, relations = ((*old[:place], new, *old[place:]) for old, new in layers)
    return Sentence(words, tags, tuple(head + (head > place) for head in heads), relations)


def test_a_repair_leaves_a_projective_tree():
    random = Random(0)
    for text in MISPARSED:
        words, heads, relations, tags = columns(text)
        start = Sentence(words, tags, heads, relations)
        assert repaired(start) != start
        for _ in range(1500):
            sentence = with_another_word(with_another_word(start, random), random)
            if is_projective(sentence.heads):
                check(repaired(sentence))
                assert is_projective(repaired(sentence).heads), sentence


def test_verbs_are_counted_by_lemma(tmp_path):
    def sentence(form, lemma, *relations):
        rows = [(1, form, lemma, "VERB", "_", "_", 0, "root", "_", "_")]
        rows += [(i, "x", "x", "X", "_", "_", 1, r, "_", "_") for i, r in enumerate(relations, 2)]
        return "".join("\t".join(map(str, row)) + "\n" for row in rows) + "\n"

    text = sentence("Fed", "feed", "obj") + sentence("feeds", "feed", "obj")
    text += sentence("naps", "nap") * 6 + sentence("asks", "ask", "obj", "xcomp")
    (tmp_path / "a.conllu").write_text(text)
    expected = {"transitive": "fed feeds", "intransitive": "naps", "controls": "asks"}
    assert verb_table([tmp_path / "a.conllu"]) == expected
