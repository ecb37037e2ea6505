"""Files on any file system that Spark can reach. The only module that touches Hadoop's API."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from kpa_spark.errors import InputError


def literal(path: str) -> str:
    """`path` as Spark's readers must be given it, since they take every path for a glob."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", path)


def shown(path: str) -> str:
    """`path` as a user would write it."""
    return path.removeprefix("file:")


class Files:
    def __init__(self, spark: SparkSession) -> None:
        jvm: Any = spark._jvm
        self._path = jvm.org.apache.hadoop.fs.Path
        self._io = jvm.org.apache.commons.io.IOUtils
        self._conf = spark._jsparkSession.sessionState().newHadoopConf()

    def qualified(self, path: str) -> str:
        """The absolute form, with its scheme."""
        with self._open(path) as (system, target):
            return system.makeQualified(target).toString()

    def exists(self, path: str) -> bool:
        with self._open(path) as (system, target):
            return system.exists(target)

    def is_folder(self, path: str) -> bool:
        with self._open(path) as (system, target):
            return system.isDirectory(target)

    def glob(self, pattern: str) -> list[str]:
        with self._open(pattern) as (system, target):
            return sorted(found.getPath().toString() for found in system.globStatus(target) or [])

    def walk(self, folder: str) -> list[str]:
        """The files below `folder`, less those that Spark treats as hidden."""
        found: list[str] = []
        with self._open(folder) as (system, target):
            for entry in system.listStatus(target):
                path = entry.getPath().toString()
                if not is_hidden(path):
                    found += self.walk(path) if entry.isDirectory() else [path]
        return sorted(found)

    def read_text(self, path: str) -> str:
        with self._open(path) as (system, target):
            stream = system.open(target)
            try:
                return bytes(self._io.toByteArray(stream)).decode("utf-8-sig", errors="replace")
            finally:
                stream.close()

    def write_text(self, path: str, text: str) -> None:
        with self._open(path) as (system, target):
            stream = system.create(target, True)
            try:
                stream.write(text.encode())
            finally:
                stream.close()

    def make_folder(self, path: str) -> None:
        with self._open(path) as (system, target):
            if not system.mkdirs(target):
                raise InputError(f"Cannot create {shown(path)}. Name a folder you may write to.")

    def move(self, path: str, destination: str) -> None:
        with self._open(path) as (system, target):
            if not system.rename(target, self._path(destination)):
                raise OSError(f"Cannot move {shown(path)} to {shown(destination)}")

    def delete(self, path: str) -> None:
        with self._open(path) as (system, target):
            system.delete(target, True)

    def delete_if_empty(self, folder: str) -> None:
        with self._open(folder) as (system, target):
            if not len(system.listStatus(target)):
                system.delete(target, False)

    @contextmanager
    def _open(self, path: str) -> Iterator[tuple[Any, Any]]:
        try:
            target = self._path(path)
            system = target.getFileSystem(self._conf)
            # The local file system keeps checksums, and would refuse a summary once it is edited.
            is_local = system.getUri().getScheme() == "file"
            yield (system.getRawFileSystem() if is_local else system), target
        except (Py4JJavaError, PySparkException) as error:
            cause = error.java_exception.getMessage() if isinstance(error, Py4JJavaError) else error
            raise InputError(
                f"Cannot use {shown(path)!r}: {cause}. Check the path, your rights to it, and "
                "that Spark has the connector for its file system."
            ) from error


def is_hidden(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name.startswith(".") or (name.startswith("_") and "=" not in name)
