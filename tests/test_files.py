import csv
import gzip
import json
import sys

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from functorial import FunctorialError, files
from functorial.files.numbers import numbers

TEXTS, LABELS = ['"Heat" is dull', "NA", "a fine café", "null"], ["0", "1", "1", "0"]
ROWS = list(zip(TEXTS, LABELS, strict=True))


def lines(pattern):
    return "".join(pattern.format(*row) for row in ROWS)


def read(folder, name, content, **options):
    (folder / name).write_bytes(content.encode())
    return files.read(folder / name, **options)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "text,label\n" + lines("{},{}\n")),
        ("a.CSV", "\ufeffMy reviews\r\n\r\nLabel ;TEXT;\r\n" + lines("{1}; {0};\r\n;;\r\n")),
        ("a.csv", "id,Kritik,Note\n" + lines("7,{},{}\n")),
        ("a.csv", lines("{},{}\n")),
        ("a.csv", "0,1\n" + lines("{},{}.0\n")),
        ("a.csv", ",0,1\n" + lines("7,{},{}\n")),
        ("a.json", json.dumps([{"text": t, "label": y} for t, y in ROWS], indent=1)),
        ("a.tsv", "text\tlabel\n" + lines("{}\t{}\n\n")),
        ("a.txt", lines("{1}  {0}\n")),
        ("a.txt", "My reviews\n\ntext,label\n" + lines("{},{}\n")),
        ("a.txt", "My reviews\ntext\tlabel\n" + lines("{}\t{}\n")),
        ("a.csv", "text,class,Remarks\n" + lines("{},{},\n").replace(",\n", ",seen\n", 1)),
        ("a.txt", lines("__label__{1} {0}\n")),
        ("a.csv", "text,author,label\n" + lines("{},Ann Lee,{}\n")),
        ("a.csv", "review,link,sentiment\n" + "".join(f"{t},x/{t[:2]},{y}\n" for t, y in ROWS)),
        ("a.jsonl", "\n".join(json.dumps({"text": t, "label": float(y)}) for t, y in ROWS)),
    ],
)
def test_untidy_files_give_the_clean_result(tmp_path, name, content):
    assert read(tmp_path, name, content) == (TEXTS, LABELS)


def test_workbooks_and_parquet(tmp_path):
    import openpyxl
    import pyarrow.parquet

    book = openpyxl.Workbook()
    book.active.append(["Some notes"])
    sheet = book.create_sheet()
    for row in [["Reviews"], [], ["Text", "Label"], *ROWS, ["=)", 1], ["a_x000D_b", 0]]:
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    assert files.read(tmp_path / "a.xlsx") == ([*TEXTS, "=)", "a\rb"], [*LABELS, "1", "0"])
    table = pyarrow.table({"text": TEXTS, "label": list(map(int, LABELS))})
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    assert files.read(tmp_path / "a.parquet") == (TEXTS, LABELS)


@pytest.mark.parametrize("name", [None, "text"])
@pytest.mark.parametrize("index", [False, True])
def test_a_column_from_pandas_keeps_its_rows(tmp_path, name, index):
    pd.Series(["a fine film", None, "", "so, so"], name=name).to_csv(
        tmp_path / "a.csv", index=index
    )
    assert files.read(tmp_path / "a.csv") == (["a fine film", "", "", "so, so"], [])


@pytest.mark.parametrize(
    "content",
    [
        '"text","label"\n"a \\"fine\\" film","pos"\n"dull","neg"\n',
        '"text","label"\n"a "fine" film","pos"\n"dull","neg"\n',
        '"text"\t"label"\n"1"\t"a \\"fine\\" film"\t"pos"\n"2"\t"dull"\t"neg"\n',
        '"","V1","V2"\n"1","a ""fine"" film","pos"\n"2","dull","neg"\n',
    ],
)
def test_what_r_writes(tmp_path, content):
    assert read(tmp_path, "a.csv", content) == (['a "fine" film', "dull"], ["pos", "neg"])


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
@pytest.mark.parametrize("numbers", [("", ""), ('"1" ', '"2" ')])
def test_spaces_separate_cells_under_quoted_names(tmp_path, name, numbers):
    content = '"text" "label"\n{}"a \\"fine\\" film" 1\n{}"dull, too" 0\n'.format(*numbers)
    assert read(tmp_path, name, content) == (['a "fine" film', "dull, too"], ["1", "0"])
    assert read(tmp_path, "b.txt", '"Yes" "No"\nso it goes\n').texts == ['"Yes" "No"', "so it goes"]


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
@pytest.mark.parametrize("above", ["\n", "My reviews\n"])
def test_a_spaced_table_may_start_below_the_first_line(tmp_path, name, above):
    content = above + '"text" "label"\n"1" "a fine film" "pos"\n"2" "dull" "neg"\n'
    assert read(tmp_path, name, content) == (["a fine film", "dull"], ["pos", "neg"])


