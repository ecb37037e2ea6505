"""Text files and workbooks, parsed on executors: a task for each, or more for a large one."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial, reduce
from itertools import groupby, islice
from operator import itemgetter
from urllib.parse import unquote

import pandas as pd
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from kpa_spark.errors import ColumnError
from kpa_spark.inputs.columns import Columns, locate
from kpa_spark.inputs.formats import pieces
from kpa_spark.inputs.formats.kinds import layout_of, records_of
from kpa_spark.inputs.formats.records import MAX_DOCUMENT, Start, too_large
from kpa_spark.inputs.layout import GUESSED, LESSER, NO_TEXT, about, roles_of
from kpa_spark.inputs.sources import Source
from kpa_spark.spark.files import Files, literal, reader_for, shown
from kpa_spark.spark.partitions import spread_evenly
from kpa_spark.spark.tables import each_row, small_table

# As the value of a column's flag, this stands for the name of each file's folder.
FOLDER = "@folder"
_ROWS_PER_BATCH, _LINES_PER_CHUNK, _OPENING = 5000, 200, 100_000
_LINE_ENDS = ("\n", "\r", ",")
_LEAST_BLOCKS = "spark.sql.files.minPartitionNum"


def read_text_files(spark: SparkSession, sources: list[Source], columns: Columns) -> DataFrame:
    most_tasks, files, parts = 4 * spark.sparkContext.defaultParallelism, Files(spark), []
    # Many files fill the cluster as they are.
    sizes = {source: files.size(source.path) for source in sources[:most_tasks]}
    ends = {source: _line_end(files, source, size) for source, size in sizes.items()}
    large = [s for s, size in sizes.items() if size >= pieces.LARGE_FILE and ends[s] == "\n"]
    for end in _LINE_ENDS:
        if whole := [s for s in sources if ends.get(s, "\n") == end and s not in large]:
            lines = _lines(spark, whole, end).repartition(min(len(whole), most_tasks), "file")
            in_order = lines.sortWithinPartitions("file", "block", "order")
            parts.append(_parsed(in_order, whole, columns, end))
    if large:
        parts.append(_in_pieces(spark, large, columns))
    return reduce(DataFrame.union, parts)


def read_workbooks(spark: SparkSession, sources: list[Source], columns: Columns) -> DataFrame:
    parts = []
    for sheet in dict.fromkeys(source.sheet for source in sources):
        books = [source for source in sources if source.sheet == sheet]
        paths = [book.path for book in books]
        files = reader_for(spark, paths).format("binaryFile").load(list(map(literal, paths)))
        named = files.select("_metadata.file_path", "content").toDF("file", "bytes")
        parts.append(_parsed(named, books, columns, ""))
    return reduce(DataFrame.union, parts)


def row_schema(columns: Columns) -> str:
    wanted = ", ".join(f"{role} string" for role in roles_of(columns))
    return f"file string, line long, problem string, raw string, {wanted}"


def _line_end(files: Files, source: Source, size: int) -> str:
    """Where Spark is to cut the file. It would run out of memory on one line of 100 MB."""
    if size < _OPENING or source.path.endswith((".zst", ".snappy", ".lz4")):
        return "\n"
    opening = files.opening(source.path, _OPENING)
    # A wrapper's first lines may be short, and the array within it one line.
    end = next((end for end in _LINE_ENDS if end.encode() in opening[_OPENING // 10 :]), "\n")
    is_document = source.format.startswith("json") and re.match(rb"\W{0,9}?(\[|\{\s*\n)", opening)
    if size > MAX_DOCUMENT and (end == "," or is_document):
        raise too_large(shown(source.path))
    return end


def _lines(spark: SparkSession, sources: list[Source], end: str = "\n") -> DataFrame:
    paths = [source.path for source in sources]
    # Spark unpacks and splits the files. Cast to binary, their bytes are still as they were.
    return (
        reader_for(spark, paths)
        .text(list(map(literal, paths)), lineSep=end)
        .select(
            F.col("_metadata.file_path").alias("file"),
            F.col("_metadata.file_block_start").alias("block"),
            F.monotonically_increasing_id().alias("order"),
            F.col("value").cast("binary").alias("bytes"),
        )
    )


def _in_pieces(spark: SparkSession, sources: list[Source], columns: Columns) -> DataFrame:
    # Else the blocks would move between the passes, whenever the cluster grows.
    if spark.conf.get(_LEAST_BLOCKS, None) is None:
        spark.conf.set(_LEAST_BLOCKS, spark.sparkContext.defaultParallelism)
    lines, by_path = _lines(spark, sources), _by_path(sources)

    def layout(uri: str, chunks: list[bytes]) -> tuple[str | None, list[str]]:
        source = by_path[_key(unquote(uri))]
        rest, where = _parted(source, columns)[1], shown(source.path)
        return layout_of(chunks, source.format, rest, where, source.encoding)

    found = pieces.find_pieces(lines, layout)
    blocks = [(own.file, block, at) for at, own in enumerate(found) for block in own.blocks]
    numbers = F.broadcast(small_table(spark, blocks, "file string, block long, piece int"))
    moved = F.raise_error("An input file changed while it was read. Run the command again.")
    numbered = lines.join(numbers, ["file", "block"], "left")
    numbered = numbered.withColumn("piece", F.coalesce("piece", moved))
    in_order = spread_evenly(numbered, len(found), "piece").sortWithinPartitions(
        "piece", "block", "order"
    )
    return _parsed(in_order, sources, columns, "\n", dict(enumerate(own.start for own in found)))


def _parsed(
    chunks: DataFrame,
    sources: list[Source],
    columns: Columns,
    end: str,
    starts: Mapping[int, Start | None] | None = None,
) -> DataFrame:
    by_path = _by_path(sources)
    parse = partial(_parse, sources=by_path, columns=columns, end=end.encode(), starts=starts or {})
    chunks = chunks if starts else chunks.withColumn("piece", F.lit(0))
    return chunks.select("file", "piece", "bytes").mapInPandas(parse, row_schema(columns))


def _by_path(sources: list[Source]) -> dict[str, Source]:
    return {_key(source.path): source for source in sources}


def _key(path: str) -> str:
    """`file:/a` and `file:///a` are one file."""
    scheme, _, rest = path.partition(":")
    return f"{scheme}:{rest.lstrip('/')}"


def _parse(
    batches: Iterable[pd.DataFrame],
    sources: dict[str, Source],
    columns: Columns,
    end: bytes,
    starts: Mapping[int, Start | None],
) -> Iterator[pd.DataFrame]:
    for (uri, piece), own in groupby(each_row(batches), key=itemgetter(0, 1)):
        chunks = _rejoined((row.bytes for row in own), end)
        rows = _rows(sources[_key(unquote(uri))], chunks, columns, starts.get(piece))
        while batch := list(islice(rows, _ROWS_PER_BATCH)):
            yield pd.DataFrame(
                batch, columns=["file", "line", "problem", "raw", *roles_of(columns)]
            )


def _rejoined(lines: Iterator[bytes], end: bytes) -> Iterator[bytes]:
    """The file's bytes. The last line end is always a line feed, since Spark does not tell."""
    between = b""
    while some := list(islice(lines, _LINES_PER_CHUNK)):
        yield between + end.join(some)
        between = end
    yield b"\n" if end else b""


