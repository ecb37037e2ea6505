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
_TYPES = COVERAGE | COMPARISON | CHANGES | CAMPAIGNS | THEMES
_PARSERS: dict[str, Any] = {"long": int, "double": float, "string": unguard}

Row = dict[str, Any]


def read_summary(files: Files, folder: str) -> Iterator[Row]:
    """The rows of `SUMMARY`, with nothing masked. An earlier release's lack some columns."""
    for row in _stored_summary(files, folder):
        yield {"theme": None, "wording": QUOTED if row["source_arg_id"] else GIVEN} | row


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
        shown = {row["topic"] for row in read_csv(files, f"{folder}/coverage.csv")}
        mask.adopt((row["topic"] for row in read_summary(files, folder)), shown)
    return mask


def read_csv(files: Files, path: str) -> Iterator[Row]:
    """A table that only some runs write has no rows in the others."""
    if files.exists(path):
        csv.field_size_limit(max(csv.field_size_limit(), 1_000_000))
        with files.reading(path) as file:
            for row in csv.DictReader(io.TextIOWrapper(file, "utf-8-sig", "replace", newline="")):
                yield {n: _PARSERS[_TYPES.get(n, "string")](cell) for n, cell in row.items()}


def flat_columns(quotes: int) -> list[str]:
    """The summary's columns in a spreadsheet, where each quote has its own."""
    return [*list(SUMMARY)[:-1], *(f"quote_{at + 1}" for at in range(quotes))]


def flat_row(point: Mapping[str, Any], quotes: int) -> list[Any]:
    sentences = [quote["sentence"] for quote in point["quotes"]] + [""] * quotes
    return [*map(point.get, flat_columns(0)), *sentences[:quotes]]
