"""GloVe and CoVe, from their published files."""

import io
import zipfile
from collections.abc import Iterator, Set
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import torch

from kpa_spark.errors import InputError
from kpa_spark.warrants.token_encoders import WORD_SIZE
from kpa_spark.warrants.training.torch_files import read_tensors

_GLOVE = "Pass glove.840B.300d.zip, or the text file within it, as --glove."
_COVE = "Pass wmtlstm-8f474287.pth, as published by salesforce/cove, as --cove."


def read_glove(path: Path, wanted: Set[str], commonest: int) -> dict[str, np.ndarray]:
    """By lower-case word, the vectors of the `wanted` words and of the file's first lines.

    The file is in order of frequency, so a word gets the vector of its commonest spelling.
    """
    vectors: dict[str, np.ndarray] = {}
    try:
        with _lines(path) as lines:
            for number, line in enumerate(lines, start=1):
                # Some tokens hold spaces, so the numbers are counted from the right.
                token, *numbers = line.rstrip().rsplit(" ", WORD_SIZE)
                word = token.lower()
                if line.strip() and word not in vectors and (number <= commonest or word in wanted):
                    vectors[word] = _vector(numbers, f"{path}, line {number},")
    except (OSError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path}: {error}. {_GLOVE}") from error
    if not vectors:
        raise InputError(f"{path} holds no word vectors. {_GLOVE}")
    return vectors


def load_cove(path: Path, lstm: torch.nn.LSTM) -> None:
    """The file is a pickle, from which only tensors are taken. One that holds code is refused."""
    try:
        lstm.load_state_dict(read_tensors(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. {_COVE}") from error
    except Exception as error:  # A pickle that is not as expected can fail in any way.
        raise InputError(
            f"{path} is not the plain weights of a two-layer Bi-LSTM of size {WORD_SIZE}. {_COVE}"
        ) from error


@contextmanager
def _lines(path: Path) -> Iterator[IO[str]]:
    """Split at line feeds alone, since tokens hold other control characters."""
    if path.suffix.lower() != ".zip":
        with path.open(encoding="utf-8-sig", errors="replace", newline="\n") as file:
            yield file
        return
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(f"{WORD_SIZE}d.txt")]
        if not names:
            raise InputError(f"{path} holds no file that ends in {WORD_SIZE}d.txt. {_GLOVE}")
        with archive.open(names[0]) as packed:
            yield io.TextIOWrapper(packed, encoding="utf-8-sig", errors="replace", newline="\n")


def _vector(numbers: list[str], place: str) -> np.ndarray:
    try:
        vector = np.array(numbers, dtype=np.float32)
    except ValueError:
        vector = np.empty(0, np.float32)
    if len(vector) != WORD_SIZE or not np.isfinite(vector).all():
        raise InputError(f"{place} is not a word and {WORD_SIZE} numbers. {_GLOVE}")
    return vector
