"""Public data sets, fetched from pinned commits of their repositories."""

import hashlib
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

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


_ARCT = "mturk/annotation-task/data/exported-SemEval2018-train-dev-test"
DATA_SETS = {
    "argkp2021": DataSet(
        "IBM/KPA_2021_shared_task",
        "2f5e2d5ad5a387fe731da2f00b423ce1d845c5d2",
        "ArgKP-2021 is by Bar-Haim et al. (2020) at IBM, under CDLA-Sharing-1.0.",
        {
            "kpm_data/arguments_train.csv": (
                "aa7eaa6b399bdc1b2b679e23185591c5bd59264234b1cba87a3c1df534db6235"
            ),
            "kpm_data/key_points_train.csv": (
                "dc9625378749b8e0f85ba9d5babec7823fa4d8c6a9da5906b42f3401c7feaf60"
            ),
            "kpm_data/labels_train.csv": (
                "e6d866cdd426f63e143e4e9aea1d33d5c3eb9f06777fc29508cf54e1810319ab"
            ),
            "kpm_data/arguments_dev.csv": (
                "e06b763c41606c3290ddfa414109b3d3d47331ddd322ff5e4dfa0079ec9afb1c"
            ),
            "kpm_data/key_points_dev.csv": (
                "328beb1551afa445518ff97c6e6706249e470571dcdc81b72713e5c05a6ff73c"
            ),
            "kpm_data/labels_dev.csv": (
                "d321711a07ca449bd1fe438fcfc55bfa478d2fdf7e8b74bd7a7394f17aff7fc4"
            ),
            "test_data/arguments_test.csv": None,
            "test_data/key_points_test.csv": None,
            "test_data/labels_test.csv": None,
        },
    ),
    "arct": DataSet(
        "UKPLab/argument-reasoning-comprehension-task",
        "929f5847487e28036e60803f72e26a82c638db43",
        "ARCT is by Habernal et al. (2018), in a repository under Apache-2.0.",
        {
            f"{_ARCT}/train-full.txt": (
                "dfdf96122d0fa08f4ff8aee9cde3f70a013f37da40d01955f1c7a7d23905d9ed"
            ),
            f"{_ARCT}/dev-full.txt": (
                "16f6d6ffdca3b8fe3c011ded04d251fed5f48d432a4e451e77632c9d213a5e02"
            ),
            f"{_ARCT}/dev-only-data.txt": (
                "f4a7ba6a313dc2c9943b877d07002c745f41236fb07cf578f4613bb321761760"
            ),
            f"{_ARCT}/test-full.txt": None,
        },
    ),
}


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
