"""Public data sets, fetched from pinned commits of their repositories."""

import hashlib
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from kpa_spark.config import read_toml
from kpa_spark.errors import InputError

log = logging.getLogger(__name__)

GITHUB = "https://raw.githubusercontent.com"
_TIMEOUT_SECONDS = 60
_MOST_BYTES = 50_000_000


@dataclass(frozen=True)
class DataSet:
    repository: str
    commit: str
    credit: str
    # Each file's path in the repository, and its SHA-256 where that is known.
    files: Mapping[str, str | None]


_LISTED = read_toml(Path(__file__).with_suffix(".toml"))
DATA_SETS = {name: DataSet(**entry) for name, entry in _LISTED.items()}


def download(data_set: DataSet, folder: Path, mirror: str = GITHUB) -> None:
    """A file appears only once it is whole and checked. One that is there is never replaced."""
    if not mirror.startswith(("https://", "http://")):
        raise InputError(f"--mirror {mirror} is no web address. Start it with https://.")
    for path, checksum in data_set.files.items():
        target = folder / Path(path).name
        try:
            if not target.exists():
                log.info(
                    f"download {target.name}" + ("" if checksum else ", which has no checksum")
                )
                url = f"{mirror.rstrip('/')}/{data_set.repository}/{data_set.commit}/{path}"
                content = _fetch(url)
                _check(content, checksum, url, "Try again, or name another --mirror.")
                folder.mkdir(parents=True, exist_ok=True)
                unfinished = target.with_name(f".{target.name}.part")
                unfinished.write_bytes(content)
                unfinished.replace(target)
            else:
                _check(target.read_bytes(), checksum, str(target), "Move it away and try again.")
        except OSError as error:
            raise InputError(
                f"Cannot write {target}: {error.strerror}. Name another --out."
            ) from error


def _fetch(url: str) -> bytes:
    try:
        with urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            content = response.read(_MOST_BYTES)
            if response.length or response.read(1):
                raise HTTPException("it broke off, or is far too large")
            return content
    except (OSError, HTTPException, ValueError) as error:
        raise InputError(
            f"Cannot download {url}: {error}. Check the network, or name a --mirror."
        ) from error


def _check(content: bytes, checksum: str | None, where: str, fix: str) -> None:
    if checksum and hashlib.sha256(content).hexdigest() != checksum:
        raise InputError(f"{where} is not the pinned file: its SHA-256 is not {checksum}. {fix}")
