"""The run folder. A run works in a hidden folder within it, and publishes only when complete."""

import contextlib
import json
import re
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from types import TracebackType
from typing import IO, Any, Self

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import Column, DataFrame, SparkSession

from kpa_spark.errors import WORK_FOLDER, InputError, PathError
from kpa_spark.runs.lock import acquire
from kpa_spark.runs.manifest import (
    FORMAT_VERSION,
    MANIFEST,
    checksum,
    is_plain_name,
    manifest_text,
    read_manifest,
)
from kpa_spark.runs.store import Store, Stored, check_shared, write_table
from kpa_spark.spark.files import Files, shown
from kpa_spark.spark.local_files import LocalFiles

# The models' outputs, for a later run's --previous. A result is whole without them.
CACHE = "cache"
_CAN_RENAME = ("file:", "hdfs:", "viewfs:")
# The files in the tables of a run whose manifest does not list them.
_FROM_SPARK = re.compile(r"part-.*\.parquet|_(SUCCESS|started_.*|committed_.*)")


class RunFolder:
    """The folder `--out`, locked while it is entered.

    A run calls `begin`, adds its tables and files, and calls `publish`. Until then the folder shows
    the earlier result, or none. To move a file, an object store copies it, so there a first result
    is written in its place, and only its manifest makes it one.
    """

    def __init__(self, spark: SparkSession | None, path: str, overwrite: bool = False) -> None:
        """Without a session, it is a folder on this machine."""
        self._spark, self._overwrite = spark, overwrite
        self.files = Files(spark) if spark else LocalFiles()
        self.path = self.files.qualified(path)
        self._attempt, self._work = uuid.uuid4().hex[:12], f"{self.path}/{WORK_FOLDER}"
        self._scratch = f"{self._work}/scratch/{self._attempt}"
        # Lists what is being moved, so that a run which is killed meanwhile leaves no orphans.
        self._journal = f"{self._work}/publishing.json"
        # Where the outputs lie until they are published.
        self.new = f"{self._scratch}/new"
        self.store = Store(self.files, f"{self._scratch}/stages", self._attempt)
        self._outputs: dict[str, str | None] = {}
        self._worth_keeping = self._published = False

    def __enter__(self) -> Self:
        self._existed = self.files.exists(self.path)
        if self._existed and not self.files.is_folder(self.path):
            raise InputError(f"{shown(self.path)} is a file. Name a folder with --out.")
        self._lock = acquire(self.files, self._work)
        try:
            self.files.delete(f"{self._work}/scratch")
            if self._spark:
                check_shared(self._spark, f"{self._scratch}/probe")
        except BaseException as error:
            self.__exit__(type(error), error, None)
            raise
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        # Cleaning up must not hide why the run failed, as when Spark itself has died.
        with contextlib.suppress(*([Exception] if error else [])), contextlib.ExitStack() as last:
            last.callback(self._leave)
            self._lock.check()
            is_in_vain = isinstance(error, InputError) and not isinstance(error, PathError)
            if not error or (is_in_vain and not self._worth_keeping):
                self.files.delete(f"{self._work}/stages" if self._published else self.store.folder)
                self.files.delete_if_empty(f"{self._work}/stages")
            if self.files.exists(f"{self.path}/{MANIFEST}"):
                self.files.delete(self._journal)
                self.files.delete(f"{self._work}/scratch")
            else:
                self.files.delete(self._scratch)
                self.files.delete_if_empty(f"{self._work}/scratch")

    def begin(self, fingerprint: str, outputs: Iterable[str] = ()) -> bool:
        """False if this very run is finished here. Else the store now holds what is left of it."""
        earlier, stages = self._earlier(), f"{self._work}/stages/{fingerprint}"
        same = earlier is not None and earlier["fingerprint"] == fingerprint
        finished = earlier is not None and same and self._is_whole(earlier)
        if earlier and not finished and not self._overwrite:
            found = "part of this result" if same else "a result of other input, settings or code"
            raise InputError(
                f"{shown(self.path)} holds {found}. Name another --out, or pass --overwrite."
            )
        if not finished:
            left = self._replaceable(outputs)
            if not earlier and not self.path.startswith(_CAN_RENAME):
                self.new = self.path
                for name in left:
                    self.files.delete(f"{self.path}/{name}")
        self._worth_keeping = self.files.exists(stages)
        self.store.folder = stages
        return not finished

    def add_table(self, name: str, table: DataFrame, **measures: Column) -> Stored:
        self._claim(name.partition("/")[0], None)
        return write_table(f"{self.new}/{name}", table, **measures)

    def add_arrow(self, name: str, table: pa.Table) -> None:
        """A table that the driver holds, as Spark would write it."""
        self._claim(name, None)
        with tempfile.NamedTemporaryFile() as local:
            pq.write_table(table, local.name, compression="zstd")
            self.files.copy(f"file:{local.name}", f"{self.new}/{name}/part-00000.zstd.parquet")

    def add_cache(self, outputs: dict[str, DataFrame | None]) -> None:
        """What each kind of model gave, for a later run's --previous."""
        for kind, table in outputs.items():
            if table is not None:
                self.add_table(f"{CACHE}/{kind}", table)

    @contextlib.contextmanager
    def writing(self, name: str) -> Iterator[IO[bytes]]:
        """A local file that becomes this output, so that none has to fit into memory."""
        with tempfile.NamedTemporaryFile() as local:
            yield local.file
            self._claim(name, checksum(local.file))
            self.files.copy(f"file:{local.name}", f"{self.new}/{name}")

    def add_file(self, name: str, text: str) -> None:
        with self.writing(name) as file:
            file.write(text.encode())

    def add_copy(self, name: str, source: str) -> None:
        self._claim(name, None)
        self.files.copy(source, f"{self.new}/{name}")

    def publish(self, manifest: dict[str, Any]) -> None:
        self._worth_keeping = True
        old, new = self._replaceable(self._outputs), sorted(self._outputs)
        sums = {name: found for name, found in self._outputs.items() if found}
        parts = {name: self._parts(f"{self.new}/{name}") for name in new if name not in sums}
        listed = {"outputs": new, "checksums": manifest.get("checksums", {}) | sums, "parts": parts}
        self._lock.check()
        self.add_file(
            MANIFEST, manifest_text({"format_version": FORMAT_VERSION, **manifest, **listed})
        )
        if self.new == self.path:
            self._published = True
            return
        self.files.write_text(self._journal, json.dumps([*old, *new]))
        self.files.make_folder(f"{self._scratch}/old")
        # The old manifest leaves first and the new one comes last, so no mix looks finished.
        self._move_all(
            [(f"{self.path}/{name}", f"{self._scratch}/old/{name}") for name in old]
            + [(f"{self.new}/{name}", f"{self.path}/{name}") for name in [*new, MANIFEST]]
        )
        self._published = True

    def amend(self) -> None:
        """Put the added files into the finished run, each in one step."""
        manifest = read_manifest(self.files, self.path)
        self._replaceable(self._outputs, whole=False)
        manifest["outputs"] = sorted({*manifest["outputs"], *self._outputs})
        manifest["checksums"] = manifest.get("checksums", {}) | self._outputs
        self.add_file(MANIFEST, manifest_text(manifest))
        for name in self._outputs:
            self.files.replace(f"{self.new}/{name}", f"{self.path}/{name}")

    def _claim(self, name: str, checksum: str | None) -> None:
        if self.new == self.path and name not in self._outputs:
            self._lock.check()
            if self.files.exists(f"{self.path}/{name}"):
                raise _in_the_way(f"{self.path}/{name}")
            self.files.write_text(self._journal, json.dumps([*self._outputs, name]))
        self._outputs[name] = checksum

    def _parts(self, table: str) -> list[str]:
        """The files within a table's folder, less Hadoop's checksums and Finder's notes."""
        inside = self.files.walk(table, hidden=True) if self.files.is_folder(table) else []
        return [
            p.removeprefix(f"{table}/") for p in inside if not p.endswith((".crc", ".DS_Store"))
        ]

    def _leave(self) -> None:
        self._lock.release()
        if self._published:
            self.files.delete(f"{self._work}/leases")
        self.files.delete_if_empty(self._work)
        if not self._existed:
            self.files.delete_if_empty(self.path)

    def _is_whole(self, manifest: dict[str, Any]) -> bool:
        """With --overwrite, a file that has been edited does not count."""
        paths = {name: f"{self.path}/{name}" for name in manifest["outputs"] if name != CACHE}
        sums = manifest.get("checksums", {}) if self._overwrite else {}
        return all(map(self.files.exists, paths.values())) and all(
            self._checksum(paths[name]) == sums[name] for name in paths.keys() & sums
        )

    def _checksum(self, path: str) -> str:
        with self.files.reading(path) as file:
            return checksum(file)

    def _replaceable(self, new: Iterable[str], whole: bool = True) -> list[str]:
        """What earlier runs wrote here. Anything else that is in the way is an error."""
        earlier = self._earlier()
        ours = [MANIFEST, *earlier["outputs"]] if earlier else self._half_published()
        present = self.files.names(self.path)
        old = [name for name in dict.fromkeys(ours) if name in present]
        foreign = [f"{self.path}/{name}" for name in new if name in present and name not in old]
        for name in old if whole else []:
            listed = (earlier or {}).get("parts", {}).get(name)
            known = set(listed).__contains__ if listed else _is_from_spark
            inside = self._parts(folder := f"{self.path}/{name}")
            foreign += [f"{folder}/{part}" for part in inside if not known(part)]
        if foreign:
            raise _in_the_way(foreign[0])
        return old

    def _half_published(self) -> list[str]:
        if not self.files.exists(self._journal):
            return []
        try:
            return list(filter(is_plain_name, json.loads(self.files.read_text(self._journal))))
        except json.JSONDecodeError:  # Killed before anything was moved.
            return []

    def _move_all(self, moves: list[tuple[str, str]]) -> None:
        for done, (source, destination) in enumerate(moves):
            try:
                self.files.move(source, destination)
            except BaseException:
                for back, moved in reversed(moves[:done]):
                    self.files.move(moved, back)
                raise

    def _earlier(self) -> dict[str, Any] | None:
        exists = self.files.exists(f"{self.path}/{MANIFEST}")
        return read_manifest(self.files, self.path) if exists else None


def _is_from_spark(part: str) -> bool:
    return bool(_FROM_SPARK.fullmatch(part.rpartition("/")[2]))


def _in_the_way(path: str) -> PathError:
    return PathError(
        f"{shown(path)} is in the way, and no run wrote it, so it is never replaced. Move it, or "
        "name another --out."
    )
