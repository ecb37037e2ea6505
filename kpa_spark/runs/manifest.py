"""`manifest.json`, which makes a folder a finished run."""

import hashlib
import json
from typing import Any

from kpa_spark.errors import WORK_FOLDER, InputError
from kpa_spark.spark.files import Files, shown

FORMAT_VERSION = 1
MANIFEST = "manifest.json"


def read_manifest(files: Files, folder: str) -> dict[str, Any]:
    path = f"{folder}/{MANIFEST}"
    if not files.exists(path):
        raise InputError(
            f"{shown(folder)} holds no finished run: it has no {MANIFEST}. Check the path, or run "
            "the command that writes it again."
        )
    try:
        manifest = json.loads(files.read_text(path))
        newer = manifest["format_version"] > FORMAT_VERSION
        known = newer or (all(map(is_plain_name, manifest["outputs"])) and manifest["fingerprint"])
    except (ValueError, KeyError, TypeError, AttributeError):
        known = newer = False
    if not known:
        raise InputError(f"{shown(path)} is not the manifest of a run. Name another folder.")
    if newer:
        raise InputError(f"{shown(folder)} was written by a later kpa-spark. Upgrade this one.")
    return manifest


def read_summary_manifest(files: Files, folder: str) -> dict[str, Any]:
    """That of a run of `summarize` or `match`."""
    manifest = read_manifest(files, folder)
    if "summary.json" not in manifest["outputs"]:
        raise InputError(f"{shown(folder)} holds no summary. Name the --out of summarize or match.")
    return manifest


def manifest_text(manifest: dict[str, Any]) -> str:
    return json.dumps(manifest, indent=2, ensure_ascii=False) + "\n"


def is_plain_name(name: str) -> bool:
    return "/" not in name and bool(name.strip(".")) and name != WORK_FOLDER


def checksum(file: Any) -> str:
    """Of an open binary file, from its start."""
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()[:16]
