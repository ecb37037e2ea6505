"""A large file is cut into pieces, which give the rows, places and rejects of the whole."""

import json
import random

import pytest

from kpa_spark.inputs.columns import Wanted
from kpa_spark.inputs.formats import pieces
from kpa_spark.inputs.reader import read_table

COLUMNS = {"text": Wanted(("text",), required=True), "topic": Wanted(("topic",))}
CELLS = [
    "plain",
    '"a, b"',
    '"two\nlines"',
    '"ends in a break\n"',
    '"old\rbreak\r\n\n, and more"',
    '"""so"" he said"',
    '""',
    '"never closed',
    '5" nails',
    "caf\udce9",
]


def table(rng):
    rows = (f"{at},{rng.choice(CELLS)},{rng.choice(CELLS[:2])}" for at in range(400))
    return "A title\nid,text,topic\n" + "".join(row + rng.choice(["\n", "\r\n"]) for row in rows)


def objects(rng):
    rows = (json.dumps({"text": rng.choice(CELLS)} if at % 50 else [at]) for at in range(1, 400))
    return "".join(row[: rng.choice([None, None, 5])] + "\n" for row in ['{"text": "a"}', *rows])


def lines(rng):
    return "\n".join(f"Comment {at} is {rng.choice(CELLS)}" for at in range(400))


@pytest.fixture
def small_blocks(spark):
    spark.conf.set("spark.sql.files.maxPartitionBytes", 1500)
    yield
    for name in ("maxPartitionBytes", "minPartitionNum"):
        spark.conf.unset(f"spark.sql.files.{name}")


@pytest.mark.parametrize(
    ("name", "make", "encoding", "is_cut"),
    [
        ("in.csv", table, "utf-8", True),
        ("in.jsonl", objects, "utf-8", True),
        pytest.param("in.txt", lines, "utf-8", True, marks=pytest.mark.slow),
        pytest.param("in.txt", table, "utf-8-sig", True, marks=pytest.mark.slow),
        pytest.param(
            "in.csv", lambda rng: "text\n" + "a\n" * 2000, "utf-16", False, marks=pytest.mark.slow
        ),
        pytest.param(
            "in.json",
            lambda rng: json.dumps([{"text": "a"}] * 400, indent=1),
            "utf-8",
            False,
            marks=pytest.mark.slow,
        ),
    ],
)
def test_pieces_give_the_rows_of_the_whole(
    spark, small_blocks, tmp_path, monkeypatch, name, make, encoding, is_cut
):
    (path := tmp_path / name).write_bytes(
        make(random.Random(0)).encode(encoding, "surrogateescape")
    )
    whole = read_table(spark, [str(path)], COLUMNS).collect()
    monkeypatch.setattr(pieces, "LARGE_FILE", 0)
    cut = read_table(spark, [str(path)], COLUMNS)
    assert (cut.rdd.getNumPartitions() > 2) == is_cut
    assert len(whole) > 300
    assert sorted(cut.collect(), key=lambda row: row.line) == whole
