"""The one way in: any supported table, as text columns with each row's place.

The result has the columns `file, line, problem, raw` and one for each wanted column. A row that
could not be parsed has a `problem` and its `raw` text. For Parquet and for a DataFrame, `line` is
the row's number.
"""

from collections.abc import Iterator, Sequence
from functools import partial, reduce
from itertools import groupby, islice
from operator import itemgetter
from urllib.parse import unquote

import pandas as pd
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from kpa_spark.errors import InputError
from kpa_spark.io.columns import Columns, locate, locate_all
from kpa_spark.io.files import Files, literal, shown
from kpa_spark.io.records import decode, delimited_records, json_records
from kpa_spark.io.sources import Source, find_sources

Table = DataFrame | Sequence[str]
_DATAFRAME = "the DataFrame"
_ROWS_PER_BATCH = 5000


def read_table(
    spark: SparkSession,
    table: Table,
    columns: Columns,
    given_format: str | None = None,
    skip: str | None = None,
    txt_format: str | None = None,
) -> DataFrame:
    """`txt_format` is that of a file that is named by itself and ends in .txt."""
    if isinstance(table, DataFrame):
        return _picked(table, columns, _DATAFRAME, F.lit(_DATAFRAME), _row_number(table))
    sources = find_sources(Files(spark), table, given_format, skip, txt_format)
    parquet: dict[str, list[Source]] = {}
    for source in sources:
        if source.format == "parquet":
            parquet.setdefault(source.root or source.path, []).append(source)
    parts = [_read_parquet(spark, group, columns) for group in parquet.values()]
    if texts := [source for source in sources if source.format != "parquet"]:
        parts.append(_read_text(spark, texts, columns))
    return reduce(DataFrame.unionByName, parts)


def collect_table(
    spark: SparkSession, table: Table, columns: Columns, txt_format: str | None = None
) -> pd.DataFrame:
    """A small table on the driver, in file order. Here a row that cannot be parsed is an error."""
    read = read_table(spark, table, columns, txt_format=txt_format)
    rows = pd.DataFrame(read.collect(), columns=read.columns).sort_values(["file", "line"])
    for row in rows.dropna(subset="problem").itertuples():
        raise InputError(f"{row.file}, line {row.line}: {row.problem}. Correct that line.")
    cells = rows[list(columns)].map(lambda cell: (cell or "").strip())
    return cells.assign(file=rows["file"], line=rows["line"])[(cells != "").any(axis=1)]


def name_of(table: Table) -> str:
    return _DATAFRAME if isinstance(table, DataFrame) else ", ".join(table)


def _read_parquet(spark: SparkSession, sources: list[Source], columns: Columns) -> DataFrame:
    root = sources[0].root
    where = shown(root or sources[0].path)
    reader = spark.read.option("mergeSchema", True).options(**({"basePath": root} if root else {}))
    try:
        table = reader.parquet(*(literal(source.path) for source in sources))
    except (Py4JJavaError, PySparkException) as error:
        raise InputError(
            f"{where} is not Parquet that Spark can read, or its files disagree on a column's "
            "type. Write it again, with timestamps in microseconds."
        ) from error
    path = F.url_decode(F.regexp_replace("_metadata.file_path", r"\+", "%2B"))
    file = F.regexp_replace(path, "^file:/*", "/")
    return _picked(table, columns, where, file, F.col("_metadata.row_index") + 1)


def _picked(
    table: DataFrame, columns: Columns, where: str, file: Column, line: Column
) -> DataFrame:
    positions = locate_all(columns, table.columns, where)
    nothing = F.lit(None).cast("string")

    def as_text(position: int) -> Column:
        name, kind = table.dtypes[position]
        column = F.col("`" + name.replace("`", "``") + "`")
        if kind not in ("float", "double"):
            return column.cast("string")
        # pandas stores whole numbers as floats once one is missing, and the missing one as NaN.
        return F.when(~F.isnan(column), F.regexp_replace(column.cast("string"), r"\.0$", ""))

    return table.select(
        file.alias("file"),
        line.alias("line"),
        nothing.alias("problem"),
        nothing.alias("raw"),
        *((as_text(positions[r]) if r in positions else nothing).alias(r) for r in columns),
    )


def _row_number(table: DataFrame) -> Column:
    """Each row's number from 1, without moving the rows to one partition."""
    sizes = table.groupBy(F.spark_partition_id().alias("partition")).count().collect()
    before, starts = 1, []
    for partition, size in sorted(sizes):
        starts += [F.lit(partition), F.lit(before).cast("long")]
        before += size
    # The id's lower 33 bits count the rows within the partition.
    within = F.monotonically_increasing_id() % (1 << 33)
    return within + (F.create_map(*starts)[F.spark_partition_id()] if starts else F.lit(1))


def _read_text(spark: SparkSession, sources: list[Source], columns: Columns) -> DataFrame:
    # Spark unpacks and splits the files. Cast to binary, their bytes are still as they were.
    lines = spark.read.text([literal(source.path) for source in sources], lineSep="\n").select(
        F.col("_metadata.file_path").alias("file"),
        F.col("_metadata.file_block_start").alias("block"),
        F.monotonically_increasing_id().alias("order"),
        F.col("value").cast("binary").alias("bytes"),
    )
    schema = "file string, line long, problem string, raw string, "
    schema += ", ".join(f"{role} string" for role in columns)
    by_path = {_key(source.path): source for source in sources}
    return (
        lines.repartition(min(len(sources), 4 * spark.sparkContext.defaultParallelism), "file")
        .sortWithinPartitions("file", "block", "order")
        .mapInPandas(partial(_parse, sources=by_path, columns=columns), schema)
    )


def _key(path: str) -> str:
    """`file:/a` and `file:///a` are one file."""
    scheme, _, rest = path.partition(":")
    return f"{scheme}:{rest.lstrip('/')}"


def _parse(
    batches: Iterator[pd.DataFrame], sources: dict[str, Source], columns: Columns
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
    if source.format == "jsonl":
        records = json_records(decode(chunks), rest, where)
    else:
        records = delimited_records(decode(chunks), rest, where, tabs=source.format == "tsv")
    for line, values, problem, raw in records:
        yield [where, line, problem, raw, *map((values | fixed).get, columns)]


def _folder_value(text: str) -> str | None:
    return None if text == "__HIVE_DEFAULT_PARTITION__" else unquote(text)
