"""The Python functions. They run on the caller's Spark session and leave it as it was.

Where there is no session, as may be for a pandas DataFrame, they start a local one and leave it.
"""

import atexit
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from kpa_spark.config import Settings, listed, load_settings
from kpa_spark.errors import InputError, errors_from_executors
from kpa_spark.inputs.given import Inputs
from kpa_spark.inputs.reader import Frame, Table, is_frame
from kpa_spark.matching.matcher import choose_matcher
from kpa_spark.pipeline import run_pipeline
from kpa_spark.result import Result, WarrantResult
from kpa_spark.runs.folder import RunFolder
from kpa_spark.runs.masks import masked_messages
from kpa_spark.runs.run import Run
from kpa_spark.spark.files import Files
from kpa_spark.spark.session import classic, lasting_session
from kpa_spark.subsets import compare_run
from kpa_spark.warrants.pipeline import run_warrants

Location = str | os.PathLike[str]


def summarize(
    dataframe: Frame,
    *,
    key_points: Frame | Location | None = None,
    seed_key_points: Frame | Location | None = None,
    warrants: Frame | Location | None = None,
    previous: Result | Location | None = None,
    out: Location | None = None,
    overwrite: bool = False,
    config: str | Path | None = None,
    **settings: Any,
) -> Result:
    """Find, count and rank the key points of each topic and stance.

    Args:
        dataframe: A Spark or pandas DataFrame with a column of text, and optionally an id, a topic
            and a stance. `docs/inputs.md` lists the column names that are recognised.
        key_points: A DataFrame or a path. These are counted, and none is generated.
        seed_key_points: The same, but the points that they miss are added.
        warrants: Candidate warrants, of which each key point gets the best.
        previous: A run to go on from. Its key points are kept, and only new text is scored.
        out: The run folder. Without it, the result lies in a temporary one until Python exits.
        overwrite: Replace a different result in `out`.
        config: A TOML file of settings.
        **settings: The flags of `kpa summarize` with underscores, such as `profile="fast"`.

    Returns:
        The finished run, whose `summary` has a row for each key point.

    Raises:
        InputError: For bad input or settings. The message names the place and the fix.

    Example:
        >>> result = kpa_spark.summarize(pd.read_csv("examples/arguments.csv"), max_points=5)
        >>> result.summary.select("topic", "stance", "key_point", "count").show()
    """
    spark = _session_of(dataframe)
    tables = _table(key_points), _table(seed_key_points), _table(warrants)
    inputs = Inputs(dataframe, *tables, _path(previous))
    return execute("summarize", spark, inputs, load_settings(config, settings), out, overwrite)


def match(
    dataframe: Frame,
    key_points: Frame | Location,
    *,
    warrants: Frame | Location | None = None,
    previous: Result | Location | None = None,
    out: Location | None = None,
    overwrite: bool = False,
    config: str | Path | None = None,
    **settings: Any,
) -> Result:
    """Match arguments to given key points, and also write the score of every pair that is kept.

    Args:
        dataframe: The arguments.
        key_points: A DataFrame or a path, with a column `key_point`. One without a topic or a
            stance applies to all.

    The other arguments, the result and the errors are as for `summarize`.

    Example:
        >>> points = pd.DataFrame({"key_point": ["Rents are too high", "Buses are too rare"]})
        >>> kpa_spark.match(comments, points).matches.show()
    """
    if key_points is None:
        raise InputError("match needs key points. Pass a DataFrame or a path, or call summarize.")
    spark = _session_of(dataframe)
    inputs = Inputs(dataframe, _table(key_points), None, _table(warrants), _path(previous))
    return execute("match", spark, inputs, load_settings(config, settings), out, overwrite)


def score_warrants(
    dataframe: Frame,
    *,
    model: Location | None = None,
    out: Location | None = None,
    overwrite: bool = False,
    config: str | Path | None = None,
    **settings: Any,
) -> WarrantResult:
    """Score how well each row's warrant, or each of its two, links its reason to its claim.

    Args:
        dataframe: Rows of `claim`, `reason`, and either `warrant` or `warrant0` and `warrant1`.
        model: "secovarc" (the default), "roberta" or a folder from `kpa train`.

    The other arguments and the errors are as for `summarize`.

    Returns:
        The finished run: `choices` for rows with two warrants, and `ranking` for those with one.

    Example:
        >>> kpa_spark.score_warrants(rows, model="roberta").choices.show()
    """
    named = {} if model is None else {"warrant_model": os.fspath(model)}
    loaded = load_settings(config, settings | named)
    return execute_warrants(_session_of(dataframe), dataframe, loaded, out, overwrite)