def _rows(
    source: Source, chunks: Iterator[bytes], columns: Columns, start: Start | None
) -> Iterator[list[object]]:
    where, (fixed, rest), roles = shown(source.path), _parted(source, columns), roles_of(columns)
    file = f"{where}#{source.sheet}" if source.sheet else where
    texts = [about(role) for role, wanted in columns.items() if wanted.prose]
    if source.question:
        fixed |= {question: source.question for _, question, _ in texts}
    in_folders = {name: _folder_value(value) for name, value in _folder_pairs(source)}
    # Each question's folder numbers the same respondents.
    is_apart = source.question or any(wanted.given == FOLDER for wanted in columns.values())
    records = records_of(chunks, source.format, rest, where, source.sheet, start, source.encoding)
    try:
        for turn, (line, values, problem, raw) in enumerate(records):
            values["order"] = f"{source.number:08}{line:012}{turn:09}"
            if in_folders:
                for role in ("cells", "labels"):
                    own = in_folders if role == "cells" else {name: name for name in in_folders}
                    values[role] = json.dumps(json.loads(values.get(role) or "{}") | own)
            if is_apart and values.get("id"):
                values["id"] = f"{source.folder}/{values['id']}"
            for _, question, doubt in texts if source.root else ():
                if values.get(doubt) == GUESSED and not values.get(question):
                    values[doubt] = LESSER
            yield [file, line, problem, raw, *map((values | fixed).get, roles)]
    except ColumnError as error:
        if not (texts and source.root) or start:
            raise
        yield [file, 0, str(error), None, *map({texts[0][2]: NO_TEXT}.get, roles)]


def _parted(source: Source, columns: Columns) -> tuple[dict[str, str | None], Columns]:
    """The values that its `column=value` folders give, and the columns left to the file."""
    pairs = [*_folder_pairs(source), [FOLDER, source.folder]]
    positions = locate(columns, [name for name, _ in pairs], shown(source.path))
    fixed = {role: _folder_value(pairs[at][1]) for role, at in positions.items()}
    return fixed, {role: wanted for role, wanted in columns.items() if role not in fixed}


def _folder_pairs(source: Source) -> list[list[str]]:
    folders = source.path.removeprefix(source.root or source.path).split("/")[:-1]
    return [folder.split("=", 1) for folder in folders if "=" in folder]


def _folder_value(text: str) -> str | None:
    return None if text == "__HIVE_DEFAULT_PARTITION__" else unquote(text)
