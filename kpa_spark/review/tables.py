"""A finished run's tables in DuckDB, with its matches as a plan of edits leaves them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds

from kpa_spark.errors import InputError
from kpa_spark.inputs.decisions import Code, read_codes
from kpa_spark.runs.manifest import read_summary_manifest
from kpa_spark.runs.results import CODES, Row, read_summary
from kpa_spark.schema import KEPT_ARGUMENTS, MATCHES, POINT, KeyPoint
from kpa_spark.spark.files import shown
from kpa_spark.spark.local_files import LocalFiles
from kpa_spark.summary.edits import Group, Plan

POINT_COLUMNS = dict.fromkeys(POINT, "string")
_TYPES = {"long": "int64", "int": "int32", "boolean": "bool"}
_VIEWS = """
    -- A pair may come twice here, as where two key points that had it were merged.
    create or replace view edited as
        select pairs.* replace (target as key_point_id, if(says, 1.0, score) as score)
        from (from matches union all by name from added) as pairs
        join targets using (topic, stance, key_point_id)
        left join verdicts using (topic, stance, key_point_id, arg_id)
        where says is not false
        union all by name from accepted;
    create or replace view best as
        select * exclude (is_whole) from edited qualify 1 = row_number() over (
            partition by arg_id, key_point_id order by score desc, is_whole nulls first, start);
    create or replace view arguments as
        select * replace (
            non_answer is true and arg_id not in (select arg_id from accepted) as non_answer
        ) from kept;
    create or replace view answers as from arguments where not non_answer
"""


def arrow_schema(table: Mapping[str, str]) -> pa.Schema:
    return pa.schema([(name, _TYPES.get(kind, kind)) for name, kind in table.items()])


class RunTables:
    """The views `arguments`, `answers` (less the non-answers), `matches`, `edited` and `best`."""

    def __init__(self, path: str) -> None:
        self.files = LocalFiles()
        self.folder = self.files.qualified(path)
        self.manifest: dict[str, Any] = read_summary_manifest(self.files, self.folder)
        rows = list(read_summary(self.files, self.folder))
        self.points = [KeyPoint(*(row[name] for name in KeyPoint._fields)) for row in rows]
        self.summary = {point[:3]: row for point, row in zip(self.points, rows, strict=True)}
        self._db = duckdb.connect()
        self._db.execute("set enable_progress_bar = false")
        # Given a schema, a table of an earlier release has nulls for the columns that it lacks.
        self.register("kept", self.dataset("arguments", arrow_schema(KEPT_ARGUMENTS)))
        self.register("matches", self.dataset("matches", arrow_schema(MATCHES)))
        found = self.rows("select distinct topic, stance from kept order by 1, 2 desc")
        self.groups: list[Group] = [(row["topic"], row["stance"]) for row in found]

    def dataset(self, name: str, schema: pa.Schema | None = None) -> ds.Dataset:
        if not self.has(name):
            raise InputError(f"{shown(self.folder)} lacks {name}/. Restore it, or run it again.")
        return ds.dataset(f"{shown(self.folder)}/{name}", schema, format="parquet")

    def has(self, name: str) -> bool:
        return self.files.exists(f"{self.folder}/{name}")

    def codes(self, name: str = CODES) -> dict[str, Code]:
        return read_codes(self.files, f"{self.folder}/{name}") if self.has(name) else {}

    def register(self, name: str, table: Any) -> None:
        self._db.register(name, table)

    def small(self, name: str, columns: Mapping[str, str], rows: Iterable[Iterable[Any]]) -> None:
        records = [dict(zip(columns, row, strict=True)) for row in rows]
        self.register(name, pa.Table.from_pylist(records, arrow_schema(columns)))

    def ids(self, name: str, ids: Iterable[str]) -> None:
        self.small(name, {"arg_id": "string"}, zip(ids))

    def arrow(self, query: str, *values: Any) -> pa.Table:
        return self._db.sql(query, params=list(values) or None).to_arrow_table()

    def rows(self, query: str, *values: Any) -> list[Row]:
        return self.arrow(query, *values).to_pylist()

    def frame(self, query: str, *values: Any) -> pd.DataFrame:
        return self.arrow(query, *values).to_pandas()

    def arguments(self, ids: Sequence[str]) -> dict[str, Row]:
        self.ids("wanted", ids)
        query = "select arg_id, topic, stance, text from kept semi join wanted using (arg_id)"
        return {row["arg_id"]: row for row in self.rows(query)} if ids else {}

    def edit(self, plan: Plan, added: Sequence[Row], named: Mapping[str, Row]) -> None:
        """`added` are the matches of its new key points, and `named` the arguments of its edits."""
        targets = [(*key, target) for key, target in plan.targets.items() if target]
        verdicts = [(*key, arg_id, says) for (key, arg_id), says in plan.verdicts.items()]
        # Where the model saw no sentence that makes the point, the whole text stands for one.
        accepted = [
            (arg_id, target, 1.0, (text := named[arg_id]["text"]), 0, len(text), *key[:2], True)
            for (key, arg_id), says in plan.verdicts.items()
            if says and (target := plan.targets[key])
        ]
        self.small("targets", POINT_COLUMNS | {"target": "string"}, targets)
        self.small("verdicts", POINT_COLUMNS | {"arg_id": "string", "says": "boolean"}, verdicts)
        self.small("added", MATCHES, (map(row.get, MATCHES) for row in added))
        self.small("accepted", MATCHES | {"is_whole": "boolean"}, accepted)
        self._db.execute(_VIEWS)
