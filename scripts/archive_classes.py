"""Runs the stages that need no model, so that the JVM can archive the classes that they load.

With that archive, which `kpa` finds in its environment, a local run starts in half the time.
"""

import os
import tempfile
from pathlib import Path

from pyspark import SparkContext

from kpa_spark.config import Settings
from kpa_spark.inputs.arguments import check_arguments, read_arguments
from kpa_spark.prepare.backends import text_backend
from kpa_spark.prepare.duplicates import mark_duplicates
from kpa_spark.prepare.sentences import with_answers
from kpa_spark.runs.folder import RunFolder
from kpa_spark.spark.session import CLASS_ARCHIVE, spark_session

_EXAMPLE = Path(__file__).parents[1] / "examples" / "arguments.csv"


def main() -> None:
    CLASS_ARCHIVE.unlink(missing_ok=True)
    unfinished = CLASS_ARCHIVE.with_suffix(".part")
    os.environ["SPARK_SUBMIT_OPTS"] = f'"-XX:ArchiveClassesAtExit={unfinished}"'
    with spark_session() as spark, tempfile.TemporaryDirectory() as out:
        store = RunFolder(spark, out).store
        rows = store("rows", read_arguments(spark, [str(_EXAMPLE)], Settings()))
        check_arguments(rows, Settings())
        rows = store("sentences", with_answers(rows, text_backend(spark, "python"), Settings()))
        store("duplicates", mark_duplicates(rows, 1, store))
    # The JVM exits, and writes the archive, once its input closes.
    SparkContext._gateway.proc.communicate()  # type: ignore[union-attr]
    unfinished.rename(CLASS_ARCHIVE)


if __name__ == "__main__":
    main()
