"""The kinds of file that people have and that we do not read, so that a refusal can name them."""

from kpa_spark.errors import InputError

_EXPORT = "export it as .csv or .xlsx"
_UNPACK = "unpack it first"
# What it is and what to do, by its endings and by its first bytes.
_KINDS: list[tuple[str, str, tuple[bytes, ...]]] = [
    (f"an SPSS file; {_EXPORT}, with value labels", "sav zsav por", (b"$FL2@", b"$FL3@")),
    (f"a Stata file; {_EXPORT}", "dta", (b"<stata_dta>",)),
    (f"a SAS file; {_EXPORT}", "sas7bdat xpt", (b"HEADER RECORD*******",)),
    (f"an R file; {_EXPORT}", "rds rda rdata", ()),
    (f"an SQLite database; {_EXPORT}", "sqlite sqlite3 db", (b"SQLite format 3\0",)),
    (f"an Access database; {_EXPORT}", "mdb accdb", ()),
    (f"an OpenDocument spreadsheet; {_EXPORT}", "ods", ()),
    (f"an Apple Numbers file; {_EXPORT}", "numbers", ()),
    (f"a binary Excel workbook; {_EXPORT}", "xlsb", ()),
    (
        "an old Office file, or one with a password; save it as .xlsx or .csv",
        "xls",
        (b"\xd0\xcf\x11\xe0\xa1",),
    ),
    ("a Word document; save its texts as .txt, one a line", "docx doc rtf odt", (b"{\\rtf1",)),
    ("a PDF; export its text as .csv or .txt", "pdf", (b"%PDF-",)),
    ("XML or a web page; convert it to .csv or .jsonl", "xml html htm", ()),
    (
        "an Arrow, Avro or ORC file; convert it to .parquet",
        "arrow feather avro orc",
        (b"ARROW1\0",),
    ),
    ("Parquet; give it the ending .parquet", "", (b"PAR1\x15",)),
    ("a workbook or an archive; if a workbook, give it the ending .xlsx", "", (b"PK\x03\x04",)),
    (f"an archive; {_UNPACK}", "zip 7z rar tar tgz xz", (b"\xfd7zXZ\0",)),
    ("compressed; add .gz to its name", "", (b"\x1f\x8b",)),
    (f"compressed with zstd; {_UNPACK}, with zstd -d --long=31", "", (b"\x28\xb5\x2f\xfd",)),
]


def refuse_foreign(opening: bytes, where: str) -> None:
    """By the first bytes of a file that was to be text."""
    for kind, _, starts in _KINDS:
        if opening.startswith(starts):
            raise InputError(f"{where} is {kind}.")


def foreign_kind(path: str) -> str | None:
    ending = path.lower().removesuffix(".gz").rpartition(".")[2]
    return next((kind for kind, endings, _ in _KINDS if ending in endings.split()), None)
