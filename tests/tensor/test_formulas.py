import pytest
import sympy

from functorial import FunctorialError, Grammar, TensorFunctor

lexicon = {"fish": ["n", "n.r s n.l"], "cats": "n", "that": "n.r n s.l n", "nap": "n.r s"}


@pytest.mark.parametrize("text", ["cats fish fish", "cats that nap fish cats"])
def test_a_formula_with_the_words_entries_put_in_is_the_value(text):
    parse = Grammar(lexicon).parse(text)
    F = TensorFunctor({"n": 2, "s": 2}).extend([parse])
    formula = F.symbolic(parse).subs("i0", 1).doit()

    def number(entry):
        name, _, type = str(entry.base).partition(":")
        return F.word(name, type or None)[tuple(map(int, entry.indices))].item()

    value = formula.xreplace({entry: number(entry) for entry in formula.atoms(sympy.Indexed)})
    assert float(value) == pytest.approx(F(parse)[1].item(), rel=1e-4)


def test_a_spider_makes_its_indices_agree_and_what_has_no_formula_is_refused():
    parse = Grammar.load("bag-of-words").parse("red wine")
    formula = TensorFunctor({"s": 3}).symbolic(parse).subs("i0", 2).doit()
    assert formula == sympy.IndexedBase("red")[2] * sympy.IndexedBase("wine")[2]
    for functor in TensorFunctor({"s": (2, 2)}), TensorFunctor({"s": 2}, {}, semiring="relations"):
        with pytest.raises(FunctorialError, match="a formula has"):
            functor.symbolic(parse)
