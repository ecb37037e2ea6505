"""The run folder. A run works in a hidden folder within it, and publishes only when complete."""

import json
import uuid
from types import TracebackType
from typing import Any, Self

from pyspark.sql import DataFrame, SparkSession

from kpa_spark.errors import InputError
from kpa_spark.io.files import Files, literal, shown

FORMAT_VERSION = 1
MANIFEST = "manifest.json"


class RunFolder:
    def __init__(self, spark: SparkSession, path: str, overwrite: bool = False) -> None:
        self._spark, self._files, self._overwrite = spark, Files(spark), overwrite
        self.path = self._files.qualified(path)
        self._work = f"{self.path}/.work-{uuid.uuid4().hex[:12]}"
        self._outputs: list[str] = []

    def __enter__(self) -> Self:
        self._existed = self._files.exists(self.path)
        if self._existed and not self._files.is_folder(self.path):
            raise InputError(f"{shown(self.path)} is a file. Name a folder with --out.")
        self._files.make_folder(self._work)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self._files.delete(self._work)
        if not self._existed:
            self._files.delete_if_empty(self.path)

    def store(self, name: str, table: DataFrame, *partition_by: str) -> DataFrame:
        """Write a stage's result and read it back, so that nothing is computed twice."""
        return self._write(f"{self._work}/stages/{name}", table, *partition_by)

    def add_table(self, name: str, table: DataFrame) -> DataFrame:
        self._outputs.append(name)
        return self._write(f"{self._work}/new/{name}", table)

    def add_text(self, name: str, text: str) -> None:
        self._files.write_text(f"{self._work}/new/{name}", text)
        self._outputs.append(name)

    def holds(self, fingerprint: str) -> bool:
        """Whether this very run is finished here. Another run is only replaced on request."""
        earlier = self._earlier()
        if self._overwrite or not earlier:
            return False
        same = earlier["fingerprint"] == fingerprint
        if not same or not all(self._files.exists(f"{self.path}/{n}") for n in earlier["outputs"]):
            found = "part of this result" if same else "a result of other input or settings"
            raise InputError(
                f"{shown(self.path)} holds {found}. Name another --out, or pass --overwrite."
            )
        return True

    def publish(self, manifest: dict[str, Any]) -> None:
        old = (self._earlier() or {}).get("outputs", [])
        names = dict.fromkeys([MANIFEST, *old, *self._outputs])
        present = [name for name in names if self._files.exists(f"{self.path}/{name}")]
        if present and not self._overwrite:
            raise InputError(
                f"{shown(self.path)} already holds {present[0]}. Name another --out, or pass "
                "--overwrite."
            )
        complete = {"format_version": FORMAT_VERSION, **manifest, "outputs": sorted(self._outputs)}
        self.add_text(MANIFEST, json.dumps(complete, indent=2, ensure_ascii=False) + "\n")
        self._files.make_folder(f"{self._work}/old")
        # The old manifest leaves first and the new one comes last, so no mix looks finished.
        self._move_all(
            [(f"{self.path}/{name}", f"{self._work}/old/{name}") for name in present]
            + [(f"{self._work}/new/{name}", f"{self.path}/{name}") for name in self._outputs]
        )

    def _write(self, path: str, table: DataFrame, *partition_by: str) -> DataFrame:
        table.write.partitionBy(*partition_by).parquet(path)
        return self._spark.read.schema(table.schema).parquet(literal(path))

    def _move_all(self, moves: list[tuple[str, str]]) -> None:
        for done, (source, destination) in enumerate(moves):
            try:
                self._files.move(source, destination)
            except BaseException:
                for back, moved in reversed(moves[:done]):
                    self._files.move(moved, back)
                raise

    def _earlier(self) -> dict[str, Any] | None:
        exists = self._files.exists(f"{self.path}/{MANIFEST}")
        return read_manifest(self._files, self.path) if exists else None


def read_manifest(files: Files, folder: str) -> dict[str, Any]:
    path = f"{folder}/{MANIFEST}"
    try:
        manifest = json.loads(files.read_text(path))
        plain_names = all("/" not in name and name.strip(".") for name in manifest["outputs"])
        known = plain_names and manifest["fingerprint"]
        newer = manifest["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError, AttributeError):
        known = newer = False
    if not known:
        raise InputError(f"{shown(path)} is not the manifest of a run. Name another folder.")
    if newer:
        raise InputError(f"{shown(folder)} was written by a later kpa-spark. Upgrade this one.")
    return manifest
