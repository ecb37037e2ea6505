"""The parser for each kind of file."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from kpa_spark.inputs.columns import HEADER_SEARCH, Columns
from kpa_spark.inputs.formats.delimited import delimited_records, is_table, text_records
from kpa_spark.inputs.formats.json_records import can_be_cut, json_records
from kpa_spark.inputs.formats.records import CELLS, LINES, Record, Start, decode, utf_16
from kpa_spark.inputs.formats.workbook import workbook_records


def records_of(
    chunks: Iterable[bytes],
    kind: str,
    columns: Columns,
    where: str,
    sheet: str | None = None,
    start: Start | None = None,
) -> Iterator[Record]:
    """`chunks` are a text file's bytes split at line feeds, from `start` on, or a workbook."""
    if kind == "xlsx":
        return workbook_records(b"\n".join(chunks), columns, where, sheet)
    # After an empty first chunk, nothing is taken for the mark of an encoding.
    lines = islice(decode(chain([b""], chunks)), 1, None) if start else decode(chunks, where)
    if kind in ("json", "jsonl"):
        return json_records(lines, columns, where, start)
    if kind == "txt":
        return text_records(lines, columns, where, start)
    return delimited_records(lines, columns, where, kind == "tsv", start)


def layout_of(
    chunks: list[bytes], kind: str, columns: Columns, where: str
) -> tuple[str | None, list[str]]:
    """From a text file's first chunks: how its rows lie (None: it stays whole), and its head."""
    head = list(decode(chunks, where))[:HEADER_SEARCH]
    if not any(map(str.strip, head)) or utf_16(chunks[0]):
        return None, head
    if kind in ("json", "jsonl"):
        return LINES if can_be_cut(head, columns, where) else None, head
    return CELLS if kind != "txt" or is_table(head, columns, where) else LINES, head
