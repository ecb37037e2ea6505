"""The one way in: any supported table, as text columns with each row's place.

The result has the columns `file, line, problem, raw` and one for each wanted column. A row that
could not be parsed has a `problem` and its `raw` text. For Parquet, a catalog's table and a
DataFrame, `line` is the row's number. `layout.py` names three more for each column of text.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import TypeAlias, TypeGuard

import pandas as pd
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from kpa_spark.errors import InputError, raise_if_passing
from kpa_spark.inputs.columns import SAMPLE_ROWS, Columns
from kpa_spark.inputs.formats.parsing import read_text_files, read_workbooks, row_schema
from kpa_spark.inputs.formats.records import storable
from kpa_spark.inputs.layout import lay_out, roles_of
from kpa_spark.inputs.sources import Source, find_sources
from kpa_spark.schema import PLACE
from kpa_spark.spark.files import Files, literal, reader_for, shown
from kpa_spark.spark.tables import to_pandas

Frame: TypeAlias = DataFrame | pd.DataFrame
Table: TypeAlias = Frame | Sequence[str]
_DATAFRAME = "the DataFrame"
_CATALOG = "table:"
_SAMPLED_CHARACTERS = 20_000


def read_table(
    spark: SparkSession,
    table: Table,
    columns: Columns,
    given_format: str | None = None,
    skip: Sequence[str] = (),
    encoding: str | None = None,
) -> DataFrame:
    if isinstance(table, pd.DataFrame):
        return _read_pandas(spark, table, columns)
    if isinstance(table, DataFrame):
        return _read_frame(table, columns, _DATAFRAME)
    in_catalog = [name for name in table if name.startswith(_CATALOG)]
    paths = [name for name in table if name not in in_catalog]
    found = find_sources(Files(spark), paths, given_format, skip)
    sources = [replace(own, encoding=encoding, number=at) for at, own in enumerate(found)]
    parquet: dict[str, list[Source]] = {}
    for source in sources:
        if source.format == "parquet":
            parquet.setdefault(source.root or source.path, []).append(source)
    parts = [_read_frame(_from_catalog(spark, name), columns, name) for name in in_catalog]
    parts += [_read_parquet(spark, group, columns) for group in parquet.values()]
    if books := [source for source in sources if source.format == "xlsx"]:
        parts.append(read_workbooks(spark, books, columns))
    if texts := [source for source in sources if source.format not in ("parquet", "xlsx")]:
        parts.append(read_text_files(spark, texts, columns))
    return reduce(DataFrame.unionByName, parts)


def collect_table(spark: SparkSession, table: Table, columns: Columns) -> pd.DataFrame:
    """A small table on the driver, in file order. Here a row that cannot be parsed is an error."""
    rows = to_pandas(read_table(spark, table, columns)).sort_values(PLACE)
    for row in rows.dropna(subset="problem").itertuples():
        raise InputError(f"{row.file}, line {row.line}: {row.problem}. Correct that line.")
    cells = rows[list(columns)].map(lambda cell: (cell or "").strip())
    return cells.assign(file=rows["file"], line=rows["line"])[(cells != "").any(axis=1)]


def is_frame(value: object) -> TypeGuard[Frame]:
    return isinstance(value, DataFrame | pd.DataFrame)


def name_of(table: Table) -> str:
    return ", ".join(table) if isinstance(table, Sequence) else _DATAFRAME


def _read_pandas(spark: SparkSession, table: pd.DataFrame, columns: Columns) -> DataFrame:
    """Cell by cell, since Spark cannot take a column of mixed types."""

    def as_text(cell: object) -> str | None:
        if pd.api.types.is_scalar(cell) and pd.isna(cell):
            return None
        return storable(str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell))

    if table.index.name is not None and table.index.name not in table:
        table = table.reset_index()
    layout = lay_out(
        columns,
        list(map(str, table.columns)),
        lambda at: list(map(as_text, table.iloc[:SAMPLE_ROWS, at])),
        _DATAFRAME,
    )
    # Where no row is kept whole, only the wanted columns are worth reading.
    read = range(table.shape[1]) if layout.names else set(layout.positions.values())
    cells = [
        map(as_text, table.iloc[:, at]) if at in read else [None] * len(table)
        for at in range(table.shape[1])
    ]
    found, roles = map(layout.values, zip(*cells, strict=True)), roles_of(columns)
    rows = [(_DATAFRAME, n, None, None, *map(own.get, roles)) for n, own in enumerate(found, 1)]
    return spark.createDataFrame(rows, row_schema(columns))


def _read_frame(table: DataFrame, columns: Columns, name: str) -> DataFrame:
    """Read once, since another pass may find a shuffle's rows in other partitions."""
    rows = _picked(table, columns, name, F.lit(name), F.monotonically_increasing_id())
    rows = rows.localCheckpoint()
    # The id's lower 33 bits count the rows within a partition, and the others name that.
    partition, within = F.shiftright("line", 33), F.col("line") % (1 << 33)
    before, starts = 1, []
    for number, size in sorted(rows.groupBy(partition).count().collect()):
        starts += [F.lit(number).cast("long"), F.lit(before).cast("long")]
        before += size
    return rows.withColumn("line", within + F.create_map(*starts)[partition]) if starts else rows


def _from_catalog(spark: SparkSession, name: str) -> DataFrame:
    try:
        return spark.table(name.removeprefix(_CATALOG))
    except PySparkException as error:
        raise_if_passing(error)
        raise InputError(
            f"Cannot read {name}: {str(error).strip().splitlines()[0]} Check the name, and start "
            "the job with spark-submit and the settings of your catalog."
        ) from error


def column_named(name: str) -> Column:
    return F.col("`" + name.replace("`", "``") + "`")


def _read_parquet(spark: SparkSession, sources: list[Source], columns: Columns) -> DataFrame:
    root = sources[0].root
    where = shown(root or sources[0].path)
    reader = reader_for(spark, [source.path for source in sources]).option("mergeSchema", True)
    reader = reader.option("basePath", root) if root else reader
    try:
        table = reader.parquet(*(literal(source.path) for source in sources))
    except (Py4JJavaError, PySparkException) as error:
        raise_if_passing(error)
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
    header, kinds = table.columns, [kind for _, kind in table.dtypes]
    placed = table.select("*", file, line)
    table = placed.toDF(*(f"c{at}" for at in range(len(header))), "file", "line")

    def as_text(position: int) -> Column:
        column, kind = F.col(f"c{position}"), kinds[position]
        if kind == "binary":
            return column.cast("string") if position in positions.values() else F.hex(column)
        if kind not in ("float", "double"):
            return column.cast("string")
        # pandas stores whole numbers as floats once one is missing, and the missing one as NaN.
        return F.when(~F.isnan(column), F.regexp_replace(column.cast("string"), r"\.0$", ""))

    def first_values(position: int) -> list[str | None]:
        opening = F.substring(as_text(position), 1, _SAMPLED_CHARACTERS)
        is_text = kinds[position] == "string"
        return [row[0] for row in table.select(opening).take(SAMPLE_ROWS)] if is_text else []

    _, positions, fixed, names = lay_out(columns, header, first_values, where)
    given = {
        role: F.lit(fixed.get(role)).cast("string")
        for role in ("problem", "raw", *roles_of(columns))
    }
    given |= {role: as_text(position) for role, position in positions.items()}
    if names:
        parts = (part for at, name in enumerate(names) for part in (F.lit(name), as_text(at)))
        given["cells"] = F.to_json(F.create_map(*parts))
    return table.select("file", "line", *(own.alias(role) for role, own in given.items()))
