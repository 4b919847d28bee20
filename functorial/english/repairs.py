"""Mending the trees that the network gives to rare constructions with gaps.

Its treebanks have few of these, and it scores each arc apart, so it draws trees that no sentence
has, such as a verb with a subject on either side of "and". Each repair keeps the tree projective.
"""

from functorial.syntax.dependencies.sentence import Sentence

FINITE = ("VBZ", "VBD", "VBP")
RELATIVE = ("WDT", "WP")


def repaired(sentence: Sentence) -> Sentence:
    """The same sentence, or one with a tree that is more surely right.

    >>> words = ("cats", "like", "and", "dogs", "hate", "fish")
    >>> tags = ("NNS", "VBP", "CC", "NNS", "VBP", "NN")
    >>> relations = ("nsubj", "nmod", "cc", "nsubj", "root", "obj")
    >>> repaired(Sentence(words, tags, (5, 1, 5, 5, 0, 5), relations)).heads
    (2, 0, 5, 5, 2, 5)
    """
    tree = _Tree(sentence)
    for word, tag in enumerate(sentence.tags):
        if tag == "CC":
            _part_two_subjects(tree, word)
            _give_conjunct_its_subject(tree, word)
        elif tag in RELATIVE:
            _move_preposition_into_clause(tree, word)
            _raise_aside_to_main_verb(tree, word)
        elif tag == "IN" and tree.relations[word] == "obj":
            _mark_complement(tree, word)
    tags, heads, relations = tuple(tree.tags), tuple(tree.heads), tuple(tree.relations)
    return sentence._replace(tags=tags, heads=heads, relations=relations)


class _Tree:
    """A tree to edit. Its methods count words from 0, and -1 is the head of the root."""

    def __init__(self, sentence: Sentence) -> None:
        self.words, self.tags = sentence.words, list(sentence.tags)
        self.heads, self.relations = list(sentence.heads), list(sentence.relations)

    def head(self, word: int) -> int:
        return self.heads[word] - 1

    def below(self, head: int, *relations: str) -> list[int]:
        """A word's dependents, or those with one of these relations."""
        words = [i for i, own in enumerate(self.heads) if own == head + 1]
        return [i for i in words if not relations or self.relations[i] in relations]

    def start(self, word: int) -> int:
        """Where a word's phrase starts."""
        while (first := min([word, *self.below(word)])) < word:
            word = first
        return word

    def hang(self, word: int, head: int, relation: str | None = None) -> None:
        self.heads[word] = head + 1
        self.relations[word] = relation or self.relations[word]

    def put_above(self, word: int, verb: int, relation: str, up_to: int) -> None:
        """Give a word a verb's place, its dependents before `up_to`, and its last mark."""
        dependents = self.below(verb)
        for other in dependents:
            is_last_mark = other == dependents[-1] > verb and self.relations[other] == "punct"
            if other < up_to or is_last_mark:
                self.hang(other, word)
        self.hang(word, self.head(verb), self.relations[verb])
        self.hang(verb, word, relation)


def _part_two_subjects(tree: _Tree, conjunction: int) -> None:
    """In "cats like and dogs hate fish", "like" was a modifier, and both nouns did the hating."""
    first = conjunction - 1
    if first < 1 or tree.relations[first] not in ("nmod", "advmod", "reparandum"):
        return
    second = tree.head(first)
    if tree.relations[second] == "nsubj":
        second = tree.head(second)
    is_verb = tree.tags[first] in FINITE or tree.words[first].lower() == "like"
    if not is_verb or second < conjunction or tree.tags[second] not in FINITE:
        return
    # Each noun's phrase must end where its verb begins.
    one, other = first - 1, second - 1
    if tree.relations[one] != "nsubj" or tree.head(one) not in (first, second):
        return
    if tree.relations[other] not in ("nsubj", "conj") or tree.head(other) not in (one, second):
        return
    if tree.head(conjunction) not in (other, second) or tree.start(other) > conjunction + 1:
        return
    tree.hang(other, second, "nsubj")
    tree.hang(conjunction, second)
    tree.hang(one, first)
    tree.put_above(first, second, "conj", up_to=conjunction)
    if tree.tags[first] not in FINITE:
        tree.tags[first] = "VBP"


def _give_conjunct_its_subject(tree: _Tree, conjunction: int) -> None:
    """In "cats chase and dogs eat mice", both "dogs" and "eat" were conjuncts of "chase"."""
    noun = tree.head(conjunction)
    if noun < conjunction or noun + 1 == len(tree.tags) or not tree.tags[noun].startswith("NN"):
        return
    first, second = tree.head(noun), noun + 1
    listed = tree.relations[noun] == tree.relations[second] == "conj" and tree.head(second) == first
    if listed and tree.tags[first] in FINITE and tree.tags[second] in FINITE:
        for word in tree.below(noun):
            if word <= conjunction:
                tree.hang(word, second)
        tree.hang(noun, second, "nsubj")


def _move_preposition_into_clause(tree: _Tree, pronoun: int) -> None:
    """In "the man to whom I gave it", "to whom" was a modifier of "man"."""
    if tree.relations[pronoun] == "nmod" and tree.head(pronoun) < pronoun:
        for clause in tree.below(tree.head(pronoun), "acl:relcl"):
            if tree.start(clause) == pronoun + 1:
                tree.hang(pronoun, clause, "obl")


def _raise_aside_to_main_verb(tree: _Tree, pronoun: int) -> None:
    """In "the man who I think left", "I think" was an aside in "who left"."""
    verb = tree.head(pronoun)
    if verb < pronoun or not tree.relations[pronoun].startswith("nsubj"):
        return
    for aside in tree.below(verb, "parataxis"):
        only_a_subject = [tree.relations[word] for word in tree.below(aside)] == ["nsubj"]
        if only_a_subject and aside < verb and tree.start(aside) == pronoun + 1:
            tree.put_above(aside, verb, "ccomp", up_to=aside)
            tree.relations[pronoun] = "obj"
            return


def _mark_complement(tree: _Tree, word: int) -> None:
    """In "whom do you believe that she loves", "that" was the object of "loves"."""
    verb = tree.head(word)
    if tree.words[word].lower() == "that" and verb > word and tree.relations[verb] == "ccomp":
        tree.relations[word] = "mark"
