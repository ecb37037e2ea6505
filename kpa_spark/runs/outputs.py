"""The files of a run folder."""

import io
import json
import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kpa_spark.runs.cells import csv_text
from kpa_spark.runs.folder import RunFolder
from kpa_spark.runs.redaction import redact_all
from kpa_spark.runs.results import UNMASKED_SUMMARY
from kpa_spark.schema import GROUP

log = logging.getLogger(__name__)

# Larger tables are written as Parquet only, since a single file passes through the driver.
MAX_CSV_ROWS = 50_000
MAX_CSV_CHARACTERS = 100_000_000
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
    "estimated": "boolean",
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
    "examples": "string",
    "quotes": "array<struct<arg_id: string, sentence: string, score: double>>",
}
_PLACE = ["file", "line"]


@dataclass(frozen=True)
class Outputs:
    folder: RunFolder
    redact: bool

    def add_summary(self, summary: pd.DataFrame, quotes: int) -> None:
        summary = summary.assign(**{name: None for name in SUMMARY_COLUMNS if name not in summary})
        rows = summary[list(SUMMARY_COLUMNS)].to_dict("records")
        if self.redact:
            content = io.BytesIO()
            pq.write_table(pa.Table.from_pylist(rows), content)
            self.folder.add_file(UNMASKED_SUMMARY, content.getvalue())
        text = json.dumps(self._masked(rows), indent=2, ensure_ascii=False)
        self.folder.add_file("summary.json", text + "\n")
        self.add_csv("summary.csv", flat_summary(rows, quotes))

    def add_csv(self, name: str, table: pd.DataFrame) -> None:
        self._add_rows(name, list(table), table.itertuples(index=False))

    def add_arguments(self, arguments: DataFrame, matches: DataFrame) -> None:
        columns = ["arg_id", "text", *GROUP]
        self.folder.add_table(
            "arguments",
            arguments.select(
                *columns, "stance_inferred", "text_id", "subset", *_PLACE, "non_answer"
            ),
        )
        self.folder.add_table(
            "matches",
            matches.select("arg_id", "key_point_id", "score", "sentence", "start", "end", *GROUP),
        )
        unmatched = arguments.join(matches, "arg_id", "anti")
        unmatched = unmatched.select(*columns, *_PLACE, "non_answer")
        self._add_both_ways("unmatched", unmatched, _PLACE)

    def add_rejects(self, rejects: DataFrame) -> None:
        stance = F.col("given_stance").alias("stance")
        table = rejects.select(*_PLACE, "reason", "arg_id", "text", "topic", stance)
        self._add_both_ways("rejects", table, _PLACE)

    def add_warrant_rejects(self, rejects: DataFrame) -> None:
        texts = ["claim", "given_reason", "warrant", "warrant0", "warrant1"]
        table = rejects.select(*_PLACE, "reason", "id", *texts, "raw")
        self._add_both_ways("rejects", table, _PLACE)

    def add_choices(self, choices: DataFrame) -> DataFrame:
        return self._add_both_ways("choices", choices, _PLACE, ["id", "choice", "score0", "score1"])

    def add_ranking(self, ranking: DataFrame) -> None:
        self._add_both_ways("ranking", ranking, ["claim", "reason", "rank", *_PLACE])

    def add_predictions(self, scores: DataFrame) -> None:
        table = self.folder.add_table(
            "predictions", scores.select("arg_id", "key_point_id", "score")
        )
        if table.count() > MAX_JSON_PAIRS:
            log.warning(f"Over {MAX_JSON_PAIRS:,} pairs: predictions/ is written as Parquet only.")
            return
        predictions: dict[str, dict[str, float]] = {}
        for arg_id, key_point_id, score in sorted(table.collect()):
            predictions.setdefault(arg_id, {})[key_point_id] = score
        self.folder.add_file("predictions.json", json.dumps(predictions, ensure_ascii=False) + "\n")

    def add_track2_key_points(self, summary: pd.DataFrame) -> None:
        sides = [{"pro": 1, "con": -1}.get(stance, 0) for stance in summary["stance"]]
        table = summary[["key_point_id", "key_point", "topic"]].assign(stance=sides)
        self.add_csv("key_points.csv", table)

    def _add_both_ways(
        self, name: str, table: DataFrame, order: Sequence[str], in_csv: Sequence[str] = ()
    ) -> DataFrame:
        written, columns = self.folder.add_table(name, table), in_csv or table.columns
        size = F.sum(F.length(F.concat_ws("", *columns)))
        [(count, characters)] = written.agg(F.count("*"), size).collect()
        if count > MAX_CSV_ROWS or (characters or 0) > MAX_CSV_CHARACTERS:
            log.warning(f"With {count:,} rows, {name}/ is too large for CSV, and is Parquet only.")
        else:
            found = written.select(*dict.fromkeys([*order, *columns])).collect() if count else []
            rows = sorted(found, key=lambda row: [row[column] for column in order])
            self._add_rows(f"{name}.csv", columns, ([row[c] for c in columns] for row in rows))
        return written

    def _add_rows(self, name: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        self.folder.add_file(name, csv_text(columns, map(self._masked, map(list, rows))))

    def _masked(self, value: Any) -> Any:
        return redact_all(value) if self.redact else value


def flat_summary(rows: Sequence[Any], quotes: int) -> pd.DataFrame:
    """With a column for each quote."""
    flat = pd.DataFrame(rows, columns=list(SUMMARY_COLUMNS), dtype=object)
    found = flat.pop("quotes")
    for at in range(quotes):
        flat[f"quote_{at + 1}"] = [some[at]["sentence"] if at < len(some) else "" for some in found]
    return flat
