import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpa_spark.config import Input
from kpa_spark.errors import InputError
from kpa_spark.inputs.arguments import argument_columns
from kpa_spark.inputs.formats.delimited import delimited_records
from kpa_spark.inputs.formats.json_records import json_records
from kpa_spark.inputs.formats.records import decode
from kpa_spark.runs.cells import csv_text, guard, unguard

COLUMNS = argument_columns(Input())
TEXTS = st.lists(st.text() | st.text("\"',;\t\r\n =+a"), min_size=1, max_size=6)


def lines(content):
    data = content if isinstance(content, bytes) else content.encode()
    return decode([data, b"\n"])


def delimited(content, tabs=False, columns=COLUMNS):
    return list(delimited_records(lines(content), columns, "in.csv", tabs))


def texts(records):
    return [record.values.get("text") for record in records]


@given(TEXTS, st.sampled_from(",;\t"))
def test_any_text_survives_a_delimited_file(cells, delimiter):
    out = io.StringIO()
    rows = [("id", "text"), *enumerate(map(guard, cells))]
    csv.writer(out, delimiter=delimiter).writerows(rows)
    assert texts(delimited(out.getvalue())) == cells


@given(TEXTS, st.booleans())
def test_any_text_survives_json_lines(cells, escaped):
    content = "".join(json.dumps({"text": cell}, ensure_ascii=escaped) + "\n" for cell in cells)
    assert texts(json_records(lines(content), COLUMNS, "in.jsonl")) == cells


@given(st.text("\"',\n\r ab"))
def test_no_line_with_a_letter_is_lost(body):
    records = delimited("id,text\n" + body)
    seen = "".join(own.raw or own.values["id"] + own.values["text"] for own in records)
    assert seen.count("a") == body.count("a")


@given(st.text("'=+-@ \ta"))
def test_guarded_cells_are_no_formulas_and_read_back(text):
    assert not guard(text).lstrip().startswith(("=", "+", "-", "@"))
    assert unguard(guard(text)) == text


def test_numbers_are_not_guarded():
    assert csv_text(["a", "b"], [(-1, "-1")]) == "a,b\r\n-1,'-1\r\n"


def test_rows_know_their_first_line():
    records = delimited('id,text\n1,"two\nlines"\n\n2,"say ""no"""\n')
    assert [(record.line, record.values["text"]) for record in records] == [
        (2, "two\nlines"),
        (5, 'say "no"'),
    ]


@pytest.mark.parametrize("later", ['3,"quoted, later"\n', ""])
def test_an_unclosed_quote_costs_one_row(later):
    broken, *rest = delimited('id,text\n1,"never closed\n2,fine\n' + later)
    assert (broken.line, broken.raw) == (2, '1,"never closed')
    assert "unclosed quote" in broken.problem
    assert texts(rest) == ["fine", "quoted, later"][: 1 + bool(later)]


def test_a_row_with_too_many_or_too_few_cells_is_a_problem():
    records = delimited("id,text,topic\n1,a,b,c\n2,a\n3,a,b,\n")
    assert [record.problem for record in records] == [
        "4 cells where the header has 3",
        "2 cells where the header has 3",
        None,
    ]


def test_quotes_in_an_unquoted_tab_file_are_text():
    records = delimited('id\ttext\n1\t"Free" is a lie\n2\t"Open\n3\tend\n', tabs=True)
    assert texts(records) == ['"Free" is a lie', '"Open', "end"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(encoding, end):
    mark = "\ufeff" if encoding == "utf-16-be" else ""
    content = mark + end.join(["Survey 2020", "", " ID ;Comment", "007;café \u2019s", "8;b", ""])
    records = delimited(content.encode(encoding))
    found = [(record.values["id"], record.values["text"]) for record in records]
    assert found == [("007", "café \u2019s"), ("8", "b")]


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("a,b", "in.csv has no text column. Its columns are: 'a', 'b'.*--text-column"),
        ("text,comment", "several text columns: 'text' and 'comment'. Pass --text-column text or"),
        ("text,text", "Pass --text-column '#1' or --text-column '#2'"),
    ],
)
def test_a_bad_header_names_the_fix(header, message):
    with pytest.raises(InputError, match=message):
        delimited(f"{header}\n1,2\n")


def test_json_lines_keep_numbers_as_typed_and_report_broken_lines():
    content = '{"id": 12345678901234567890, "text": "\\ud83d"}\n{broken\n{"id": 1.50}\n'
    first, broken, last = json_records(lines(content), COLUMNS, "in.jsonl")
    assert first.values.items() >= {"id": "12345678901234567890", "text": "\ufffd"}.items()
    assert (broken.line, broken.problem) == (2, "not a JSON object")
    assert (last.values["id"], last.values.get("text")) == ("1.50", None)


@pytest.mark.parametrize(
    ("content", "message"),
    [('{"a": 1}\n', "no text column"), ('[{"text": "a"},\n{"te', "line 2, is not valid")],
)
def test_json_that_cannot_be_read_names_the_fix(content, message):
    with pytest.raises(InputError, match=message):
        list(json_records(lines(content), COLUMNS, "in.jsonl"))
