"""The coded table: the user's own rows and columns, in their order, with the codes added."""

import json
import logging
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from kpa_spark.inputs.columns import distinct
from kpa_spark.inputs.origins import Original
from kpa_spark.runs.cells import Verbatim
from kpa_spark.runs.outputs import MAX_CSV_CHARACTERS, MAX_CSV_ROWS, Outputs
from kpa_spark.schema import GROUP, POINT

log = logging.getLogger(__name__)

MOST_CELLS, MOST_COLUMNS = 20_000_000, 2000
BETWEEN = " | "


def add_coded(
    original: Original,
    arguments: DataFrame,
    matches: DataFrame,
    points: DataFrame,
    listed: list[dict[str, Any]] | None,
    tags: list[str],
    outputs: Outputs,
    collect: Callable[[DataFrame], list[Any]],
) -> dict[str, Any]:
    """Add `coded/` and, for a small table, `coded.csv`. Gives the manifest's entry for them.

    `points` have their wording, and `listed` is the summary's rows, unless they are very many.
    `tags` name the text columns. `collect` brings a small table to the driver.
    """
    labels, suffixes = original.labels, [f" ({tag})" for tag in tags] if len(tags) > 1 else [""]
    if len(labels) > MOST_COLUMNS:
        log.warning(f"The coded table has the first {MOST_COLUMNS:,} of {len(labels):,} columns.")
        labels = dict(list(labels.items())[:MOST_COLUMNS])
    added = ["respondent_id", "not_coded", *(f"key_points{suffix}" for suffix in suffixes)]
    names = distinct([*labels, *added])
    entry = {"labels": labels, "codes": 0}
    rows = _rows(original.table, arguments, matches.join(points, POINT, "inner"))
    is_small = original.rows <= MAX_CSV_ROWS and original.characters <= MAX_CSV_CHARACTERS
    if listed is None or not is_small or original.rows * (len(names) + len(listed)) > MOST_CELLS:
        log.warning(
            f"With {original.rows:,} rows, coded/ is too large for CSV, and is Parquet only."
        )
        whole = rows.orderBy("row").withColumn("cells", F.from_json("cells", "map<string,string>"))
        own = [F.col("cells")[name] for name in labels]
        texts = map(_wordings, range(len(suffixes)))
        table = whole.select(*own, "respondent_id", "not_coded", *texts)
        outputs.folder.add_table("coded", table.toDF(*names))
        return entry
    found = sorted(collect(rows), key=lambda row: row.row)
    codes = _code_columns(found, listed, suffixes)
    cells = [json.loads(row.cells or "{}") for row in found]
    columns: list[list[Any]] = [[row.get(name) for row in cells] for name in labels]
    columns += [[row[name] for row in found] for name in added[:2]]
    for at in range(len(suffixes)):
        answers = (row.answers[at] for row in found)
        columns.append(
            [BETWEEN.join(point.key_point for point in own.made or ()) for own in answers]
        )
    add_small(names, columns, codes, outputs)
    return entry | {"codes": len(codes)}


def add_small(
    names: list[str], columns: list[list[Any]], codes: dict[str, list[Any]], outputs: Outputs
) -> None:
    """The table as Parquet and as CSV, from its `columns` of text and those of `codes`."""
    arrays = [pa.array(own, pa.string()) for own in columns]
    arrays += [pa.array(own, pa.int8()) for own in codes.values()]
    names = distinct([*names, *codes])
    outputs.folder.add_arrow("coded", pa.Table.from_arrays(arrays, names))
    shown = [[own and Verbatim(own) for own in column] for column in columns]
    outputs.add_rows("coded.csv", names, zip(*shown, *codes.values(), strict=True))


def _rows(cells: DataFrame, arguments: DataFrame, matches: DataFrame) -> DataFrame:
    """One for each input row, with its `answers` in the order of the questions."""
    made = F.sort_array(F.collect_list(F.struct("key_point", "key_point_id"))).alias("made")
    coded = arguments.select("arg_id", *GROUP).join(
        matches.groupBy("arg_id").agg(made), "arg_id", "left"
    )
    # A rejected row may have the id of one that was used.
    usable = F.when(F.col("reason").isNull(), F.col("arg_id"))
    joined = cells.withColumn("arg_id", usable).join(coded, "arg_id", "left")
    is_used = F.col("topic").isNotNull()
    return joined.groupBy("row").agg(
        F.max("cells").alias("cells"),
        F.max(F.when(is_used, F.col("respondent_id"))).alias("respondent_id"),
        F.max(F.when(~is_used, F.coalesce("reason", F.lit("not English")))).alias("not_coded"),
        F.sort_array(F.collect_list(F.struct("question", *GROUP, "made"))).alias("answers"),
    )


def _wordings(question: int) -> Column:
    made = F.col("answers")[question]["made"]["key_point"]
    return F.coalesce(F.array_join(made, BETWEEN), F.lit(""))


def _code_columns(
    rows: list[Any], points: list[dict[str, Any]], suffixes: list[str]
) -> dict[str, list[int | None]]:
    """1 or 0 for each key point of each question, and nothing where the answer was not used."""
    asked = {(own.topic, own.stance): own.question for row in rows for own in row.answers}
    questions = defaultdict[str, dict[int, list[int | None]]](dict)
    blank = [
        [None if row.answers[at].topic is None else 0 for row in rows]
        for at in range(len(suffixes))
    ]
    for point in sorted(points, key=lambda point: asked[point["topic"], point["stance"]]):
        at = asked[point["topic"], point["stance"]]
        questions[point["key_point_id"]][at] = list(blank[at])
    for number, row in enumerate(rows):
        for answer in row.answers:
            for point in answer.made or ():
                questions[point.key_point_id][answer.question][number] = 1
    return {
        point_id + suffixes[at] * (len(own) > 1): column
        for point_id, own in questions.items()
        for at, column in own.items()
    }