def load(path: Location, spark: SparkSession | None = None) -> Result | WarrantResult:
    """Open the finished run in the folder `path`, of this release or an earlier one.

    Without `spark`, the running session is used, or a local one is started.

    Example:
        >>> kpa_spark.load("runs/survey").summary.toPandas()
    """
    spark = classic(spark) if spark else lasting_session()
    result = Result(spark, os.fspath(path))
    return (
        WarrantResult(spark, os.fspath(path))
        if result.manifest["command"] == "warrants"
        else result
    )


def compare(
    run: Result | Location,
    by: str | list[str],
    *,
    min_subset: int | None = None,
    out: Location | None = None,
    overwrite: bool = False,
) -> Result:
    """Compare the subsets of a finished run. No model is loaded, and the run stays as it is.

    Args:
        run: A result, or its folder.
        by: One or more columns of its input.
        min_subset: A subset with fewer answers is hidden. By default, as in that run.

    Returns:
        A copy of the run, with a new `comparison` and new reports.

    Example:
        >>> kpa_spark.compare(result, ["Age", "District"]).comparison.show()
    """
    spark, path = lasting_session(), str(_path(run))
    settings = load_settings(None, {"compare_by": by, "min_subset": min_subset})
    if not (columns := listed(settings.output.compare_by)):
        raise InputError("Name at least one column to compare by.")
    if out and Files(spark).lies_in(os.fspath(out), path):
        raise InputError("--out lies in the run, which is never altered. Name another.")
    with _run_folder(spark, out, overwrite) as folder:
        compare_run(spark, path, columns, min_subset, folder)
    return Result(spark, folder.path)


def execute(
    command: str,
    spark: SparkSession,
    inputs: Inputs,
    settings: Settings,
    out: Location | None = None,
    overwrite: bool = False,
) -> Result:
    """Run `summarize` or `match`, for the functions above and for the command line."""
    if inputs.key_points is not None and inputs.seeds is not None:
        raise InputError("Key points and seed key points were both given. Pass only one of them.")
    if inputs.previous and out and Files(spark).lies_in(os.fspath(out), inputs.previous):
        raise InputError("--out lies in --previous, which is never altered. Name another.")
    matcher, settings = choose_matcher(settings)
    with masked_messages(settings.output.redact), _run_folder(spark, out, overwrite) as folder:
        run_pipeline(Run(spark, command, settings, folder), inputs, matcher)
    return Result(spark, folder.path)


def execute_warrants(
    spark: SparkSession, table: Table, settings: Settings, out: Location | None, overwrite: bool
) -> WarrantResult:
    with masked_messages(settings.output.redact), _run_folder(spark, out, overwrite) as folder:
        run_warrants(Run(spark, "warrants", settings, folder), table)
    return WarrantResult(spark, folder.path)


@contextmanager
def _run_folder(spark: SparkSession, out: Location | None, overwrite: bool) -> Iterator[RunFolder]:
    path = _temporary_folder(spark) if out is None else os.fspath(out)
    # The folder must learn whether a task's error was bad input, whose work is not worth keeping.
    with (
        errors_from_executors(),
        RunFolder(spark, path, overwrite) as folder,
        errors_from_executors(),
    ):
        yield folder


def _session_of(dataframe: object) -> SparkSession:
    # Before Spark 4, a DataFrame of Spark Connect's is of an unrelated class.
    if type(dataframe).__module__.startswith("pyspark.sql."):
        classic(getattr(dataframe, "sparkSession", dataframe))  # type: ignore[arg-type]
    if not is_frame(dataframe):
        raise InputError(
            f"The input must be a Spark DataFrame or a pandas one, not a "
            f"{type(dataframe).__name__}. Make one with spark.read or pandas.read_csv."
        )
    return dataframe.sparkSession if isinstance(dataframe, DataFrame) else lasting_session()


def _table(value: Any) -> Table | None:
    return value if value is None or is_frame(value) else [os.fspath(value)]


def _path(run: Result | Location | None) -> str | None:
    return run.path if isinstance(run, Result) else None if run is None else os.fspath(run)


def _temporary_folder(spark: SparkSession) -> str:
    if not str(spark.sparkContext.master).startswith("local"):
        raise InputError("On a cluster, pass out= with a folder that every executor can reach.")
    folder = tempfile.mkdtemp(prefix="kpa-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return f"file:{folder}"
