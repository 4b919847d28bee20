r"""How right the English parser's derived categories and gaps are.

Categories are scored on the gold supertags of the Parallel Meaning Bank, without features or
punctuation, and with N as NP. Its `conj` stands for any (X\X)/X. Here a prepositional phrase is
always a modifier, so the second score reads the gold tags that way too: an argument PP, or a
particle PR, is dropped from its verb or noun, and stands for any X\X or X/X.

Gaps are scored on the relative clauses that EWT marks as having no pronoun.
"""

import gzip
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from common import main, report

from functorial import Parse
from functorial.english import English
from functorial.syntax import Category, Derivation
from functorial.syntax.category import taking

MARKS = {".", ",", ":", ";", "lrb", "rrb"}
BASIC = {"n": "NP", "np": "NP", "s": "S", "pp": "PP", "pr": "PP", "conj": "conj"}


def gold_category(tag: str) -> Category:
    return Category(re.sub(r"(\w+)(:\w+)?", lambda atom: BASIC[atom[1]], tag))


def without_prepositional_arguments(category: Category) -> Category:
    if not category.slash:
        return category
    result = without_prepositional_arguments(category.result)
    if category.argument == "PP":
        return result
    return taking(result, without_prepositional_arguments(category.argument), category.slash == "/")


def is_modifier(category: Category) -> bool:
    return bool(category.slash) and category.result == category.argument


def agrees(gold: Category, ours: Category, pp_modifies: bool) -> bool:
    if gold == "conj":
        return ours.slash == "/" and ours.result == ours.argument.under(ours.argument)
    if gold == "PP" and pp_modifies:
        return is_modifier(ours)
    if gold.slash and gold.slash == ours.slash and gold.argument == ours.argument:
        return agrees(gold.result, ours.result, pp_modifies)
    return gold == ours


def categories(english: English, tokens: list[str]) -> Iterator[Category]:
    """One for each token. That of a token such as "New~York" is its head word's."""
    parse = english.parse_tokens([word for token in tokens for word in token.split("~") if word])
    leaves = [node.category for node in parse.derivation.postorder() if not node.children]
    start = 0
    for token in tokens:
        own = range(start, start + len([word for word in token.split("~") if word]))
        yield leaves[next(i for i in own if parse.heads[i] - 1 not in own)]
        start = own.stop


def supertags(english: English, data: Path, split: str) -> None:
    words = strict = lenient = 0
    mistakes: dict[tuple[str, str], Counter[str]] = {}
    for line in (data / "pmb/en-gold.tsv").read_text(encoding="utf-8").splitlines():
        name, text, tags = line.split("\t")
        if name != split:
            continue
        tokens = text.split()
        for token, tag, ours in zip(tokens, tags.split(), categories(english, tokens), strict=True):
            if tag in MARKS:
                continue
            words += 1
            strict += agrees(gold_category(tag), ours, pp_modifies=False)
            gold = without_prepositional_arguments(gold_category(tag))
            if agrees(gold, ours, pp_modifies=True):
                lenient += 1
            else:
                mistakes.setdefault((gold, ours), Counter())[token.lower()] += 1
    report(f"PMB, {words} words", f"{strict / words:.1%}")
    report("  with PP as a modifier", f"{lenient / words:.1%}")
    for (gold, ours), tokens in sorted(mistakes.items(), key=lambda m: -m[1].total())[:10]:
        examples = " ".join(token for token, _ in tokens.most_common(5))
        print(f"{tokens.total():5}  {gold:32} {ours:32} {examples}")


def has_gap(parse: Parse, verb: int) -> bool:
    """Whether this word is in a clause that a spider joins to a noun."""

    def visit(node: Derivation, below: Sequence[tuple[bool, bool]]) -> tuple[bool, bool]:
        holds_verb = any(own for own, _ in below) if below else next(positions) == verb
        return holds_verb, any(gap for _, gap in below) or (holds_verb and node.rule == "REL")

    positions = count()
    return parse.derivation.fold(visit)[1]


def gaps(english: English, data: Path, split: str) -> None:
    with gzip.open(data / f"treebanks/ewt/{split}.conllu.gz", "rt", encoding="utf-8") as file:
        blocks = file.read().split("\n\n")
    counts: Counter[tuple[str, bool, bool]] = Counter()
    for block in filter(lambda block: "rc-red" in block, blocks):
        rows = [line.split("\t") for line in block.split("\n") if re.match(r"\d+\t", line)]
        _, words, _, tags, _, _, heads, relations, _, notes = zip(*rows, strict=True)
        parses = {
            "gold trees": Parse.from_dependencies(words, map(int, heads), relations, tags, "en"),
            "parsed": english.parse_tokens(words),
        }
        for verb, note in enumerate(notes):
            if (kind := re.search(r"rc-red-([^,|]*)", note)) and relations[verb] == "acl:relcl":
                wanted = bool(re.search("obj|subj|pstrand|pred", kind[1]))
                for name, parse in parses.items():
                    counts[name, wanted, has_gap(parse, verb)] += 1
    for name in "gold trees", "parsed":
        found, missed = counts[name, True, True], counts[name, True, False]
        false, spared = counts[name, False, True], counts[name, False, False]
        report(f"EWT, {name}: gaps found", f"{found} of {found + missed}")
        report("  and put where there is none", f"{false} of {false + spared}")


def dev(data: Path) -> None:
    supertags(English(cache=False), data, "dev")
    gaps(English(cache=False), data, "dev")


def test(data: Path) -> None:
    supertags(English(cache=False), data, "test")
    gaps(English(cache=False), data, "test")


if __name__ == "__main__":
    main(__doc__, dev, test)