def test_a_line_of_prose_is_not_taken_for_a_header(tmp_path):
    texts = ["Hello there", "Comment, please", "Yes, it was fine", "It was dull"]
    assert read(tmp_path, "a.txt", "\n".join(texts)).texts == texts


@pytest.mark.parametrize("orient", ["columns", "index", "split"])
def test_json_that_is_not_by_rows_is_refused_with_the_remedy(tmp_path, orient):
    content = pd.DataFrame({"text": TEXTS, "label": LABELS}).to_json(orient=orient)
    with pytest.raises(FunctorialError, match="orient='records'"):
        read(tmp_path, "a.json", content)


def test_stray_quotation_marks_merge_no_rows(tmp_path):
    content = 'text\tlabel\n"open\t1\nshut"\t0\n"whole"\t1\n'
    assert read(tmp_path, "a.tsv", content).texts == ['"open', 'shut"', '"whole"']


@pytest.mark.filterwarnings("ignore:.*text is empty")
@given(st.lists(st.text('ab ,;"\n\t', min_size=1).map(str.strip), min_size=1))
def test_what_csv_writes_is_read_back(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("csv") / "a.csv"
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *((text, 1) for text in texts)])
    assert files.read(path, quoted=True).texts == texts
    try:
        assert files.read(path).texts == texts
    except FunctorialError as error:
        assert "'quoted'" in str(error)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "text,label\nfine,1\nwell, no,0\n", "line 3 has 3 cells"),
        ("a.csv", 'text,label\n"open,1\nshut",0\nfine,1\n', "'quoted'"),
        ("a.csv", "text,label\nfine,\n", "line 2 has '' in place of a label"),
        ("a.csv", "text,label\na,1\nb,NA\nc,0\n", "line 3 has 'NA' in place"),
        ("a.csv", "text,label\na,=1+0\n", "in place of a label"),
        ("a.csv", "review,comment,label\na,b,1\n", "the option 'text'"),
        ("a.txt", "3 cats nap\n12 owls hoot\n", "the option 'format'"),
        ("a.jsonl", '{"text": "a"}\n{"id": 2}\n', "line 2 has nothing"),
        ("a.csv", "review,review_text,label\n1,fine film,a\n2,dull,b\n", "the option 'text'"),
        ("a.csv", "review,title,label\n1,Heat,a\n2,Up,b\n", "the option 'text'"),
        ("a.csv", "document,extract,label\na.pdf,it was fine,1\nb.pdf,no,0\n", "the option 'text'"),
        (
            "a.csv",
            "document,extract,label\na.pdf,这部电影很好,1\nb.pdf,不好,0\n",
            "the option 'text'",
        ),
        ("a.csv", "text,label\npos,a fine film\nneg,a dull film\n", "the option 'text'"),
        ("a.csv", "question,sentence,label\nWho is it?,It is me,1\nWho is it?,No,0\n", "pairs"),
        ("a.csv", "question,text,label\nWho is it?,It is only me here,1\n", "pairs"),
        ("a.csv", "text,category,is_spam\nwin now,ads,1\nsee you,work,0\n", "the option 'label'"),
        ("a.csv", "text,sport,topic,art\na,1,0,0\nb,0,1,0\n", "columns of 0 and 1"),
        ("a.csv", "What did you think?,Mood\nLoved it,glad\nDull,sad\nOK,glad\n", "'header'"),
        *(
            ("a.csv", f"text,label\na,good\nb,{mark}\n", f"line 3 has '{mark}' in place")
            for mark in ("nan", "NULL", "N/A", "NA", "<NA>")
        ),
        ("a.csv", "text,label\na,1\nb,None\nc,0\n", "line 3 has 'None'"),
        ("a.txt", "1, a fine film\n0, a dull film\n", "'format' to 'csv'"),
        ("a.txt", "fine;pos\ndull;neg\ngood;pos\nbad;neg\n", "'format' to 'csv'"),
        ("a.txt", "1 star, never again\n1 star is too many\n", "'format' to 'lambeq'"),
        ("a.txt", "1 man_N cooks_TV meal_N\n0 chef_N runs_IV\n", "the option 'tagged'"),
        ("a.json", '{"train": [{"text": "a"}], "test": [{"text": "b"}]}', "splits"),
        ("a.txt", '{\n"name": "my set",\n"train": [{"text": "a"}]\n}', "splits"),
        ("a.jsonl", '{"text": "a", "labels": [0, 1, 0]}', "names a label twice"),
        ("a.txt", "# text = Hi\n1\tHi\thi\tINTJ\t_\t_\t0\troot\t_\t_\n", "parses"),
        ("a.txt", "ID=1 PARSER=GOLD\n(<L N NN NN cats N>)\n", "parses"),
        ("a.xlsx", "not a workbook", "cannot read"),
    ],
)
def test_doubtful_files_are_refused_with_the_cause(tmp_path, name, content, cause):
    with pytest.raises(FunctorialError, match=cause):
        read(tmp_path, name, content)


