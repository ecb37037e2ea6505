"""A finished run."""

import os
from typing import TYPE_CHECKING, Any, Self

from pyspark.sql import DataFrame, SparkSession

from kpa_spark.errors import InputError, errors_from_executors
from kpa_spark.report.content import read_content
from kpa_spark.report.page import notebook_view, scores_view
from kpa_spark.report.plot import plot_points
from kpa_spark.runs.folder import RunFolder
from kpa_spark.runs.manifest import read_manifest
from kpa_spark.runs.results import TABLES, read_csv, read_summary
from kpa_spark.runs.store import read_back
from kpa_spark.schema import SUMMARY, ddl
from kpa_spark.spark.files import Files, shown
from kpa_spark.spark.tables import small_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class _RunTables:
    """The tables of the run folder at `path`, as Spark DataFrames."""

    def __init__(self, spark: SparkSession, path: str) -> None:
        self._spark, self._files = spark, Files(spark)
        self._folder = self._files.qualified(path)
        self.path: str = shown(self._folder)
        self.manifest: dict[str, Any] = read_manifest(self._files, self._folder)

    def __repr__(self) -> str:
        rows = self.manifest["counts"]["rows_kept"]
        return f"<{type(self).__name__} of {rows:,} rows in {self.path}>"

    @property
    def rejects(self) -> DataFrame:
        """The input rows that were left out, each with its `file`, `line` and `reason`."""
        return self._table("rejects")

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> Self:
        """Copy the whole run folder, with its reports, to `path`, and give the copy.

        A different result that is already there is only replaced with `overwrite`.
        """
        with errors_from_executors(), RunFolder(self._spark, os.fspath(path), overwrite) as folder:
            present = self._files.names(self._folder)
            names = [name for name in self.manifest["outputs"] if name in present]
            if folder.path != self._folder and folder.begin(self.manifest["fingerprint"], names):
                for name in names:
                    folder.add_copy(name, f"{self._folder}/{name}")
                folder.publish(self.manifest)
        return type(self)(self._spark, folder.path)

    def _table(self, name: str) -> DataFrame:
        return read_back(self._spark, f"{self._folder}/{name}")


class Result(_RunTables):
    """What `summarize` and `match` give: the tables of a run folder, as Spark DataFrames.

    `path` is that folder, and `manifest` has the run's settings, counts and warnings. A notebook
    shows the top key points. `docs/outputs.md` explains every column.

    Example:
        >>> result.summary.where("rank <= 5").toPandas()
        >>> result.matches.join(result.arguments, "arg_id").show()
        >>> result.save("runs/kept")
    """

    @property
    def summary(self) -> DataFrame:
        """One row per key point, in rank order within each topic and stance."""
        rows: Any = list(read_summary(self._files, self._folder))
        return self._spark.createDataFrame(rows, ddl(SUMMARY))

    @property
    def matches(self) -> DataFrame:
        """Each accepted pair of an argument and a key point, with its `score` and `sentence`."""
        return self._table("matches")

    @property
    def arguments(self) -> DataFrame:
        """The input rows that were kept, with their `arg_id`, stance and place."""
        return self._table("arguments")

    @property
    def unmatched(self) -> DataFrame:
        """The arguments that match no key point, non-answers included."""
        return self._table("unmatched")

    @property
    def coverage(self) -> DataFrame:
        """For each topic and stance: its arguments, its non-answers, and how many were matched."""
        return self._csv("coverage")

    @property
    def themes(self) -> DataFrame:
        """Each theme's count and share. An argument counts once in a theme."""
        return self._csv("themes")

    @property
    def comparison(self) -> DataFrame:
        """Each key point's share in each subset. It has no rows without `compare_by`."""
        return self._csv("comparison")

    @property
    def changes(self) -> DataFrame:
        """Each key point's share beside the previous run's. It has no rows without `previous`."""
        return self._csv("changes")

    @property
    def campaigns(self) -> DataFrame:
        """The texts that came in many near-identical copies."""
        return self._csv("campaigns")

    @property
    def coded(self) -> DataFrame:
        """The input's own rows and columns, as text, with the codes added."""
        if "coded" not in self.manifest:
            raise InputError(
                f"An earlier release made {self.path}, without a coded table. Run it again."
            )
        return self._table("coded")

    def plot(self, top: int = 10, topic: str | None = None) -> "Figure":
        """A matplotlib figure of the `top` key points' shares, with their intervals.

        It has a chart for each side of the `topic`, or else of the largest topics.

        Example:
            >>> result.plot(top=5).savefig("points.png")
        """
        return plot_points(
            read_content(self._files, self._folder, self.manifest, False), top, topic
        )

    def _csv(self, name: str) -> DataFrame:
        rows = [list(row.values()) for row in read_csv(self._files, self._folder, name)]
        return small_table(self._spark, rows, ddl(TABLES[name]))

    def _repr_html_(self) -> str:
        return notebook_view(read_content(self._files, self._folder, self.manifest, False))


class WarrantResult(_RunTables):
    """What `score_warrants` gives."""

    @property
    def choices(self) -> DataFrame:
        """The rows with two warrants, with `choice`, `score0` and `score1`."""
        return self._table("choices")

    @property
    def ranking(self) -> DataFrame:
        """The rows with one warrant, with its `score` and `rank` within its claim and reason."""
        return self._table("ranking")

    def _repr_html_(self) -> str:
        tables = (
            self.choices.orderBy("file", "line"),
            self.ranking.orderBy("claim", "reason", "rank"),
        )
        rows = [[row.asDict() for row in table.drop("file", "line").take(20)] for table in tables]
        return scores_view(self.manifest, rows)
