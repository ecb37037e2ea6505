"""Tables as the files of a run folder: masked where that is asked for, and written row by row."""

import codecs
import json
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kpa_spark.runs.cells import csv_writer
from kpa_spark.runs.folder import RunFolder
from kpa_spark.runs.masks import Mask

log = logging.getLogger(__name__)

# A larger table of users' texts is written as Parquet only.
MAX_CSV_ROWS = 50_000
MAX_CSV_CHARACTERS = 100_000_000


@dataclass(frozen=True)
class Outputs:
    """Adds files to `folder`. A `mask` is for all but Parquet."""

    folder: RunFolder
    mask: Mask | None

    @contextmanager
    def csv(self, name: str, columns: Iterable[str]) -> Iterator[Callable[[Iterable[Any]], None]]:
        """Gives the function that adds a row."""
        with self.folder.writing(name) as file:
            write = csv_writer(codecs.getwriter("utf-8")(file), names := list(columns))
            yield lambda row: write(list(map(self._masked, row, names)))

    @contextmanager
    def json_array(self, name: str) -> Iterator[Callable[[Any], object]]:
        """Gives the function that adds an item."""

        def add(item: Any) -> None:
            text = json.dumps([self._masked(item)], indent=2, ensure_ascii=False)
            file.write(f"{',' if file.tell() > 1 else ''}{text[1:-2]}".encode())

        with self.folder.writing(name) as file:
            file.write(b"[")
            yield add
            file.write(b"\n]\n")

    def add_rows(self, name: str, columns: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
        with self.csv(name, columns) as add:
            for row in rows:
                add(row)

    def add_csv(self, name: str, table: DataFrame) -> None:
        """The table in its order, of which the driver holds one partition at a time."""
        self.add_rows(name, table.columns, table.toLocalIterator())

    def add_table(
        self, name: str, table: DataFrame, in_csv: Sequence[str] = ()
    ) -> DataFrame | None:
        """Write it as Parquet, and give it back if these columns would fit a CSV file."""
        size = F.sum(F.length(F.concat_ws("", *(in_csv or table.columns))))
        written, counts = self.folder.add_table(name, table, characters=size)
        if (rows := counts["rows"]) <= MAX_CSV_ROWS and counts["characters"] <= MAX_CSV_CHARACTERS:
            return written
        log.warning(f"With {rows:,} rows, {name}/ is too large for CSV, and is Parquet only.")
        return None

    def _masked(self, value: Any, column: str = "") -> Any:
        return self.mask(value, column) if self.mask else value