def test_labels_spelt_in_two_ways_are_pointed_out(tmp_path):
    with pytest.warns(UserWarning, match="'good', 'Good'"):
        read(tmp_path, "a.csv", "text,label\na,good\nb,Good\n")


def test_a_row_of_totals_is_pointed_out(tmp_path):
    with pytest.warns(UserWarning, match="read as data: 3"):
        read(tmp_path, "a.csv", "text,label\na,1\nTotal,1\n")


def test_a_byte_order_mark_is_no_part_of_a_name(tmp_path):
    content = "\ufefftext,comment,label\na fine film,,1\n"
    assert read(tmp_path, "a.csv", content, encoding="utf-8", text="text").texts == ["a fine film"]
    content = "\ufefflabel,text,rating\ngood,a fine film,5\n"
    assert read(tmp_path, "a.csv", content, encoding="utf-8").labels == ["good"]


@pytest.mark.parametrize("name", [None, "text"])
def test_a_line_break_in_a_column_from_pandas_stays_in_its_row(tmp_path, name):
    texts = ["a fine\nfilm", 'so "dull"', "long"]
    pd.Series(texts, name=name).to_csv(tmp_path / "a.tsv", sep="\t", index=False)
    assert files.read(tmp_path / "a.tsv").texts == texts


def test_tags_are_left_out_or_kept_as_asked(tmp_path):
    assert read(tmp_path, "a.txt", "man_N cooks_TV", tagged=True).texts == ["man cooks"]
    assert read(tmp_path, "a.txt", "man_N cooks_TV", tagged=False).texts == ["man_N cooks_TV"]


def test_several_columns_give_tuples_of_texts(tmp_path):
    content = "question,sentence,label\nWho is it?,It is me,1\n"
    corpus = read(tmp_path, "a.csv", content, text=["sentence", 1])
    assert corpus == ([("It is me", "Who is it?")], ["1"])


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.csv", "text,art,sport\na,1,TRUE\nb,0.0,1\n", {"label": ["art", "sport"]}),
        ("a.csv", "text,label\na,art; sport\nb,sport\n", {"label_separator": ";"}),
        ("a.json", '[{"text": "a", "y": ["art", "sport"]}, {"text": "b", "y": "sport"}]', {}),
        ("a.txt", "__label__art __label__sport a\n__label__sport b\n", {}),
    ],
)
def test_sets_of_labels(tmp_path, name, content, options):
    assert read(tmp_path, name, content, **options) == (["a", "b"], [{"art", "sport"}, {"sport"}])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"label": ["art", "mood"]}, "line 2 has 'glad' under 'mood'"),
        ({"text": ["text", 1]}, "given twice"),
        ({"sheet": "one"}, "'sheet' is not for the format 'csv'"),
    ],
)
def test_options_that_do_not_fit_are_refused(tmp_path, options, cause):
    with pytest.raises(FunctorialError, match=cause):
        read(tmp_path, "a.csv", "text,art,mood\na,1,glad\n", **options)


@pytest.mark.parametrize(
    ("labels", "separator", "expected"),
    [
        (["1.200", "0.950"], ";", [1.2, 0.95]),
        (["1.200,50", "1.000", "7"], ";", [1200.5, 1000, 7]),
        (["1,200.5", "1,000"], ",", [1200.5, 1000]),
        (["1 200,5", "12 000"], ";", [1200.5, 12000]),
        (["4.500", "3.250"], "\t", [4.5, 3.25]),
        (["1.125", "2", "1e-3"], None, [1.125, 2, 0.001]),
        (["1.200", "950"], "\t", None),
        (["1,200", "950"], ",", None),
        (["4,5", "4.5"], ";", None),
    ],
)
def test_numbers_are_read_one_way_or_refused(labels, separator, expected):
    if expected is not None:
        assert numbers(labels, None, separator) == expected
    else:
        with pytest.raises(FunctorialError):
            numbers(labels, None, separator)


def test_a_missing_extra_gives_the_command_that_installs_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(FunctorialError, match=r'pip install "functorial\[parquet\]"'):
        read(tmp_path, "a.parquet", "")


def test_a_gzipped_file_gives_the_clean_result(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(lines("{},{}\n").encode()))
    assert files.read(tmp_path / "a.csv.gz") == (TEXTS, LABELS)


def test_stories_come_with_their_questions(tmp_path):
    content = "1 Ann ran home.\n2 Where is Ann? \thome\t1\n1 Bo sat.\n2 Who sat?\tBo\t1\n"
    pairs = [("Ann ran home.", "Where is Ann?"), ("Bo sat.", "Who sat?")]
    assert read(tmp_path, "a.txt", content) == (pairs, ["home", "Bo"])
