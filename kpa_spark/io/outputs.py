"""The files of a run folder."""

import json
import logging
from collections.abc import Sequence

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kpa_spark.io.cells import csv_text
from kpa_spark.io.run_folder import RunFolder

log = logging.getLogger(__name__)

# Larger tables are written as Parquet only, since a single file passes through the driver.
MAX_CSV_ROWS = 50_000
MAX_JSON_PAIRS = 1_000_000

SUMMARY_COLUMNS = {
    "topic": "string",
    "stance": "string",
    "rank": "long",
    "key_point_id": "string",
    "key_point": "string",
    "count": "long",
    "share": "double",
    "share_low": "double",
    "share_high": "double",
    "distinct_count": "long",
    "distinct_share": "double",
    "parent_id": "string",
    "subtree_count": "long",
    "stance_inferred": "boolean",
    "source_arg_id": "string",
    "warrant": "string",
    "warrant_score": "double",
    "warrant_arg_id": "string",
    "warrant_scorer": "string",
    "quotes": "array<struct<arg_id: string, sentence: string, score: double>>",
}
_GROUP = ["topic", "stance"]
_PLACE = ["file", "line"]


def add_summary(folder: RunFolder, summary: pd.DataFrame, quotes: int) -> None:
    summary = summary.assign(**{name: None for name in SUMMARY_COLUMNS if name not in summary})
    rows = summary[list(SUMMARY_COLUMNS)].to_dict("records")
    folder.add_text("summary.json", json.dumps(rows, indent=2, ensure_ascii=False) + "\n")
    flat = summary[[name for name in SUMMARY_COLUMNS if name != "quotes"]].copy()
    for at in range(quotes):
        texts = [found[at]["sentence"] if at < len(found) else "" for found in summary["quotes"]]
        flat[f"quote_{at + 1}"] = texts
    add_csv(folder, "summary.csv", flat)


def add_csv(folder: RunFolder, name: str, table: pd.DataFrame) -> None:
    folder.add_text(name, csv_text(list(table), table.itertuples(index=False)))


def add_arguments(folder: RunFolder, arguments: DataFrame, matches: DataFrame) -> None:
    columns = ["arg_id", "text", *_GROUP]
    folder.add_table(
        "arguments", arguments.select(*columns, "stance_inferred", "text_id", "subset", *_PLACE)
    )
    folder.add_table(
        "matches",
        matches.select("arg_id", "key_point_id", "score", "sentence", "start", "end", *_GROUP),
    )
    unmatched = arguments.join(matches, "arg_id", "anti").select(*columns, *_PLACE)
    _add_both_ways(folder, "unmatched", unmatched, _PLACE)


def add_rejects(folder: RunFolder, rejects: DataFrame) -> None:
    stance = F.col("given_stance").alias("stance")
    table = rejects.select(*_PLACE, "reason", "arg_id", "text", "topic", stance)
    _add_both_ways(folder, "rejects", table, _PLACE)


def add_warrant_rejects(folder: RunFolder, rejects: DataFrame) -> None:
    texts = ["claim", "given_reason", "warrant", "warrant0", "warrant1"]
    _add_both_ways(
        folder, "rejects", rejects.select(*_PLACE, "reason", "id", *texts, "raw"), _PLACE
    )


def add_choices(folder: RunFolder, choices: DataFrame) -> DataFrame:
    return _add_both_ways(folder, "choices", choices, _PLACE, ["id", "choice", "score0", "score1"])


def add_ranking(folder: RunFolder, ranking: DataFrame) -> None:
    _add_both_ways(folder, "ranking", ranking, ["claim", "reason", "rank", *_PLACE])


def add_predictions(folder: RunFolder, scores: DataFrame) -> None:
    table = scores.select("arg_id", "key_point_id", "score")
    folder.add_table("predictions", table)
    if table.count() > MAX_JSON_PAIRS:
        log.warning(f"Over {MAX_JSON_PAIRS:,} pairs: predictions/ is written as Parquet only.")
        return
    predictions: dict[str, dict[str, float]] = {}
    for arg_id, key_point_id, score in sorted(table.collect()):
        predictions.setdefault(arg_id, {})[key_point_id] = score
    folder.add_text("predictions.json", json.dumps(predictions, ensure_ascii=False) + "\n")


def add_track2_key_points(folder: RunFolder, summary: pd.DataFrame) -> None:
    sides = [{"pro": 1, "con": -1}.get(stance, 0) for stance in summary["stance"]]
    table = summary[["key_point_id", "key_point", "topic"]].assign(stance=sides)
    add_csv(folder, "key_points.csv", table)


def _add_both_ways(
    folder: RunFolder,
    name: str,
    table: DataFrame,
    order: Sequence[str],
    in_csv: Sequence[str] = (),
) -> DataFrame:
    written, columns = folder.add_table(name, table), in_csv or table.columns
    if written.count() > MAX_CSV_ROWS:
        log.warning(f"Over {MAX_CSV_ROWS:,} rows: {name}/ is written as Parquet only.")
    else:
        rows = sorted(written.collect(), key=lambda row: [row[column] for column in order])
        cells = ([row[column] for column in columns] for row in rows)
        folder.add_text(f"{name}.csv", csv_text(columns, cells))
    return written
