"""This machine's files, for the commands that are too quick to wait for Java."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from kpa_spark.errors import InputError, PathError, raise_if_passing
from kpa_spark.spark.files import Files, is_hidden, shown


class LocalFiles(Files):
    """As much of `Files` as reading and publishing a run folder takes."""

    def __init__(self) -> None:
        pass

    def qualified(self, path: str) -> str:
        if re.match(r"(?!file:)[\w+.-]+://", path):
            raise InputError(f"{path} is not on this machine. Copy it here, and name the copy.")
        return f"file:{os.path.abspath(re.sub('^file:(//)?', '', path))}"

    def exists(self, path: str) -> bool:
        return os.path.exists(shown(path))

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(shown(path))

    def names(self, folder: str) -> set[str]:
        return set(os.listdir(shown(folder)))

    def walk(self, folder: str, hidden: bool = False) -> list[str]:
        inside = (
            f"{folder}/{name}" for name in self.names(folder) if hidden or not is_hidden(name)
        )
        found = (self.walk(path, hidden) if self.is_folder(path) else [path] for path in inside)
        return sorted(path for own in found for path in own)

    @contextlib.contextmanager
    def reading(self, path: str) -> Iterator[IO[bytes]]:
        with _usable(path) as local:
            file = local.open("rb")
        with file:
            yield file

    def write_text(self, path: str, text: str) -> None:
        self.make_folder(path.rpartition("/")[0])
        with _usable(path) as local:
            local.write_bytes(text.encode())

    def copy(self, path: str, destination: str) -> None:
        self.make_folder(destination.rpartition("/")[0])
        with _usable(destination) as target:
            if self.is_folder(path):
                shutil.copytree(shown(path), target)
            else:
                shutil.copyfile(shown(path), target)

    def make_folder(self, path: str) -> None:
        with _usable(path) as local:
            local.mkdir(parents=True, exist_ok=True)

    def move(self, path: str, destination: str) -> None:
        os.rename(shown(path), shown(destination))

    def delete(self, path: str) -> None:
        with _usable(path) as local:
            shutil.rmtree(local) if local.is_dir() else local.unlink(missing_ok=True)

    def delete_if_empty(self, folder: str) -> None:
        with contextlib.suppress(OSError):
            os.rmdir(shown(folder))


@contextlib.contextmanager
def _usable(path: str) -> Iterator[Path]:
    try:
        yield Path(shown(path))
    except OSError as error:
        raise_if_passing(error)
        raise PathError(f"Cannot use {shown(path)!r}: {error.strerror}. Check the path.") from error
