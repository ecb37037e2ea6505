"""From the files, folders and globs that a user names to the files to read."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass

from kpa_spark.errors import InputError
from kpa_spark.spark.files import Files, is_hidden, shown

log = logging.getLogger(__name__)

_FORMATS = {
    "csv": "csv",
    "tsv": "tsv",
    "tab": "tsv",
    "jsonl": "json",
    "ndjson": "json",
    "json": "json",
    "parquet": "parquet",
    "pq": "parquet",
    "xlsx": "xlsx",
    "xlsm": "xlsx",
    "txt": "txt",
}
_ENDINGS = ".csv, .tsv, .xlsx, .json, .jsonl, .txt or .parquet"
_POLIS_EXTRAS = re.compile(
    r".*/(summary|votes|participants?-votes|stats-history|comment-groups)\.csv"
)


@dataclass(frozen=True)
class Source:
    path: str
    format: str
    # The folder that the user named, below which `column=value` folders count as columns.
    root: str | None = None
    sheet: str | None = None


def find_sources(
    files: Files, inputs: Sequence[str], given_format: str | None, skip: Sequence[str] = ()
) -> list[Source]:
    """Each file once. Folders are searched, except for the folders to `skip` within them."""
    found: dict[tuple[str, str | None], Source] = {}
    for name in inputs:
        sheet = None
        if (parts := re.fullmatch(r"(?i)(.+\.xls[xm])#(.+)", name)) and not files.exists(name):
            name, sheet = parts.groups()
        for path in [files.qualified(name)] if files.exists(name) else _glob(files, name):
            if files.is_folder(path):
                sources = _in_folder(files, path, given_format, skip)
            else:
                sources = [Source(path, _named_format(path, given_format), sheet=sheet)]
            found |= {(source.path, sheet): source for source in sources}
    return list(found.values())


def _glob(files: Files, pattern: str) -> list[str]:
    if paths := [path for path in files.glob(pattern) if not is_hidden(path)]:
        return paths
    raise InputError(f"No such file or folder: {pattern}. Check the path.")


def _named_format(path: str, given_format: str | None) -> str:
    if is_hidden(path):
        raise InputError(
            f"Spark skips {shown(path)}, whose name starts with _ or a dot. Rename it."
        )
    if found := given_format or _format_of(path):
        return found
    raise InputError(
        f"Cannot tell the format of {shown(path)}. Save it as {_ENDINGS}, or pass --format if it "
        "is one of these."
    )


def _in_folder(
    files: Files, folder: str, given_format: str | None, skip: Sequence[str]
) -> list[Source]:
    within = tuple(f"{other}/" for other in skip if other.startswith(f"{folder}/"))
    paths = [path for path in files.walk(folder) if not path.startswith(within)]
    polis = {path.rpartition("/")[0] for path in paths if path.endswith("/comments.csv")}
    formats = {path: given_format or _format_of(path) for path in paths}
    # Beside tables, a text file is a note about them.
    wanted = set(formats.values()) - {None, "txt"} or {"txt"}
    sources, left_out = [], []
    for path, found in formats.items():
        parent, _, name = path.rpartition("/")
        is_extra = name.startswith("~$") or (parent in polis and _POLIS_EXTRAS.fullmatch(path))
        if found and found in wanted and not is_extra:
            sources.append(Source(path, found, folder))
        else:
            left_out.append(path.removeprefix(f"{folder}/"))
    if not sources:
        raise InputError(
            f"{shown(folder)} holds no {_ENDINGS} file. Name another folder, or pass --format if "
            "its files have no such ending."
        )
    if left_out:
        log.warning(
            "Left out %d of the files in %s, which are no tables of text: %s",
            len(left_out),
            shown(folder),
            ", ".join(left_out[:5]),
        )
    return sources


def _format_of(path: str) -> str | None:
    plain = re.sub(r"\.(gz|bz2|deflate|snappy|lz4|zst)$", "", path.lower())
    return _FORMATS.get(plain.rpartition(".")[2])
