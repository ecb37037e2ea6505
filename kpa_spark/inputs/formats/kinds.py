"""The parser for each kind of file."""

import codecs
import json
from collections.abc import Iterable, Iterator

from kpa_spark.inputs.columns import SAMPLE_ROWS, Columns
from kpa_spark.inputs.formats.delimited import delimited_records, is_table, text_records
from kpa_spark.inputs.formats.json_records import can_be_cut, json_records
from kpa_spark.inputs.formats.records import CELLS, LINES, Record, Start, decode
from kpa_spark.inputs.formats.workbook import workbook_records


def records_of(
    chunks: Iterable[bytes],
    kind: str,
    columns: Columns,
    where: str,
    sheet: str | None = None,
    start: Start | None = None,
    encoding: str | None = None,
) -> Iterator[Record]:
    """`chunks` are a workbook's bytes, or a text file's from `start` on."""
    if kind == "xlsx":
        return workbook_records(b"".join(chunks), columns, where, sheet)
    lines = decode(chunks, where, encoding)
    if kind in ("json", "jsonl"):
        return json_records(lines, columns, where, start)
    if kind == "txt":
        return text_records(lines, columns, where, start)
    return delimited_records(lines, columns, where, kind == "tsv", start)


def layout_of(
    chunks: list[bytes], kind: str, columns: Columns, where: str, encoding: str | None
) -> tuple[str | None, list[str]]:
    """From a text file's first chunks: how its rows lie (None: it stays whole), and its head."""
    head = list(decode(chunks, where, encoding))[:SAMPLE_ROWS]
    codec = codecs.lookup(encoding or json.detect_encoding(b"".join(chunks[:2]))).name
    # In these, what a byte means depends on those before it.
    if not any(map(str.strip, head)) or codec.startswith(("utf-16", "utf-32", "iso2022")):
        return None, head
    if kind in ("json", "jsonl"):
        return LINES if can_be_cut(head, columns) else None, head
    return CELLS if kind != "txt" or is_table(head, columns) else LINES, head
