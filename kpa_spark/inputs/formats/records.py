"""What the parsers of all formats share: records with their line numbers, and decoding."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from kpa_spark.errors import InputError

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_OTHER_FILES = {
    b"PK\x03\x04": "a workbook or an archive; if a workbook, give it the ending .xlsx",
    b"\xd0\xcf\x11\xe0": "an old Office file; save it as .xlsx or .csv",
    b"\x1f\x8b": "compressed; add .gz to its name",
    b"%PDF-": "a PDF; export its text as .csv or .txt",
    codecs.BOM_UTF32_LE: "UTF-32; save it as UTF-8",
    codecs.BOM_UTF32_BE: "UTF-32; save it as UTF-8",
}


# Of a file's rows, each is one line, or may have quoted line breaks.
LINES, CELLS = "lines", "cells"


class Start(NamedTuple):
    """Where a later piece of a file starts, and the file's first lines, which hold any header."""

    line: int
    head: list[str]


class Record(NamedTuple):
    line: int
    values: dict[str, str | None]
    problem: str | None = None
    raw: str | None = None


def decode(chunks: Iterable[bytes], where: str = "The file") -> Iterator[str]:
    """Lines with their ends, from a file's bytes split at line feeds."""
    stream = iter(chunks)
    first = next(stream, b"")
    for start, kind in _OTHER_FILES.items():
        if first.startswith(start):
            raise InputError(f"{where} is {kind}.")
    if encoding := utf_16(first):
        yield from _LINE.findall(b"\n".join([first, *stream]).decode(encoding, errors=_LAST_BYTE))
        return
    for chunk in chain([first.removeprefix(codecs.BOM_UTF8)], stream):
        yield from _LINE.findall(chunk.decode("utf-8", errors=_WINDOWS) + "\n")


def storable(text: str) -> str:
    """JSON and workbooks can spell half a surrogate pair, which is no character."""
    return re.sub(r"[\ud800-\udfff]", "\ufffd", text)


def utf_16(first: bytes) -> str | None:
    """Told by its mark, or by the zero bytes of a header in Latin script."""
    if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if re.match(rb"(?:[^\0]\0){2}", first):
        return "utf-16-le"
    return "utf-16-be" if re.match(rb"(?:\0[^\0]){2}", first) else None


def _as_windows(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252", errors="replace"), error.end


def _without_last_byte(error: Any) -> tuple[str, int]:
    # Splitting at line feeds takes the last byte of a big-endian file's final line end.
    return ("" if error.end == len(error.object) else "\ufffd"), error.end


_WINDOWS, _LAST_BYTE = "kpa-windows", "kpa-last-byte"
codecs.register_error(_WINDOWS, _as_windows)
codecs.register_error(_LAST_BYTE, _without_last_byte)
