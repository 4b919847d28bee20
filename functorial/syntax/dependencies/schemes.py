"""The labels of spaCy's pipelines, as Universal Dependencies.

Most pipelines are trained on UD. The English ones follow ClearNLP and the German ones TIGER, in
which a preposition, a copula or a conjunction heads its phrase, so their trees are reshaped too.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from functorial.syntax.dependencies.sentence import RELATIONS


def _table(text: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in text.split())


_OLDER_LABELS = _table(
    """ROOT=root acomp=xcomp attr=xcomp auxpass=aux:pass csubjpass=csubj:pass dative=iobj dobj=obj
    etc=dep intj=discourse meta=dep mwe=fixed name=flat neg=advmod nn=compound
    npadvmod=obl:unmarked nsubjpass=nsubj:pass oprd=xcomp pcomp=fixed pobj=obj poss=nmod:poss
    preconj=cc:preconj predet=det:predet prt=compound:prt quantmod=advmod relcl=acl:relcl
    subtok=goeswith"""
)
_TIGER_LABELS = _table(
    """ac=case adc=flat ag=nmod ams=obl app=appos avc=fixed cd=cc cj=conj cm=case cp=mark cvc=obl
    da=iobj dm=discourse ep=expl ju=cc mnr=nmod ng=advmod nmc=compound oa=obj oa2=obj og=obj op=obl
    par=parataxis pd=xcomp pg=nmod ph=expl pm=mark pnc=compound rc=acl:relcl re=acl rs=parataxis
    sb=nsubj sbp=obl:agent sp=nsubj svp=compound:prt uc=flat vo=vocative"""
)
_BE = ("am", "are", "be", "been", "being", "is", "was", "were", "'m", "'re", "'s")
_NOUNS, _VERBS = ("NOUN", "PROPN", "PRON", "NUM"), ("VERB", "AUX")


@dataclass(slots=True, eq=False)
class Word:
    """A word of a tree that is being reshaped. Its tag is UPOS."""

    index: int
    text: str
    tag: str
    label: str
    head: Word | None = None


class _Tree:
    def __init__(self, words: Sequence[Word]) -> None:
        self.words = words

    def below(self, head: Word, labels: Collection[str]) -> list[Word]:
        return [word for word in self.words if word.head is head and word.label in labels]

    def promote(self, content: Word, label: str) -> None:
        """Put a word in the place of the function word above it, which gets this label."""
        function = content.head
        assert function
        content.head, content.label = function.head, function.label
        for word in self.words:
            if word.head is function:
                word.head = content
        function.head, function.label = content, label

    def hang_conjuncts_on_the_first(self) -> None:
        """And give each conjunction or comma to the conjunct after it."""
        conjuncts = [word for word in self.words if word.label == "conj" and word.head]
        for conjunct in reversed(conjuncts):
            for word in reversed(self.words[: conjunct.index]):
                if word is conjunct.head or (word.head is conjunct.head and word.label == "conj"):
                    break
                if word.head is conjunct.head:
                    if word.label not in ("cc", "punct"):
                        break
                    word.head = conjunct
        for conjunct in conjuncts:
            if conjunct.head and conjunct.head.label == "conj" and conjunct.head.head:
                conjunct.head = conjunct.head.head


def to_universal(words: Sequence[Word], language: str) -> None:
    """Change the heads and labels that a pipeline of this language gave into UD's."""
    tree = _Tree(words)
    if language == "en":
        _from_clear(tree)
    elif language == "de" and any(word.label.partition(":")[0] not in RELATIONS for word in words):
        _from_tiger(tree)
    for word in words:
        word.label = _OLDER_LABELS.get(word.label, word.label)


def _from_clear(tree: _Tree) -> None:
    for word in tree.words:
        if word.label == "aux" and word.text.lower() == "to":
            word.label = "mark"
        elif word.label == "agent":
            word.label = "obl:agent"
        elif word.label == "prep" or (word.label == "dative" and word.tag == "ADP"):
            word.label = "nmod" if word.head and word.head.tag in _NOUNS else "obl"
    for word in tree.words:
        if objects := tree.below(word, ("pobj",)) or tree.below(word, ("pcomp",)):
            content = objects[0]
            for part in tree.below(word, ("pcomp",)):
                part.label = "fixed" if part is not content else part.label  # "because of"
            parts = tree.below(word, ("fixed",))
            is_clause = content.label == "pcomp" and content.tag in _VERBS
            tree.promote(content, "mark" if is_clause else "case")
            for part in parts:
                part.head = word
            if is_clause:
                content.label = {"nmod": "acl", "obl": "advcl"}.get(content.label, content.label)
    for word in tree.words:
        if word.text.lower().replace("’", "'") in _BE and word.tag in (*_VERBS, ""):
            _demote_be(tree, word)
    tree.hang_conjuncts_on_the_first()


def _demote_be(tree: _Tree, be: Word) -> None:
    predicates = tree.below(be, ("acomp", "attr"))
    if tree.below(be, ("expl",)):  # "there are cats"
        for word in tree.below(be, ("attr",)):
            word.label = "nsubj"
        return
    places = [word for word in tree.below(be, ("obl",)) if word.index > be.index]
    if predicates or (places and tree.below(places[0], ("case",))):
        tree.promote((predicates or places)[0], "cop")


def _from_tiger(tree: _Tree) -> None:
    for word in tree.words:
        if word.tag == "ADP" and (kernel := tree.below(word, ("nk",))):
            nouns = [part for part in kernel if part.tag in _NOUNS[:3]]
            tree.promote(nouns[0] if nouns else kernel[-1], "case")
    for word in tree.words:
        if word.label == "cd" and (conjuncts := tree.below(word, ("cj",))):
            tree.promote(conjuncts[0], "ju")
            conjuncts[0].label = "cj"
    for word in tree.words:
        if word.tag == "AUX":
            verbs = [
                verb
                for verb in tree.below(word, ("oc",))
                if verb.tag in _VERBS and not tree.below(verb, ("sb", "cp"))
            ]
            if content := verbs or tree.below(word, ("pd",)):
                tree.promote(content[0], "aux" if verbs else "cop")
    labels = [_TIGER_LABELS.get(word.label) or _by_tag(tree, word) for word in tree.words]
    for word, label in zip(tree.words, labels, strict=True):
        word.label = label
    tree.hang_conjuncts_on_the_first()


def _by_tag(tree: _Tree, word: Word) -> str:
    """The relation for one of TIGER's labels that covers several of UD's."""
    if word.label == "nk":
        kinds = {"DET": "det", "PRON": "det", "ADJ": "amod", "NUM": "nummod", "ADV": "advmod"}
        return kinds.get(word.tag, "nmod")
    if word.label == "oc":
        return "ccomp" if tree.below(word, ("sb", "cp", "ep")) else "xcomp"
    if word.label in ("mo", "cc"):
        if word.tag in _VERBS or tree.below(word, ("cp", "cop")):
            return "advcl"
        return "obl" if word.tag in _NOUNS or tree.below(word, ("case", "cm")) else "advmod"
    return word.label
