"""Counting which verbs take objects, for the rules that find gaps.

python -m functorial.english.training.verbs grammars/english/verbs.json A.conllu B.conllu
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import typer

from functorial.english.training.treebanks import contents, word_lines

TRANSITIVE, INTRANSITIVE, CONTROLS = 0.7, 0.15, 0.5
"""Shares of a verb's uses that have an object, with one use of each kind added."""


def verb_table(paths: Iterable[Path]) -> dict[str, str]:
    """The forms of the verbs of each kind, between spaces. A verb's forms are counted together."""
    uses: dict[str, Counter[tuple[bool, bool]]] = defaultdict(Counter)
    forms: dict[str, Counter[str]] = defaultdict(Counter)
    for sentence in word_lines("\n\n".join(map(contents, paths))):
        for number, form, lemma, tag, _, features, _, relation, _, _ in sentence:
            own = {word[7] for word in sentence if word[6] == number}
            if tag != "VERB" or lemma == "be" or not form.isalpha():
                continue
            forms[form.lower()][lemma.lower()] += 1
            # A participle or a relative clause may be short of the very object that is counted.
            if relation not in ("amod", "acl:relcl", "case") and "Voice=Pass" not in features:
                has_clause, has_object = own & {"xcomp", "ccomp"}, own & {"obj", "iobj"}
                uses[lemma.lower()][bool(has_clause), bool(has_object)] += 1

    def share(form: str, beside_clause: bool) -> float:
        counts = uses[forms[form].most_common(1)[0][0]]
        with_object, without = counts[beside_clause, True], counts[beside_clause, False]
        return (with_object + 1) / (with_object + without + 2)

    kinds = {
        "transitive": [form for form in forms if share(form, False) >= TRANSITIVE],
        "intransitive": [form for form in forms if share(form, False) <= INTRANSITIVE],
        "controls": [form for form in forms if share(form, True) > CONTROLS],
    }
    return {kind: " ".join(sorted(verbs)) for kind, verbs in kinds.items()}


def main(table: Path, treebanks: list[Path]) -> None:
    """Write the table of verbs that these CoNLL-U treebanks give."""
    table.write_text(json.dumps(verb_table(treebanks), indent=0) + "\n", encoding="utf-8")


if __name__ == "__main__":
    typer.run(main)
