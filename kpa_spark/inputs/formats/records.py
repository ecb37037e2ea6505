"""What the parsers of all formats share: records with their line numbers, and lines of text."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from kpa_spark.errors import InputError
from kpa_spark.inputs.formats.foreign import refuse_foreign

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
# Of a file's rows, each is one line, or may have quoted line breaks.
LINES, CELLS = "lines", "cells"
# A line is held whole, and so is a JSON document.
MAX_DOCUMENT = 500_000_000


class Start(NamedTuple):
    """Where a later piece of a file starts, and the file's first lines, which hold any header."""

    line: int
    head: list[str]


class Record(NamedTuple):
    line: int
    values: dict[str, str | None]
    problem: str | None = None
    raw: str | None = None


def decode(
    chunks: Iterable[bytes], where: str = "The file", encoding: str | None = None
) -> Iterator[str]:
    """Lines with their ends, from a file's bytes in chunks of any size."""
    stream = iter(chunks)
    opening = b"".join(islice(stream, 2))
    refuse_foreign(opening, where)
    decoder = codecs.getincrementaldecoder(encoding or json.detect_encoding(opening))
    texts = map(decoder("strict" if encoding else _WINDOWS).decode, chain([opening], stream))
    held, size, number = list[str](), 0, 1
    try:
        for text in chain([next(texts).removeprefix("\ufeff")], texts):
            for part in _LINE.findall(text):
                if held and held[-1][-1] in "\r\n" and (held[-1][-1], part) != ("\r", "\n"):
                    yield "".join(held)
                    held, size, number = [], 0, number + 1
                held.append(part)
                if (size := size + len(part)) > MAX_DOCUMENT:
                    raise too_large(where)
    except UnicodeError as error:
        before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        number += "".join(held).count("\n") + before.count(b"\n")
        raise InputError(
            f"{where}, line {number}, is not {encoding}. Correct --encoding."
        ) from None
    if held:
        yield "".join(held)


def too_large(where: str) -> InputError:
    return InputError(
        f"{where} is one JSON document, or one line, of over {MAX_DOCUMENT:,} characters. Save it "
        "as JSON Lines, with one object on each line."
    )


def storable(text: str) -> str:
    """JSON and workbooks can spell half a surrogate pair, which is no character."""
    return text if text.isascii() else re.sub(r"[\ud800-\udfff]", "\ufffd", text)


def _as_windows(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252", errors="replace"), error.end


# Exports that were joined or edited mix Windows-1252 into UTF-8, and no one codec reads those.
_WINDOWS = "kpa-windows"
codecs.register_error(_WINDOWS, _as_windows)
