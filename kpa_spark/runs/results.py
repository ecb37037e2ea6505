"""Reading a run folder's small tables."""

import csv
import io
import json
from typing import Any

import pyarrow.parquet as pq

from kpa_spark.runs.cells import unguard
from kpa_spark.spark.files import Files

# A run with --redact keeps its key points and topics as they are in this file.
UNMASKED_SUMMARY = "summary.parquet"
_WHOLE = frozenset(
    "rank count previous_count distinct_count arguments matched distinct_texts stances_inferred "
    "wordings non_answers".split()
)
_REAL = frozenset("share share_low share_high previous_share coverage p_value q_value".split())

Rows = list[dict[str, Any]]


def read_summary(files: Files, folder: str) -> Rows:
    if files.exists(path := f"{folder}/{UNMASKED_SUMMARY}"):
        return pq.read_table(io.BytesIO(files.read_bytes(path)), use_threads=False).to_pylist()
    return json.loads(files.read_text(f"{folder}/summary.json"))


def read_csv(files: Files, path: str) -> Rows:
    """A table that only some runs write has no rows in the others."""
    if not files.exists(path):
        return []
    csv.field_size_limit(max(csv.field_size_limit(), 1_000_000))
    rows = csv.DictReader(io.StringIO(files.read_text(path), newline=""))
    return [{name: _typed(name, cell) for name, cell in row.items()} for row in rows]


def _typed(column: str, cell: str) -> Any:
    return int(cell) if column in _WHOLE else float(cell) if column in _REAL else unguard(cell)
