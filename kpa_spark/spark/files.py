"""Files on any file system that Spark can reach. The only module that touches Hadoop's API."""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator
from typing import IO, Any

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrameReader, SparkSession

from kpa_spark.errors import GO_ON, InputError, PathError, ServerError, raise_if_passing

# Hadoop's usual local file system cannot open a file whose name holds a colon.
_ANY_NAME = {
    "fs.file.impl": "org.apache.hadoop.fs.RawLocalFileSystem",
    "fs.file.impl.disable.cache": "true",
}
# Of a remote store's errors, only these say that the path or the set-up is wrong.
_LASTING = re.compile(
    "NotFound|NoSuch|AccessDenied|AccessControl|Permission|Forbidden|NoAuth|Credential|Unsupported"
    "|UnknownStore|IllegalArgument|URISyntax|AlreadyExists|NotDirectory|Configuration|BadRequest"
)


def reader_for(spark: SparkSession, paths: list[str]) -> DataFrameReader:
    return spark.read.options(**(_ANY_NAME if any(":" in shown(path) for path in paths) else {}))


def literal(path: str) -> str:
    """`path` as Spark's readers must be given it, since they take every path for a glob."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", path)


def shown(path: str) -> str:
    """`path` as a user would write it."""
    return path.removeprefix("file:")


class Files:
    """The file systems of a session. A path that cannot be used raises `InputError`."""

    def __init__(self, spark: SparkSession) -> None:
        jvm: Any = spark._jvm
        self._path = jvm.org.apache.hadoop.fs.Path
        self._codecs = jvm.org.apache.hadoop.io.compress.CompressionCodecFactory
        self._copier = jvm.org.apache.hadoop.fs.FileUtil
        self._conf = spark._jsparkSession.sessionState().newHadoopConf()
        # The usual one keeps checksums, and would refuse a summary once it is edited.
        self._local = jvm.org.apache.hadoop.fs.RawLocalFileSystem()
        self._local.initialize(jvm.java.net.URI("file:///"), self._conf)
        # The JVM stays in the folder where it started, though a notebook may have moved on.
        self._local.setWorkingDirectory(self._path("file", "", os.getcwd()))

    def qualified(self, path: str) -> str:
        """The absolute form, with its scheme."""
        with self._open(path) as (system, target):
            return system.makeQualified(target).toString()

    def lies_in(self, path: str, folder: str) -> bool:
        """Whether it is that folder or below it, also by way of a link."""
        inner, outer = (
            os.path.realpath(shown(full)) if full.startswith("file:") else full
            for full in map(self.qualified, (path, folder))
        )
        return f"{inner}/".startswith(f"{outer}/")

    def exists(self, path: str) -> bool:
        with self._open(path) as (system, target):
            return system.exists(target)

    def is_folder(self, path: str) -> bool:
        with self._open(path) as (system, target):
            return system.isDirectory(target)

    def size(self, path: str) -> int:
        with self._open(path) as (system, target):
            return system.getFileStatus(target).getLen()

    def total_size(self, folder: str) -> int:
        with self._open(folder) as (system, target):
            return system.getContentSummary(target).getLength() if system.exists(target) else 0

    def opening(self, path: str, size: int) -> bytes:
        """So many of a file's first bytes, unpacked."""
        with (
            self._open(path) as (system, target),
            contextlib.closing(system.open(target)) as stream,
        ):
            codec = self._codecs(self._conf).getCodec(target)
            return bytes((codec.createInputStream(stream) if codec else stream).readNBytes(size))

    def glob(self, pattern: str) -> list[str]:
        with self._open(pattern) as (system, target):
            return sorted(found.getPath().toString() for found in system.globStatus(target) or [])

    def walk(self, folder: str, hidden: bool = False) -> list[str]:
        """The files below `folder`, and on request those too that Spark treats as `hidden`."""
        found: list[str] = []
        with self._open(folder) as (system, target):
            for entry in system.listStatus(target):
                path = entry.getPath().toString()
                # Some object stores go on listing the folder in which Spark wrote a table's parts.
                if not is_hidden(path) or (hidden and not path.endswith("/_temporary")):
                    found += self.walk(path, hidden) if entry.isDirectory() else [path]
        return sorted(found)

    def names(self, folder: str) -> set[str]:
        with self._open(folder) as (system, target):
            return {entry.getPath().getName() for entry in system.listStatus(target)}

    @contextlib.contextmanager
    def reading(self, path: str) -> Iterator[IO[bytes]]:
        """A local copy of a file of any size, of which the JVM holds none."""
        # In a private folder, since Hadoop makes the copy readable to all.
        with tempfile.TemporaryDirectory() as folder:
            self.copy(path, f"file:{folder}/copy")
            with open(f"{folder}/copy", "rb") as file:
                yield file

    def read_text(self, path: str) -> str:
        with self.reading(path) as file:
            return file.read().decode("utf-8-sig", errors="replace")

    def write_text(self, path: str, text: str) -> None:
        with (
            self._open(path) as (system, target),
            contextlib.closing(system.create(target, True)) as stream,
        ):
            stream.write(text.encode())

    def copy(self, path: str, destination: str) -> None:
        with self._open(path) as source, self._open(destination) as target:
            self._copier.copy(*source, *target, False, self._conf)

    def replace(self, path: str, destination: str) -> None:
        """A file over another. Readers see one or the other, on a local disk and on S3."""
        if path.startswith("file:"):
            os.replace(shown(path), shown(destination))
        else:
            self.copy(path, destination)

    def make_folder(self, path: str) -> None:
        with self._open(path) as (system, target):
            if not system.mkdirs(target):
                raise InputError(f"Cannot create {shown(path)}. Name a folder you may write to.")

    def move(self, path: str, destination: str) -> None:
        if self.is_folder(destination) and self.is_folder(path):
            # Some object stores go on listing a folder that was emptied. Hadoop would move into it.
            for name in self.names(path):
                self.move(f"{path}/{name}", f"{destination}/{name}")
            self.delete(path)
            return
        with self._open(path) as (system, target):
            if not system.rename(target, self._path(destination)):
                raise OSError(f"Cannot move {shown(path)} to {shown(destination)}")

    def delete(self, path: str) -> None:
        with self._open(path) as (system, target):
            system.delete(target, True)

    def delete_if_empty(self, folder: str) -> None:
        # It may be gone, or another run may just have put something into it.
        with contextlib.suppress(InputError, ServerError), self._open(folder) as (system, target):
            if not len(system.listStatus(target)):
                system.delete(target, False)

    @contextlib.contextmanager
    def _open(self, path: str) -> Iterator[tuple[Any, Any]]:
        try:
            # Hadoop would take all before a colon for a scheme.
            target = self._path(f"./{path}" if re.match(r"[^/:]*:(?!/)", path) else path)
            system = target.getFileSystem(self._conf)
            yield (self._local if system.getUri().getScheme() == "file" else system), target
        except (Py4JJavaError, PySparkException) as error:
            cause = error.java_exception.getMessage() if isinstance(error, Py4JJavaError) else error
            raise_if_passing(error)
            is_remote = re.match(r"(?!file:)[^/:]+:/", path)
            if is_remote and not _LASTING.search(str(error)):
                raise ServerError(f"Cannot reach {path}: {cause}. Wait, then {GO_ON}") from error
            raise PathError(
                f"Cannot use {shown(path)!r}: {cause}. Check the path, your rights to it, and "
                "that Spark has the connector for its file system."
            ) from error


def is_hidden(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name.startswith(".") or (name.startswith("_") and "=" not in name)
