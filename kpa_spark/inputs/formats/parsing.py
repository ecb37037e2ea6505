"""Text files and workbooks, parsed on executors: a task for each, or more for a large one."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial, reduce
from itertools import groupby, islice
from operator import itemgetter
from urllib.parse import unquote

import pandas as pd
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from kpa_spark.inputs.columns import Columns, locate
from kpa_spark.inputs.formats import pieces
from kpa_spark.inputs.formats.kinds import layout_of, records_of
from kpa_spark.inputs.formats.records import Start
from kpa_spark.inputs.sources import Source
from kpa_spark.spark.files import Files, literal, shown
from kpa_spark.spark.partitions import spread_evenly
from kpa_spark.spark.tables import each_row, small_table

_ROWS_PER_BATCH = 5000
_LEAST_BLOCKS = "spark.sql.files.minPartitionNum"


def read_text_files(spark: SparkSession, sources: list[Source], columns: Columns) -> DataFrame:
    most_tasks, files, parts = 4 * spark.sparkContext.defaultParallelism, Files(spark), []
    # Many files fill the cluster as they are.
    large = [s for s in sources[:most_tasks] if files.size(s.path) >= pieces.LARGE_FILE]
    if whole := [source for source in sources if source not in large]:
        lines = _lines(spark, whole).repartition(min(len(whole), most_tasks), "file")
        parts.append(_parsed(lines.sortWithinPartitions("file", "block", "order"), whole, columns))
    if large:
        parts.append(_in_pieces(spark, large, columns))
    return reduce(DataFrame.union, parts)


def read_workbooks(spark: SparkSession, sources: list[Source], columns: Columns) -> DataFrame:
    parts = []
    for sheet in dict.fromkeys(source.sheet for source in sources):
        books = [source for source in sources if source.sheet == sheet]
        files = spark.read.format("binaryFile").load([literal(book.path) for book in books])
        named = files.select("_metadata.file_path", "content").toDF("file", "bytes")
        parts.append(_parsed(named, books, columns))
    return reduce(DataFrame.union, parts)


def row_schema(columns: Columns) -> str:
    wanted = ", ".join(f"{role} string" for role in columns)
    return f"file string, line long, problem string, raw string, {wanted}"


def _lines(spark: SparkSession, sources: list[Source]) -> DataFrame:
    # Spark unpacks and splits the files. Cast to binary, their bytes are still as they were.
    return spark.read.text([literal(source.path) for source in sources], lineSep="\n").select(
        F.col("_metadata.file_path").alias("file"),
        F.col("_metadata.file_block_start").alias("block"),
        F.monotonically_increasing_id().alias("order"),
        F.col("value").cast("binary").alias("bytes"),
    )


def _in_pieces(spark: SparkSession, sources: list[Source], columns: Columns) -> DataFrame:
    # Else the blocks would move between the passes, whenever the cluster grows.
    if spark.conf.get(_LEAST_BLOCKS, None) is None:
        spark.conf.set(_LEAST_BLOCKS, spark.sparkContext.defaultParallelism)
    lines, by_path = _lines(spark, sources), _by_path(sources)

    def layout(uri: str, chunks: list[bytes]) -> tuple[str | None, list[str]]:
        source = by_path[_key(unquote(uri))]
        return layout_of(chunks, source.format, _parted(source, columns)[1], shown(source.path))

    found = pieces.find_pieces(lines, layout)
    blocks = [(own.file, block, at) for at, own in enumerate(found) for block in own.blocks]
    numbers = F.broadcast(small_table(spark, blocks, "file string, block long, piece int"))
    moved = F.raise_error("An input file changed while it was read. Run the command again.")
    numbered = lines.join(numbers, ["file", "block"], "left")
    numbered = numbered.withColumn("piece", F.coalesce("piece", moved))
    in_order = spread_evenly(numbered, len(found), "piece").sortWithinPartitions(
        "piece", "block", "order"
    )
    return _parsed(in_order, sources, columns, dict(enumerate(own.start for own in found)))


def _parsed(
    chunks: DataFrame,
    sources: list[Source],
    columns: Columns,
    starts: Mapping[int, Start | None] | None = None,
) -> DataFrame:
    parse = partial(_parse, sources=_by_path(sources), columns=columns, starts=starts or {})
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
    starts: Mapping[int, Start | None],
) -> Iterator[pd.DataFrame]:
    for (uri, piece), own in groupby(each_row(batches), key=itemgetter(0, 1)):
        chunks = (bytes(row.bytes) for row in own)
        rows = _rows(sources[_key(unquote(uri))], chunks, columns, starts.get(piece))
        while batch := list(islice(rows, _ROWS_PER_BATCH)):
            yield pd.DataFrame(batch, columns=["file", "line", "problem", "raw", *columns])


def _rows(
    source: Source, chunks: Iterator[bytes], columns: Columns, start: Start | None
) -> Iterator[list[object]]:
    where, (fixed, rest) = shown(source.path), _parted(source, columns)
    file = f"{where}#{source.sheet}" if source.sheet else where
    records = records_of(chunks, source.format, rest, where, source.sheet, start)
    for line, values, problem, raw in records:
        yield [file, line, problem, raw, *map((values | fixed).get, columns)]


def _parted(source: Source, columns: Columns) -> tuple[dict[str, str | None], Columns]:
    """The values that its `column=value` folders give, and the columns left to the file."""
    folders = source.path.removeprefix(source.root or source.path).split("/")[:-1]
    pairs = [folder.split("=", 1) for folder in folders if "=" in folder]
    positions = locate(columns, [name for name, _ in pairs], shown(source.path))
    fixed = {role: _folder_value(pairs[at][1]) for role, at in positions.items()}
    return fixed, {role: wanted for role, wanted in columns.items() if role not in fixed}


def _folder_value(text: str) -> str | None:
    return None if text == "__HIVE_DEFAULT_PARTITION__" else unquote(text)
