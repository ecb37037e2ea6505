"""Files in the shapes that survey tools and corpora have. Their words are model-written."""

import io
import json
import shlex

import openpyxl
import pandas as pd
import pytest
from pyspark.sql import functions as F

from kpa_spark.config import Input, load_settings
from kpa_spark.errors import InputError, errors_from_executors
from kpa_spark.inputs.arguments import argument_columns, read_arguments
from kpa_spark.inputs.formats import parsing
from kpa_spark.inputs.formats.kinds import records_of
from kpa_spark.inputs.origins import settle_origins

ASKED = "How could the swimming pool be better?"
SAID = [
    "Open before work on weekdays",
    "The showers are always cold",
    "More lanes for slow swimmers",
    "Tickets cost too much for a family",
    "Mend the lockers near the door",
    "Lessons for adults would help",
]
OTHER = [f"I came by {way} with a friend" for way in ("bus", "car", "bike", "tram", "van", "cab")]
CHOICE = ["Agree", "Disagree", "Agree", "Agree", "Disagree", "Agree"]


def body(row):
    return "".join(row.format(n=n, text=t, choice=CHOICE[n]) + "\n" for n, t in enumerate(SAID))


def parse(content, kind="csv", **settings):
    data = content if isinstance(content, bytes) else content.encode()
    given = Input(**settings)
    return list(records_of([data], kind, argument_columns(given), "in", None, None, given.encoding))


def texts(records):
    return [record.problem or record.values["text"] for record in records]


def read(spark, table, **settings):
    table = [str(table)] if hasattr(table, "is_dir") else table
    with errors_from_executors():
        rows = read_arguments(spark, table, load_settings(None, settings)).localCheckpoint()
    return settle_origins(rows)[0].orderBy("file", "line").collect()


QUALTRICS = (
    f"ResponseId,Q1,Q2\nResponse ID,Do you swim often?,{ASKED}\n"
    '"{""ImportId"":""_recordId""}","{""ImportId"":""QID1""}","{""ImportId"":""QID2_TEXT""}"\n'
) + body("R_{n},{choice},{text}")
EXPORTS = {
    "two header rows": f"Respondent ID,Do you swim?,{ASKED}\n,Response,Open-Ended Response\n"
    + body("1{n}00,{choice},{text}"),
    "a header with empty ends": f"No,{ASKED},Days?,\n,Open-Ended\xa0Response,Mon,Tue\n"
    + body("1{n}00,{text},Mon,Tue"),
    "three header rows": QUALTRICS,
    "a preamble": f"Title,Pool talk\nExported,2026-01-05\n\nWho,Vote,{ASKED}\n"
    + body("p{n},{choice},{text}"),
    "one column": f"{ASKED}\n" + body("{text}"),
    "past the twentieth column": "".join(f"c{n}," for n in range(30))
    + f"{ASKED}\n"
    + body("{n}," * 30 + "{text}"),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_its_answers_under_its_question(name):
    records = parse(EXPORTS[name])
    assert texts(records) == SAID
    assert {record.values["text_question"] for record in records} == {ASKED}


@pytest.mark.parametrize("name", ["Q2", ASKED, "#3"])
def test_a_column_goes_by_its_code_its_question_or_its_place(name):
    assert texts(parse(QUALTRICS, text_column=name)) == SAID


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ("Comments\nnumber,text\n" + body("{n},{text}"), "csv"),
        ("id,text,\n" + body("{n},{text}"), "csv"),
        ("id,response,why\n" + body("{n},{choice},{text}"), "csv"),
        (pd.DataFrame({"text": SAID, "n": range(6)}).to_json(), "json"),
        (pd.DataFrame({"text": SAID}).to_json(orient="split"), "json"),
        (json.dumps({"meta": {"n": 6}, "data": [{"body": text} for text in SAID]}), "json"),
        (json.dumps({"all": [{"premises": [{"text": text}]} for text in SAID]}, indent=1), "json"),
        ("".join(json.dumps({"post": {"text": text}}) + "\n" for text in SAID), "json"),
    ],
)
def test_the_text_is_found_in_each_shape(content, kind):
    assert texts(parse(content, kind)) == SAID


def test_two_likely_columns_are_refused_with_flags_that_work():
    lead = "Thinking about your last visit to the swimming pool, "
    names = [f"{lead}what was good?", f"{lead}what wasn't?"]
    content = pd.DataFrame(dict(zip(names, (OTHER, SAID), strict=True))).to_csv(index=False)
    with pytest.raises(InputError) as refusal:
        parse(content)
    offered = shlex.split(str(refusal.value).partition("Pass ")[2].removesuffix("."))
    assert texts(parse(content, text_column=offered[-1])) == SAID


@pytest.mark.parametrize("cell", ["{choice}", "R_8{n}x", '"{{""a"": {n}}}"'])
def test_choices_ids_and_json_are_no_text(cell):
    with pytest.raises(InputError, match="no text column: 'response' holds"):
        parse("id,response\n" + body("{n}," + cell))


@pytest.mark.parametrize(
    ("content", "kind", "expected"),
    [
        (
            "Buses\nRents are high\tvery high\nParks\n",
            "txt",
            ["Buses", "Rents are high\tvery high", "Parks"],
        ),
        (
            'id,topic,text\n1,a,"Sums:\nrail 1,000,000\nbus 2,500,000"\n',
            "csv",
            ["Sums:\nrail 1,000,000\nbus 2,500,000"],
        ),
        (
            'id,text\n1,"She said \\"no\\", twice"\n2,"A \\"b\\""\n',
            "csv",
            ['She said "no", twice', 'A "b"'],
        ),
    ],
)
def test_quotes_and_tabs_stay_text(content, kind, expected):
    assert texts(parse(content, kind)) == expected


