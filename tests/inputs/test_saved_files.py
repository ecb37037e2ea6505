"""Files as people save and type them give the clean file's result, in every reader."""

import csv
import gzip
import io
import itertools
import json
import random
import zipfile

import openpyxl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from kpa_spark.config import Input, Settings
from kpa_spark.errors import InputError
from kpa_spark.inputs.arguments import argument_columns, as_arguments, check_arguments
from kpa_spark.inputs.formats.kinds import records_of
from kpa_spark.inputs.groups import usual_spellings
from kpa_spark.inputs.key_points import for_topics, read_key_points
from kpa_spark.inputs.labels import read_labelled_pairs
from kpa_spark.inputs.reader import read_table
from kpa_spark.prepare.text.tokens import words
from kpa_spark.warrants.tables import read_candidates, read_warrant_rows

COLUMNS = argument_columns(Input())
TEXTS = ['Cages are "cruel", always', "Café visits; fun", "Zoos teach\nchildren", "It\u2019s dear"]
IDS, TOPIC, SIDES = ["007", "08", "9", "10"], "Ban zoos", ["pro", "con", "con", "pro"]
CHOICES = {
    "text": ["argument", "Text", " COMMENT ", "comment-body", "Premise"],
    "id": ["arg_id", "ID", "Arg ID"],
    "stances": [("1", "-1"), ("1.0", "-1.0"), ("Pro", "CON"), ("in favor of", "against")],
    "topic": [TOPIC, "ban ZOOS", " Ban  zoos "],
    "encoding": ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"],
    "end": ["\n", "\r\n", "\r"],
    "title": [[], [["Survey 2020"], []], [["Results", "spring", "all areas"]]],
    "gap": [None, [], ["", "", "", ""]],
    "layout": [0, 1, 2],
}


def variants(count=64):
    rng = random.Random(0)
    return [{name: rng.choice(ways) for name, ways in CHOICES.items()} for _ in range(count)]


def saved(kind, way, name=None):
    header = [way["id"], name or way["text"], "Topic", "stance"]
    topics = [TOPIC, way["topic"], TOPIC, TOPIC]
    stances = [way["stances"][side == "con"] for side in SIDES]
    rows = list(map(list, zip(IDS, TEXTS, topics, stances, strict=True)))
    grid = [*way["title"], header, *rows[:2], *[way["gap"]] * (way["gap"] is not None), *rows[2:]]
    if kind == "xlsx":
        return workbook({"Notes": [["Exported on Monday"]]} if way["layout"] else {}, grid)
    objects = [dict(zip(header, row, strict=True)) for row in rows]
    if kind == "json":
        text = json.dumps(objects, indent=[None, 2, "\t"][way["layout"]], ensure_ascii=False)
    elif kind == "jsonl":
        text = "\n\n"[: 1 + bool(way["gap"])].join(map(json.dumps, objects))
    elif kind == "txt":
        text = "\n\n"[: 1 + bool(way["gap"])].join(text.replace("\n", " ") for text in TEXTS)
    else:
        out, delimiter = io.StringIO(), "\t" if kind == "tsv" else ",;\t"[way["layout"]]
        csv.writer(out, delimiter=delimiter, lineterminator="\r\n").writerows(grid)
        return out.getvalue().replace("\r\n", way["end"]).encode(way["encoding"])
    return (text + "\n" * way["layout"]).replace("\n", way["end"]).encode(way["encoding"])


def workbook(other_sheets, grid):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        for name, rows in (other_sheets | {"Data": grid}).items():
            sheet = book.add_worksheet(name)
            for line, row in enumerate(rows):
                for at, cell in enumerate(row):
                    sheet.write_string(line, at, cell)
    return file.getvalue()


def parse(content, kind, sheet=None):
    chunks = [content] if kind == "xlsx" else [content, b"\n"]
    return list(records_of(chunks, kind, COLUMNS, "in", sheet))


def texts(records):
    return [record.problem or record.values["text"] for record in records]


def arguments(spark, *paths, **options):
    given = Input(**options)
    rows = as_arguments(read_table(spark, list(map(str, paths)), argument_columns(given)), given)
    return check_arguments(rows, Settings(input=given))[0].orderBy("line").collect()


