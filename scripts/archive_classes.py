"""Runs the stages that need no model, so that the JVM can archive the classes that they load.

With that archive, which `kpa` finds in its environment, a local run starts in half the time.
"""

import os
import tempfile
from pathlib import Path

from pyspark import SparkContext

from kpa_spark.config import Input, Text
from kpa_spark.inputs.arguments import argument_columns, as_arguments, check_arguments
from kpa_spark.inputs.reader import read_table
from kpa_spark.prepare.backends import text_backend
from kpa_spark.prepare.duplicates import mark_duplicates
from kpa_spark.prepare.sentences import split_sentences
from kpa_spark.runs.folder import RunFolder
from kpa_spark.spark.session import CLASS_ARCHIVE, spark_session

_EXAMPLE = Path(__file__).parents[1] / "examples" / "arguments.csv"


def main() -> None:
    CLASS_ARCHIVE.unlink(missing_ok=True)
    unfinished = CLASS_ARCHIVE.with_suffix(".part")
    os.environ["SPARK_SUBMIT_OPTS"] = f'"-XX:ArchiveClassesAtExit={unfinished}"'
    with spark_session() as spark, tempfile.TemporaryDirectory() as out:
        store = RunFolder(spark, out).store
        table = read_table(spark, [str(_EXAMPLE)], argument_columns(Input()))
        rows = store("rows", as_arguments(table, Input()))
        check_arguments(rows, Input())
        rows = store("sentences", split_sentences(rows, text_backend(spark, "python"), Text()))
        store("duplicates", mark_duplicates(rows, store))
    # The JVM exits, and writes the archive, once its input closes.
    SparkContext._gateway.proc.communicate()  # type: ignore[union-attr]
    unfinished.rename(CLASS_ARCHIVE)


if __name__ == "__main__":
    main()
