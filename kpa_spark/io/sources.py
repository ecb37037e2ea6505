"""From the files, folders and globs that a user names to the files to read."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass

from kpa_spark.errors import InputError
from kpa_spark.io.files import Files, is_hidden, shown

log = logging.getLogger(__name__)

_FORMATS = {
    "csv": "csv",
    "tsv": "tsv",
    "tab": "tsv",
    "jsonl": "jsonl",
    "ndjson": "jsonl",
    "json": "jsonl",
    "parquet": "parquet",
    "pq": "parquet",
}
_POLIS_EXTRAS = re.compile(
    r".*/(summary|votes|participants?-votes|stats-history|comment-groups)\.csv"
)


@dataclass(frozen=True)
class Source:
    path: str
    format: str
    # The folder that the user named, below which `column=value` folders count as columns.
    root: str | None = None


def find_sources(
    files: Files,
    inputs: Sequence[str],
    given_format: str | None,
    skip: str | None = None,
    txt_format: str | None = None,
) -> list[Source]:
    """Each file once. Folders are searched, except for the folder `skip` within them."""
    found: dict[str, Source] = {}
    for name in inputs:
        paths = [files.qualified(name)] if files.exists(name) else _glob(files, name)
        for path in paths:
            if files.is_folder(path):
                sources = _in_folder(files, path, given_format, skip)
            else:
                sources = [_named_file(path, given_format, txt_format)]
            found |= {source.path: source for source in sources}
    return list(found.values())


def _glob(files: Files, pattern: str) -> list[str]:
    if paths := [path for path in files.glob(pattern) if not is_hidden(path)]:
        return paths
    raise InputError(f"No such file or folder: {pattern}. Check the path.")


def _named_file(path: str, given_format: str | None, txt_format: str | None) -> Source:
    if is_hidden(path):
        raise InputError(
            f"Spark skips {shown(path)}, whose name starts with _ or a dot. Rename it."
        )
    if found := given_format or _format_of(path, txt_format):
        return Source(path, found)
    raise InputError(
        f"Cannot tell the format of {shown(path)}. Save it as .csv, .tsv, .jsonl or .parquet, or "
        "pass --format if it is one of these."
    )


def _in_folder(
    files: Files, folder: str, given_format: str | None, skip: str | None
) -> list[Source]:
    paths = files.walk(folder)
    if skip and skip.startswith(f"{folder}/"):
        paths = [path for path in paths if not path.startswith(f"{skip}/")]
    polis = {path.rpartition("/")[0] for path in paths if path.endswith("/comments.csv")}
    sources, left_out = [], []
    for path in paths:
        found = given_format or _format_of(path)
        if found and not (path.rpartition("/")[0] in polis and _POLIS_EXTRAS.fullmatch(path)):
            sources.append(Source(path, found, folder))
        else:
            left_out.append(path.removeprefix(f"{folder}/"))
    if not sources:
        raise InputError(
            f"{shown(folder)} holds no .csv, .tsv, .jsonl or .parquet file. Name another folder, "
            "or pass --format if its files have no such ending."
        )
    if left_out:
        log.warning(
            "Left out %d of the files in %s, which are no tables of text: %s",
            len(left_out),
            shown(folder),
            ", ".join(left_out[:5]),
        )
    return sources


def _format_of(path: str, txt_format: str | None = None) -> str | None:
    plain = re.sub(r"\.(gz|bz2|deflate|snappy|lz4|zst)$", "", path.lower())
    return (_FORMATS | {"txt": txt_format}).get(plain.rpartition(".")[2])