@pytest.mark.slow
def test_64_variants_of_each_format_give_the_clean_rows(spark, tmp_path):
    kinds = ["csv", "tsv", "xlsx", "json", "jsonl", "txt"]
    for kind, (number, way) in itertools.product(kinds, enumerate(variants())):
        content, packs = saved(kind, way), number % 5 == 0 and kind != "xlsx"
        path = (
            tmp_path / ("plain" if kind == "txt" else "tables") / f"{number}.{kind}{'.gz' * packs}"
        )
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(gzip.compress(content) if packs else content)

    table = read_table(spark, [str(tmp_path / "tables"), str(tmp_path / "plain")], COLUMNS)
    files = as_arguments(table, Input()).toPandas().sort_values("line").groupby("file")

    assert len(files) == 64 * len(kinds)
    for file, rows in files:
        assert rows["reason"].isna().all(), file
        if ".txt" in file:
            assert list(rows["text"]) == [text.replace("\n", " ") for text in TEXTS], file
        else:
            found = [list(rows[name]) for name in ("arg_id", "text", "stance")]
            assert found == [IDS, TEXTS, SIDES], file
            assert set(rows["topic"].str.lower()) == {TOPIC.lower()}, file


@pytest.mark.parametrize(("kind", "number"), [("csv", 1), ("xlsx", 2), ("json", 3)])
def test_the_other_readers_take_the_same_files(spark, tmp_path, kind, number):
    way = variants()[number] | {"topic": "ban ZOOS", "id": "ID"}
    for name in ("Key Point", "WARRANT"):
        (tmp_path / f"{name}.{kind}").write_bytes(saved(kind, way, name))
    points = read_key_points(spark, [f"{tmp_path}/Key Point.{kind}"], Input())
    assert [point[:4] for point in for_topics(points, ["BAN ZOOS"])] == [
        ("BAN ZOOS", *row) for row in zip(SIDES, IDS, TEXTS, strict=True)
    ]
    assert read_candidates(spark, [f"{tmp_path}/WARRANT.{kind}"], Input(), [TOPIC]) == sorted(
        (TOPIC, side, text.replace("\n", " ")) for side, text in zip(SIDES, TEXTS, strict=True)
    )


def test_labels_and_warrants_are_read_from_a_workbook(spark, tmp_path):
    header = ["Comment", "Key point", "Label", "Topic", "Claim", "Reason", "Warrant"]
    rows = [
        [text, "k", "1.0", topic, "c", "r", text] for text, topic in (("a", "Tea"), ("b", "TEA"))
    ]
    (path := tmp_path / "a.xlsx").write_bytes(workbook({}, [["Title"], header, *rows]))
    pairs = read_labelled_pairs(spark, str(path), "train")
    assert pairs[["topic", "text", "label"]].to_numpy().tolist() == [["Tea", t, 1] for t in "ab"]
    found = read_warrant_rows(spark, [str(path)], Settings(), "").orderBy("line").collect()
    assert [(row.line, row.warrant) for row in found] == [(3, "a"), (4, "b")]


def test_topics_take_their_commonest_spelling(spark, tmp_path):
    (tmp_path / "a.csv").write_text("text,topic\na,BAN ZOOS\nb,Ban zoos\nc, Ban  zoos\nd,Tea\n")
    assert [row.topic for row in arguments(spark, tmp_path)] == [TOPIC] * 3 + ["Tea"]


def test_accents_that_are_stored_apart_change_nothing():
    whole, apart = "Café", "Cafe\u0301"
    assert words(apart) == words(whole)
    assert set(usual_spellings({whole: 2, apart: 1}).values()) == {whole}


def test_the_stance_0_is_never_guessed(spark, tmp_path):
    (path := tmp_path / "a.csv").write_text("text,stance\na,1\nb,0\n")
    with pytest.raises(InputError, match=r"line 3.*--stance-zero"):
        read_key_points(spark, [str(path)], Input())
    assert [row.stance for row in arguments(spark, path, stance_zero="con")] == ["pro", "con"]
    points = read_key_points(spark, [str(path)], Input(stance_zero="neutral"))
    assert [point.stance for point in points] == ["pro", ""]


def test_a_file_of_mostly_unreadable_rows_is_refused(spark, tmp_path):
    (path := tmp_path / "a.csv").write_text("id,text\n1,fine\n" + "2,a,b\n" * 30)
    with pytest.raises(InputError, match=r"30 of 31 rows.*line 3.*--max-unreadable"):
        arguments(spark, path)
    assert len(arguments(spark, path, max_unreadable=1)) == 31


