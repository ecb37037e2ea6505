"""The Python functions. They run on the caller's Spark session and leave it as it was."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from kpa_spark.config import Settings, load_settings
from kpa_spark.errors import InputError, errors_from_executors
from kpa_spark.io.reader import Table
from kpa_spark.io.run_folder import RunFolder
from kpa_spark.pipeline import run_pipeline
from kpa_spark.result import Result
from kpa_spark.run import Run

Location = str | os.PathLike[str]


def summarize(
    dataframe: DataFrame,
    *,
    key_points: DataFrame | Location | None = None,
    seed_key_points: DataFrame | Location | None = None,
    out: Location | None = None,
    overwrite: bool = False,
    config: str | Path | None = None,
    **settings: Any,
) -> Result:
    """Find, count and rank the key points of each topic and stance.

    `key_points` are used instead of generated ones; `seed_key_points` are added to. `settings` are
    the flags of `kpa summarize` with underscores, such as `profile="fast"` or `text_column="body"`.
    Without `out`, the result lies in a temporary folder until Python exits.
    """
    return execute(
        "summarize",
        _session_of(dataframe),
        dataframe,
        load_settings(config, settings),
        out,
        overwrite,
        _table(key_points),
        _table(seed_key_points),
    )


def match(
    dataframe: DataFrame,
    key_points: DataFrame | Location,
    *,
    out: Location | None = None,
    overwrite: bool = False,
    config: str | Path | None = None,
    **settings: Any,
) -> Result:
    """Match arguments to given key points, and write every pair's score. Else as `summarize`."""
    if key_points is None:
        raise InputError("match needs key points. Pass a DataFrame or a path, or call summarize.")
    loaded = load_settings(config, settings)
    spark = _session_of(dataframe)
    return execute("match", spark, dataframe, loaded, out, overwrite, _table(key_points))


def execute(
    command: str,
    spark: SparkSession,
    inputs: Table,
    settings: Settings,
    out: Location | None,
    overwrite: bool,
    key_points: Table | None,
    seeds: Table | None = None,
) -> Result:
    if key_points is not None and seeds is not None:
        raise InputError("Key points and seed key points were both given. Pass only one of them.")
    path = _temporary_folder(spark) if out is None else os.fspath(out)
    with errors_from_executors(), RunFolder(spark, path, overwrite) as folder:
        run_pipeline(Run(spark, command, settings, folder), inputs, key_points, seeds)
    return Result(spark, path)


def _session_of(dataframe: object) -> SparkSession:
    if not isinstance(dataframe, DataFrame):
        raise InputError(
            f"The arguments must be a Spark DataFrame, not a {type(dataframe).__name__}. "
            "Make one with spark.createDataFrame or spark.read."
        )
    return dataframe.sparkSession


def _table(value: DataFrame | Location | None) -> Table | None:
    return value if value is None or isinstance(value, DataFrame) else [os.fspath(value)]


def _temporary_folder(spark: SparkSession) -> str:
    if not str(spark.sparkContext.master).startswith("local"):
        raise InputError("On a cluster, pass out= with a folder that every executor can reach.")
    folder = tempfile.mkdtemp(prefix="kpa-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return f"file:{folder}"