def test_a_stray_quote_in_a_huge_cell_makes_no_arguments_of_its_lines():
    cell = "Buses are late, again\n" * 20_000
    records = parse(f'id,text\n1,"{cell}a 5" gap\n{cell}"\n2,Parks\n')
    assert [record.line for record in records] == [2, 40_004]


def test_a_merged_cell_holds_for_all_its_rows():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in [["Pool survey"], ["topic", "text"], ["Pool", SAID[0]], [None, SAID[1]]]:
        book.active.append(row)
    book.active.merge_cells("A3:A4")
    book.save(file)
    assert [record.values["topic"] for record in parse(file.getvalue(), "xlsx")] == ["Pool"] * 2


def test_an_encoding_is_taken_as_given_and_checked():
    content = "text\nIt\u2019s cold\n".encode("shift_jis")
    assert texts(parse(content, encoding="shift_jis")) == ["It\u2019s cold"]
    with pytest.raises(InputError, match="line 2, is not utf-8"):
        parse(content, encoding="utf-8")
    with pytest.raises(InputError, match="no encoding is called 'klingon'"):
        load_settings(None, {"encoding": "klingon"})


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("in.sav", b"x", "SPSS"),
        ("in.csv", b"$FL2@(#) SPSS DATA FILE", "SPSS"),
        ("in.jsonl.zst", b"\x28\xb5\x2f\xfd\x04\xa8\x11\x00\x00{}", "--long=31"),
    ],
)
def test_a_format_that_is_not_read_is_named(spark, tmp_path, name, content, words):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=words):
        read(spark, tmp_path / name)


def test_a_folder_s_side_files_are_left_out_by_name(spark, tmp_path, caplog):
    files = {
        "12:30 utterances.jsonl": "".join(json.dumps({"text": text}) + "\n" for text in SAID),
        "index.json": json.dumps({"version": 1, "vectors": []}),
        "threads.csv": f"n,title\n1,{OTHER[0]}\n2,{OTHER[1]}\n",
        "2026-01-05-7ab-comments.csv": "comment-id,moderated,comment-body\n",
        "2026-01-05-7ab-summary.csv": "topic,Pool\ncomments,2\n",
        "about (1).csv": "topic,Pool\nvoters,40\ncomments,2\ngroups,3\nviews,90\n",
        "groups (1).csv": f"comment-id,comment,total-votes\n1,{SAID[0]},9\n",
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert [row.text for row in read(spark, tmp_path)] == SAID
    assert all(name in caplog.text for name in ("index.json", "threads.csv", "summary", "groups"))


def test_each_question_s_folder_is_a_topic(spark, tmp_path):
    for name in ("Q1", "second"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "answers.csv").write_text("id,text\n" + body("{n},{text}"))
    (tmp_path / "second/question.json").write_text(json.dumps({"question_text": ASKED}))
    rows = read(spark, tmp_path)
    assert [(row.topic, row.arg_id) for row in rows[::6]] == [("Q1", "Q1/0"), (ASKED, "second/0")]
    assert {row.topic for row in read(spark, tmp_path, topic_column="@folder")} == {"Q1", "second"}


def test_an_earlier_result_is_no_input(spark, phones, earlier, tmp_path):
    (tmp_path / "in.csv").write_bytes(phones.read_bytes())
    assert {row.file for row in read(spark, tmp_path)} == {str(tmp_path / "in.csv")}


def test_a_document_on_one_line_is_read_in_pieces_or_refused_at_once(spark, tmp_path, monkeypatch):
    said = [f"{text}, {number}" for number in range(1000) for text in SAID]
    (path := tmp_path / "in.json").write_text(json.dumps({"rows": [{"text": t} for t in said]}))
    assert [row.text for row in read(spark, path)] == said
    monkeypatch.setattr(parsing, "MAX_DOCUMENT", 100_000)
    with pytest.raises(InputError, match="JSON Lines"):
        read_arguments(spark, [str(path)], load_settings())


def test_a_frame_from_a_shuffle_has_each_line_number_once(spark):
    numbers = spark.range(29_000, numPartitions=7)
    said = numbers.select("id", F.concat(F.lit("The pool is cold in lane "), "id").alias("text"))
    joined = said.join(numbers.withColumn("topic", F.lit("Pool")).hint("merge"), "id")
    assert [row.line for row in read(spark, joined)] == list(range(1, 29_001))


def test_weights_are_read_as_spreadsheets_write_them(spark):
    def weights(*cells):
        frame = pd.DataFrame({"text": "The pool is far too cold for any child", "w": cells})
        return [
            row.reason or row.weight
            for row in read(spark, frame, weight_column="w", text_column="text")
        ]

    found = weights("1,25", "1,234", "2e-1", "1,234.5", "0", "", "-1", "NaN")
    assert found[:5] == [1.25, 1.234, 0.2, 1234.5, 0]
    assert [reason.split()[0] for reason in found[5:]] == ["missing", "negative", "unreadable"]
    with pytest.raises(InputError, match="line 2: the weight 1,234 could"):
        weights("980", "1,234")
