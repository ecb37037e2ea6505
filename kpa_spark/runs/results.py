"""Reading a run folder's summary and CSV files, a row at a time."""

import csv
import io
import json
from collections.abc import Iterator, Mapping
from typing import Any

import ijson
import pyarrow.parquet as pq

from kpa_spark.runs.cells import unguard
from kpa_spark.runs.masks import Mask
from kpa_spark.schema import (
    AUDITED,
    CAMPAIGNS,
    CHANGES,
    COMPARISON,
    COVERAGE,
    GIVEN,
    QUOTED,
    SUMMARY,
    THEMES,
)
from kpa_spark.spark.files import Files

# A run with --redact keeps its key points and topics as they are in this file.
UNMASKED_SUMMARY = "summary.parquet"
# Its metadata has what the other files show for each label.
LABELS = b"labels"
# A reviewed run keeps its edits, and the key points as they were before any.
REVIEW, UNREVIEWED = "review.csv", "unreviewed.parquet"
# The codes that a run has learnt from, and those of its audit.
CODES, AUDIT = "codes.csv", "audit.csv"
# The run's CSV files, by name.
TABLES = {
    "coverage": COVERAGE,
    "comparison": COMPARISON,
    "changes": CHANGES,
    "campaigns": CAMPAIGNS,
    "themes": THEMES,
    "audited": AUDITED,
}
_PARSERS: dict[str, Any] = {"long": int, "double": float, "boolean": "true".__eq__}

Row = dict[str, Any]


def read_summary(files: Files, folder: str) -> Iterator[Row]:
    """The rows of `SUMMARY`, with nothing masked. An earlier release's lack some columns."""
    for row in _stored_summary(files, folder):
        yield dict.fromkeys(SUMMARY) | {"wording": QUOTED if row["source_arg_id"] else GIVEN} | row


def _stored_summary(files: Files, folder: str) -> Iterator[Row]:
    if files.exists(path := f"{folder}/{UNMASKED_SUMMARY}"):
        with files.reading(path) as file:
            for batch in pq.ParquetFile(file).iter_batches(5000, use_threads=False):
                yield from batch.to_pylist()
    else:
        with files.reading(f"{folder}/summary.json") as file:
            yield from ijson.items(file, "item", use_float=True)


def read_mask(files: Files, folder: str) -> Mask:
    """One that shows labels as the run's own files do."""
    if not files.exists(path := f"{folder}/{UNMASKED_SUMMARY}"):
        return Mask()
    with files.reading(path) as file:
        labels = (pq.read_schema(file).metadata or {}).get(LABELS)
    mask = Mask(json.loads(labels or "{}"))
    if labels is None:
        shown = {row["topic"] for row in read_csv(files, folder, "coverage")}
        mask.adopt((row["topic"] for row in read_summary(files, folder)), shown)
    return mask


def read_csv(files: Files, folder: str, name: str) -> Iterator[Row]:
    """One of the `TABLES`, with None for what is blank or an earlier release did not write."""
    rows, table = read_cells(files, f"{folder}/{name}.csv"), TABLES[name]
    header = next(rows, [])
    for cells in rows:
        row = dict(zip(header, cells, strict=False))
        yield {column: _parsed(row.get(column), kind) for column, kind in table.items()}


def read_cells(files: Files, path: str) -> Iterator[list[str]]:
    """A CSV file's rows, the header first. A file that only some runs write has none in others."""
    if files.exists(path):
        csv.field_size_limit(max(csv.field_size_limit(), 10_000_000))
        with files.reading(path) as file:
            for row in csv.reader(io.TextIOWrapper(file, "utf-8-sig", "replace", newline="")):
                yield list(map(unguard, row))


def _parsed(cell: str | None, kind: str) -> Any:
    return cell if kind == "string" else _PARSERS[kind](cell) if cell else None


def flat_columns(quotes: int) -> list[str]:
    """The summary's columns in a spreadsheet, where each quote has its own."""
    return [*list(SUMMARY)[:-1], *(f"quote_{at + 1}" for at in range(quotes))]


def flat_row(point: Mapping[str, Any], quotes: int) -> list[Any]:
    sentences = [quote["sentence"] for quote in point["quotes"]] + [""] * quotes
    return [*map(point.get, flat_columns(0)), *sentences[:quotes]]
