"""A trained model on disk: `model.json`, the tensors that changed, and a model card."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from kpa_spark.errors import InputError

FORMAT_VERSION = 2
SPEC_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"
# The tensor of an encoder that is no part of its network.
ROLES_HEAD = "roles"
MATCHER_KINDS = ("encoder", "cross-encoder")
WRITER_KINDS = ("writer", "warrant-writer")
# Bases that are no hub model. Their weights lie whole in the model's folder.
WORD_ENCODERS = {
    "cove": "GloVe and CoVe",
    "bilstm": "a Bi-LSTM trained from scratch",
    "bow": "mean word vectors",
}
_SHIPPED = Path(__file__).parent / "weights"


@dataclass(frozen=True)
class ModelFolder:
    """Names a model without loading it, so it is cheap to send to executors."""

    location: str
    shipped: bool
    kind: str
    base: str
    fingerprint: str
    # Whether it stores its thresholds. A matcher of format 1 does not; see `matching/format1.py`.
    fitted: bool = True

    @property
    def path(self) -> Path:
        # Executors may have the package installed somewhere else than the driver.
        return _SHIPPED / self.location if self.shipped else Path(self.location)

    @property
    def spec(self) -> dict[str, Any]:
        return json.loads((self.path / SPEC_FILE).read_text(encoding="utf-8"))

    @property
    def is_multilingual(self) -> bool:
        return self.spec.get("recipe", {}).get("multilingual", False)


def open_model(name: str, *kinds: str) -> ModelFolder:
    """The shipped model or the folder called `name`, checked to be of one of `kinds`, if any."""
    shipped = name.isidentifier() and (_SHIPPED / name).is_dir()
    path = _SHIPPED / name if shipped else Path(name).absolute()
    try:
        stored = (path / SPEC_FILE).read_bytes()
        spec = json.loads(stored)
        version, kind, base = spec["format_version"], spec["kind"], spec["base"]
        if version > FORMAT_VERSION:
            raise InputError(f"The model in {path} has format {version}. Upgrade kpa-spark.")
        with safe_open(path / WEIGHTS_FILE, "numpy"):
            digest = hashlib.sha256(stored + (path / WEIGHTS_FILE).read_bytes()).hexdigest()
    except (OSError, SafetensorError, json.JSONDecodeError, KeyError, TypeError) as error:
        raise InputError(
            f"Cannot load the model {name!r}: {error}. Name a folder written by `kpa train`, "
            f"which holds {SPEC_FILE} and {WEIGHTS_FILE}."
        ) from error
    if kinds and kind not in kinds:
        raise InputError(f"{name} holds a {kind} model. Name a {' or '.join(kinds)} model.")
    location = name if shipped else str(path)
    return ModelFolder(location, shipped, kind, base, digest[:16], "threshold" in spec)


def shipped_names() -> list[str]:
    return sorted(spec.parent.name for spec in _SHIPPED.glob(f"*/{SPEC_FILE}"))


def write_spec(path: Path, spec: dict[str, Any]) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION, **spec}, indent=2)
    (path / SPEC_FILE).write_text(text + "\n", encoding="utf-8")
