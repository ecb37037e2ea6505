import gzip
import json

import pandas as pd
import pytest

from kpa_spark.config import Input
from kpa_spark.inputs.arguments import argument_columns, as_arguments
from kpa_spark.inputs.reader import read_table

TEXTS = ['He said "no",\r\ntwice', "naïve 🙂", "plain"]
FRAME = pd.DataFrame({"arg_id": ["007", "8", "9"], "argument": TEXTS, "stance": [1, -1, 1]})


def read(spark, table, **settings):
    table = [str(path) for path in table] if isinstance(table, list) else table
    rows = read_table(spark, table, argument_columns(Input(**settings)))
    return as_arguments(rows, Input(**settings)).orderBy("file", "line").collect()


def test_every_format_gives_the_same_rows(spark, tmp_path):
    folder = tmp_path / "odd [name] 100%+"
    (folder / "deeper").mkdir(parents=True)
    FRAME.to_csv(folder / "a.csv", index=False)
    FRAME.to_csv(folder / "b.tsv", index=False, sep="\t")
    FRAME.to_json(folder / "c.jsonl", orient="records", lines=True)
    FRAME.to_parquet(folder / "d.parquet")
    (folder / "deeper" / "e.csv.gz").write_bytes(gzip.compress((folder / "a.csv").read_bytes()))
    (folder / "_SUCCESS").touch()

    rows = read(spark, [folder, folder / "a.csv"])

    expected = list(zip(FRAME["arg_id"], TEXTS, ["pro", "con", "pro"], strict=True))
    assert [(row.arg_id, row.text, row.stance) for row in rows] == expected * 5
    assert [row.line for row in rows[:12]] == [2, 4, 5, 2, 4, 5, 1, 2, 3, 1, 2, 3]
    assert rows[9].file == str(folder / "d.parquet")


def test_globs_and_uris_with_columns_in_any_order(spark, tmp_path):
    (tmp_path / "a1.csv").write_text("body text,key\none,1\n")
    (tmp_path / "a2.csv").write_text("key,body text\n2,two\n")
    (tmp_path / "b.csv").write_text("key,body text\n3,three\n")
    rows = read(spark, [f"file://{tmp_path}/a*.csv"], text_column="body text", id_column="key")
    assert [(row.arg_id, row.text) for row in rows] == [("1", "one"), ("2", "two")]


def test_a_file_that_spark_splits_keeps_its_order(spark, tmp_path):
    path = tmp_path / "long.csv"
    path.write_text("id,text\n" + "".join(f'{n},"line {n}\nmore"\n' for n in range(400)))
    spark.conf.set("spark.sql.files.maxPartitionBytes", 1000)
    try:
        rows = read(spark, [path])
    finally:
        spark.conf.unset("spark.sql.files.maxPartitionBytes")
    assert [(row.line, row.text) for row in rows] == [
        (2 + 2 * n, f"line {n}\nmore") for n in range(400)
    ]


@pytest.mark.parametrize("kind", ["parquet", "json"])
def test_partition_folders_are_columns(spark, tmp_path, kind):
    table = spark.createDataFrame([("a", "Cats/dogs?"), ("b", "Tea")], "text string, topic string")
    table.write.partitionBy("topic").format(kind).save(str(tmp_path / "t"))
    rows = read(spark, [tmp_path / "t"])
    assert [(row.text, row.topic) for row in rows] == [("a", "Cats/dogs?"), ("b", "Tea")]


def test_dataframe_rows_are_numbered_and_odd_names_are_safe(spark):
    rows = [(float(n), f"text {n}", float("nan")) for n in range(1, 8)]
    table = spark.createDataFrame(rows, ["id", "a.`b`", "stance"])
    found = read(spark, table, text_column="a.`b`")
    assert [(row.line, row.arg_id, row.stance, row.reason) for row in found] == [
        (n, str(n), None, None) for n in range(1, 8)
    ]


def test_generated_ids_are_unique_and_survive_reordering(spark, tmp_path):
    (tmp_path / "a.csv").write_text("text\nsame\nother\nsame\n")
    (tmp_path / "b.csv").write_text("text\nnew\nsame\nsame\nother\n")
    first, second = (
        {r.arg_id: r.text for r in read(spark, [tmp_path / n])} for n in ("a.csv", "b.csv")
    )
    assert len(first) == 3
    assert first.items() < second.items()


def test_unusable_rows_get_a_reason(spark, tmp_path):
    rows = [
        {"text": " \n"},
        {"text": "a", "stance": "maybe"},
        {"text": "a" * 100_001},
        {"comment-id": 1, "comment-body": "a", "moderated": -1},
        {"comment-id": 2, "comment-body": "a", "moderated": 0},
        {"text": "not from Polis", "moderated": -1, "stance": " Against "},
    ]
    (tmp_path / "a.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    reasons = [(row.reason or "").partition(";")[0] for row in read(spark, [tmp_path])]
    assert reasons == [
        "empty text",
        "unknown stance",
        "text over 100,000 characters",
        "rejected by a Polis moderator",
        "",
        "",
    ]


def test_of_a_polis_folder_only_the_comments_are_read(spark, tmp_path, caplog):
    (tmp_path / "comments.csv").write_text("comment-id,moderated,comment-body\n5,1,More parks\n")
    (tmp_path / "summary.csv").write_text("topic,Our town\n")
    assert [(row.arg_id, row.text) for row in read(spark, [tmp_path])] == [("5", "More parks")]
    assert "summary.csv" in caplog.text
