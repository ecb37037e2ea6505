"""What decides a run's result. Work is only ever reused between runs that agree on it."""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

from kpa_spark.models.folder import WORD_ENCODERS, ModelFolder
from kpa_spark.models.runtime.hub import revision_of

_PACKAGE = Path(__file__).parents[1]


def digest(value: Any) -> str:
    """A short hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


@cache
def code_digest(package: Path = _PACKAGE) -> str:
    """A hash of the package's source. A checkout changes while its version stays the same."""
    sources = {str(path.relative_to(package)): path for path in package.rglob("*.py")}
    return digest({name: path.read_text(encoding="utf-8") for name, path in sources.items()})


def describe_model(model: ModelFolder, precision: str) -> dict[str, str | None]:
    """The model's entry in the manifest."""
    return {
        "name": model.location,
        "base": model.base,
        "revision": None if model.base in WORD_ENCODERS else revision_of(model.base),
        "fingerprint": model.fingerprint,
        "precision": precision,
    }
