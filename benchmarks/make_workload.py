"""Build DATA/diagrams/ewt.jsonl, the diagrams that are timed, from the English Web Treebank.

They are its training clauses in lower case and without punctuation, converted by the library's
rules. Only those of words and cups alone are kept, since every peer must be able to take them.
"""

import argparse
import json
import random
from pathlib import Path

import pooch

from functorial import Parse
from functorial.syntax import read_conllu

ADDRESS = (
    "https://raw.githubusercontent.com/UniversalDependencies/UD_English-EWT/"
    "15d613d8447b3478787d4c278730a1e48a945efb/en_ewt-ud-train.conllu"
)
SHA256 = "3fb78e2b55482c8ee00caa653af436c88c9e5bc9a73ce26e4ae3ddc79d2b7e7b"
LENGTHS = range(5, 61)
MAX_WIRES = 8  # of a word, so that a dense tensor can hold it


def without_punctuation(tree: Parse) -> Parse | None:
    """The diagram of a tree's words, or None if some word hangs from a punctuation mark."""
    kept = [i for i, relation in enumerate(tree.relations) if relation != "punct"]
    numbers = {0: 0} | {old + 1: new for new, old in enumerate(kept, start=1)}
    if any(tree.heads[i] not in numbers for i in kept):
        return None
    return Parse.from_dependencies(
        [tree.tokens[i].lower() for i in kept],
        [numbers[tree.heads[i]] for i in kept],
        [tree.relations[i] for i in kept],
        [tree.tags[i] for i in kept],
        language="en",
    )


def is_plain(parse: Parse) -> bool:
    """Whether it is a row of narrow words, and cups that join adjoints and cross no wire."""
    if any(box.kind != "word" or len(box.legs) > MAX_WIRES for box in parse.boxes):
        return False
    wires = [atom for type_ in parse.types for atom in type_.atoms]
    partners = {right: left for left, right in parse.cups}
    unjoined: list[int] = []
    for wire, atom in enumerate(wires):
        if unjoined and partners.get(wire) == unjoined[-1] and wires[unjoined[-1]].z + 1 == atom.z:
            unjoined.pop()
        else:
            unjoined.append(wire)
    return len(unjoined) == 1


def workload(treebank: Path) -> list[Parse]:
    parses = [without_punctuation(entry.parse) for entry in read_conllu(treebank, "en")]
    clauses = [p for p in parses if p is not None and len(p.words) in LENGTHS and p.cod == "s"]
    plain = list(filter(is_plain, clauses))
    random.Random(0).shuffle(plain)
    return plain


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--treebank", type=Path, help="a CoNLL-U file, in place of the download")
    arguments = parser.parse_args()
    path = arguments.data / "diagrams" / "ewt.jsonl"
    if path.exists():
        parser.error(f"{path} exists; remove it to build it again")

    parses = workload(arguments.treebank or Path(pooch.retrieve(ADDRESS, f"sha256:{SHA256}")))
    lines = [json.dumps({"words": p.words, "types": p.types, "cups": p.cups}) for p in parses]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    words, shapes = sum(len(p.words) for p in parses), {(p.types, p.cups) for p in parses}
    print(f"{path}: {len(parses):,} diagrams of {words:,} words, in {len(shapes):,} shapes")


if __name__ == "__main__":
    main()
