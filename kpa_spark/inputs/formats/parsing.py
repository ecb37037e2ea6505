"""Text files and workbooks, parsed on the executors with one task for each file."""

from collections.abc import Iterable, Iterator
from functools import partial, reduce
from itertools import groupby, islice
from operator import itemgetter
from urllib.parse import unquote

import pandas as pd
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from kpa_spark.inputs.columns import Columns, locate
from kpa_spark.inputs.formats.delimited import delimited_records, text_records
from kpa_spark.inputs.formats.json_records import json_records
from kpa_spark.inputs.formats.records import Record, decode
from kpa_spark.inputs.formats.workbook import workbook_records
from kpa_spark.inputs.sources import Source
from kpa_spark.spark.files import literal, shown

_ROWS_PER_BATCH = 5000


def read_text_files(spark: SparkSession, sources: list[Source], columns: Columns) -> DataFrame:
    # Spark unpacks and splits the files. Cast to binary, their bytes are still as they were.
    lines = spark.read.text([literal(source.path) for source in sources], lineSep="\n").select(
        F.col("_metadata.file_path").alias("file"),
        F.col("_metadata.file_block_start").alias("block"),
        F.monotonically_increasing_id().alias("order"),
        F.col("value").cast("binary").alias("bytes"),
    )
    tasks = min(len(sources), 4 * spark.sparkContext.defaultParallelism)
    in_order = lines.repartition(tasks, "file").sortWithinPartitions("file", "block", "order")
    return _parsed(in_order, sources, columns)


def read_workbooks(spark: SparkSession, sources: list[Source], columns: Columns) -> DataFrame:
    parts = []
    for sheet in dict.fromkeys(source.sheet for source in sources):
        books = [source for source in sources if source.sheet == sheet]
        files = spark.read.format("binaryFile").load([literal(book.path) for book in books])
        named = files.select("_metadata.file_path", "content").toDF("file", "bytes")
        parts.append(_parsed(named, books, columns))
    return reduce(DataFrame.union, parts)


def records_of(
    chunks: Iterable[bytes], kind: str, columns: Columns, where: str, sheet: str | None = None
) -> Iterator[Record]:
    """`chunks` are a text file's bytes split at line feeds, or a whole workbook."""
    if kind == "xlsx":
        return workbook_records(b"\n".join(chunks), columns, where, sheet)
    lines = decode(chunks, where)
    if kind in ("json", "jsonl"):
        return json_records(lines, columns, where)
    if kind == "txt":
        return text_records(lines, columns, where)
    return delimited_records(lines, columns, where, tabs=kind == "tsv")


def row_schema(columns: Columns) -> str:
    wanted = ", ".join(f"{role} string" for role in columns)
    return f"file string, line long, problem string, raw string, {wanted}"


def _parsed(chunks: DataFrame, sources: list[Source], columns: Columns) -> DataFrame:
    by_path = {_key(source.path): source for source in sources}
    return chunks.mapInPandas(
        partial(_parse, sources=by_path, columns=columns), row_schema(columns)
    )


def _key(path: str) -> str:
    """`file:/a` and `file:///a` are one file."""
    scheme, _, rest = path.partition(":")
    return f"{scheme}:{rest.lstrip('/')}"


def _parse(
    batches: Iterable[pd.DataFrame], sources: dict[str, Source], columns: Columns
) -> Iterator[pd.DataFrame]:
    lines = (line for batch in batches for line in zip(batch["file"], batch["bytes"], strict=True))
    for uri, chunks in groupby(lines, key=itemgetter(0)):
        rows = _rows(sources[_key(unquote(uri))], (bytes(chunk) for _, chunk in chunks), columns)
        while batch := list(islice(rows, _ROWS_PER_BATCH)):
            yield pd.DataFrame(batch, columns=["file", "line", "problem", "raw", *columns])


def _rows(source: Source, chunks: Iterator[bytes], columns: Columns) -> Iterator[list[object]]:
    where = shown(source.path)
    folders = source.path.removeprefix(source.root or source.path).split("/")[:-1]
    pairs = [folder.split("=", 1) for folder in folders if "=" in folder]
    positions = locate(columns, [name for name, _ in pairs], where)
    fixed = {role: _folder_value(pairs[at][1]) for role, at in positions.items()}
    rest = {role: wanted for role, wanted in columns.items() if role not in fixed}
    file = f"{where}#{source.sheet}" if source.sheet else where
    for line, values, problem, raw in records_of(chunks, source.format, rest, where, source.sheet):
        yield [file, line, problem, raw, *map((values | fixed).get, columns)]


def _folder_value(text: str) -> str | None:
    return None if text == "__HIVE_DEFAULT_PARTITION__" else unquote(text)
