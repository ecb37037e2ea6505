"""From the files, folders and globs that a user names to the files to read."""

import json
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from kpa_spark.errors import InputError
from kpa_spark.inputs.formats.foreign import foreign_kind
from kpa_spark.inputs.prose import is_question
from kpa_spark.runs.manifest import MANIFEST, read_manifest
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
# All files of a Polis download have one prefix, such as its date and id.
_POLIS_EXTRA = re.compile(
    r"(.*?)(?:summary|participants?-votes|votes|stats-history|comment-groups)\.csv"
)
_NUMBERED_QUESTION = re.compile(r"(?i)(?:q|question(?:\ part)?)\ ?\d+\w?\b.*")
_QUESTION_FILES = ("question.json", "question.txt")


@dataclass(frozen=True)
class Source:
    path: str
    format: str
    # The folder that the user named, below which `column=value` folders count as columns.
    root: str | None = None
    sheet: str | None = None
    # What the file answers, where it lies in a folder for one question.
    question: str | None = None
    encoding: str | None = None
    # Its place among all the files of the input.
    number: int = 0

    @property
    def folder(self) -> str:
        return self.path.split("/")[-2]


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
    if found := given_format or format_of(path):
        return found
    if kind := foreign_kind(path):
        raise InputError(f"{shown(path)} is {kind}.")
    raise InputError(
        f"Cannot tell the format of {shown(path)}. Save it as {_ENDINGS}, or pass --format if it "
        "is one of these."
    )


def _in_folder(
    files: Files, folder: str, given_format: str | None, skip: Sequence[str]
) -> list[Source]:
    within = tuple(f"{other}/" for other in skip if other.startswith(f"{folder}/"))
    paths = _without_results(files, [p for p in files.walk(folder) if not p.startswith(within)])
    formats = {path: given_format or format_of(path) for path in paths}

    @cache
    def question_of(parent: str) -> str | None:
        notes = [path for name in _QUESTION_FILES if (path := f"{parent}/{name}") in formats]
        return _question(files, parent, notes, parent != folder)

    notes = {
        p
        for p in paths
        if p.rpartition("/")[2] in _QUESTION_FILES and question_of(p.rpartition("/")[0])
    }
    # Beside tables, a text file is a note about them.
    wanted = {kind for path, kind in formats.items() if path not in notes} - {None, "txt"} or {
        "txt"
    }
    sources, left_out = [], []
    for path, found in formats.items():
        parent, _, name = path.rpartition("/")
        extra = _POLIS_EXTRA.fullmatch(name)
        is_extra = name.startswith("~$") or (
            extra and f"{parent}/{extra[1]}comments.csv" in formats
        )
        if found and found in wanted and not is_extra and path not in notes:
            sources.append(Source(path, found, folder, question=question_of(parent)))
        else:
            left_out.append(path.removeprefix(f"{folder}/"))
    if not sources:
        foreign = "".join(
            [f" {name} is {k}." for name in left_out if (k := foreign_kind(name))][:1]
        )
        raise InputError(
            f"{shown(folder)} holds no {_ENDINGS} file. Name another folder, or pass --format if "
            f"its files have no such ending.{foreign}"
        )
    if left_out:
        log.warning(
            "Left out %d of the files in %s, which are no tables of text: %s",
            len(left_out),
            shown(folder),
            ", ".join(left_out[:10]),
        )
    return sources


def _without_results(files: Files, paths: list[str]) -> list[str]:
    """Less what a run has written among them."""
    written: list[str] = []
    for folder in (p.removesuffix(f"/{MANIFEST}") for p in paths if p.endswith(f"/{MANIFEST}")):
        try:
            names = [MANIFEST, *read_manifest(files, folder)["outputs"]]
        except InputError:  # Another program's.
            continue
        log.info(f"  the result in {shown(folder)} is no part of the input")
        written += [f"{folder}/{name}/" for name in names]
    return [path for path in paths if not f"{path}/".startswith(tuple(written))]


def _question(files: Files, folder: str, notes: list[str], is_below: bool) -> str | None:
    """From a file in the folder that holds it, or else from the folder's name."""
    for note in notes:
        text = files.opening(note, 10_000).decode("utf-8-sig", errors="replace").strip()
        try:
            held = json.loads(text) if note.endswith(".json") else {"question": text}
            return " ".join((held.get("question_text") or held["question"]).split())
        except (ValueError, KeyError, AttributeError):
            continue
    name = folder.rpartition("/")[2]
    spaced = re.sub("[_-]+", " ", name)
    is_named = "=" not in name and (is_question(spaced) or _NUMBERED_QUESTION.fullmatch(spaced))
    return name if is_below and is_named else None


def format_of(path: str) -> str | None:
    plain = re.sub(r"\.(gz|bz2|deflate|snappy|lz4|zst)$", "", path.lower())
    return _FORMATS.get(plain.rpartition(".")[2])