def test_a_catalog_s_table_is_read(spark):
    spark.createDataFrame([("a",)], "text string").createOrReplaceTempView("opinions")
    assert [(row.file, row.text) for row in arguments(spark, "table:opinions")] == [
        ("table:opinions", "a")
    ]
    with pytest.raises(InputError, match="Cannot read table:opinions; DROP"):
        arguments(spark, "table:opinions; DROP VIEW opinions")


@settings(max_examples=30)
@given(st.lists(st.text(min_size=1).filter(lambda text: "_x" not in text), min_size=1, max_size=4))
def test_any_text_survives_a_workbook_and_a_json_array(cells):
    grid = [["id", "text"], *([str(at), cell] for at, cell in enumerate(cells))]
    assert texts(parse(workbook({}, grid), "xlsx")) == cells
    array = json.dumps([{"text": cell} for cell in cells], ensure_ascii=False, indent=1)
    assert texts(parse(array.encode(), "json")) == cells


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r\n")).filter(str.strip)))
def test_any_line_survives_a_text_file(lines):
    lines = ["First, the text.", *lines]
    assert texts(parse("\n".join(lines).encode(), "txt")) == lines


@pytest.mark.parametrize(
    ("kind", "content", "expected"),
    [
        ("csv", "text\nCheap, quick, clean\ntext\n", ["Cheap, quick, clean", "text"]),
        ("csv", "sep=;\nid;text\n1;a\nid;text\n2;b\n", ["a", "b"]),
        ("csv", 'id, text\n1, "a, b"\n', ["a, b"]),
        ("csv", 'id,text,topic\n1,"open,t\n2,b,t\n3,5 foot 2",t\n', ["unclosed", "b", "5 foot"]),
        ("txt", "Comment\nMore parks\n", ["More parks"]),
        ("txt", "Call, text, write\nMore parks\n", ["Call, text, write", "More parks"]),
        ("txt", "id\ttext\n1\tMore parks\n", ["More parks"]),
        ("json", '["a", {"text": NaN}, 3,]', ["a", None, "not a JSON object"]),
        ("json", '{\n"text": "a"\n}\n{\n"text": "b"\n}', ["a", "b"]),
        ("jsonl", '{"text": "a", "b": ' + "[" * 100 + "]" * 100 + "}", ["JSON nested"]),
        ("jsonl", '{"text": "a", "b": ' + "[" * 99 + "]" * 99 + ', "c": []}', ["a"]),
        ("jsonl", '{"a":' * 5000 + '\n{"text": "a"}', ["JSON nested", "a"]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_typed_files(kind, content, expected):
    found = texts(parse(content.encode(), kind))
    assert [
        text and text[: len(start)] for text, start in zip(found, expected, strict=True)
    ] == expected


def test_a_workbook_s_numbers_and_errors():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in [["id", "text", "stance"], [7, "a", 1.0], [8, "#NAME?", -1]]:
        book.active.append(row)
    book.active["A2"].number_format = "000"
    book.save(file)
    first, second = parse(file.getvalue(), "xlsx")
    assert first.values.items() >= {"id": "007", "text": "a", "stance": "1"}.items()
    assert (second.line, second.problem) == (3, "the spreadsheet error #NAME?")


def test_a_sheet_is_named_where_several_fit(spark, tmp_path):
    (path := tmp_path / "a.xlsx").write_bytes(
        workbook({"Old": [["text"], ["a"]]}, [["text"], ["b"]])
    )
    with pytest.raises(InputError, match=r"'Old', 'Data'.*in#Old"):
        parse(path.read_bytes(), "xlsx")
    assert [row.text for row in arguments(spark, f"{path}#Data")] == ["b"]


@pytest.mark.parametrize(
    ("kind", "content", "message"),
    [
        ("csv", b"argument,text\na,b", "several text columns.*--text-column"),
        ("csv", b"PK\x03\x04", "ending .xlsx"),
        ("xlsx", b"text\na", "no workbook"),
        ("json", b"[" * 5000, "nested more than 100"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_be_read_names_the_fix(kind, content, message):
    with pytest.raises(InputError, match=message):
        parse(content, kind)


def test_a_workbook_that_unpacks_to_too_much_is_refused(monkeypatch):
    monkeypatch.setattr("kpa_spark.inputs.formats.workbook.MAX_UNPACKED", 1_000_000)
    file = io.BytesIO(workbook({}, [["text"], ["a"]]))
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/filler.xml", " " * 1_000_000)
    with pytest.raises(InputError, match="unpacks to over"):
        parse(file.getvalue(), "xlsx")
