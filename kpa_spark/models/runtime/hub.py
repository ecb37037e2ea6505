"""Base models: found in a folder, a bundle or the hub's cache, or downloaded."""

import hashlib
import io
import logging
import os
import shutil
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from kpa_spark.errors import GO_ON, InputError, ServerError

log = logging.getLogger(__name__)

BUNDLE_VARIABLE = "KPA_MODELS"
# Safetensors only: a pickled checkpoint can run code.
_FILES = ["config.json", "model.safetensors", "tokenizer*.json", "special_tokens_map.json"]
_NEEDED = ("config.json", "model.safetensors", "tokenizer.json")
# The bases of the shipped models and recipes, each with the commit that was trained on and its
# megabytes. A change to such a base would silently spoil the weights that are added to it.
_BASES = {
    "sentence-transformers/all-MiniLM-L6-v2": ("1110a243fdf4706b3f48f1d95db1a4f5529b4d41", 92),
    "FacebookAI/roberta-base": ("e2da8e2f811d1448a5b465c236feacd80ffbac7b", 500),
    "cross-encoder/nli-MiniLM2-L6-H768": ("b95119ce93d3e065de6214e38cd4a97b0f2f2c6d", 330),
    "FacebookAI/roberta-large-mnli": ("2a8f12d27941090092df78e4ba6f0928eb5eac98", 1430),
    "cross-encoder/nli-deberta-v3-xsmall": ("a150876415327c80daeff35ca6f68f5ed8cf5c24", 290),
    "cross-encoder/nli-deberta-v3-small": ("fa2804872c3b4bd748f38c0185cc85775361e735", 580),
    "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli": (
        "b3546ea6b0346eb6f8d5d68b13c7dc6d0376b3d7",
        880,
    ),
    "sentence-transformers/paraphrase-multilingual-mpnet-base-v2": (
        "4328cf26390c98c5e3c738b4460a05b95f4911f5",
        1120,
    ),
    "google-bert/bert-base-uncased": ("86b5e0934494bd15c9632b12f734a8a67f723594", 440),
    "google/flan-t5-base": ("7bcac572ce56db69c1ea7c8af255c5d7c9672fc2", 990),
}
PINNED = {name: commit for name, (commit, _) in _BASES.items()}
MEGABYTES = {name: size for name, (_, size) in _BASES.items()}
_REVISION_FILE = "revision"
_SECONDS_BETWEEN_REPORTS = 10


def revision_of(name: str) -> str | None:
    """The hub's commit that is loaded for `name`, or for a plain folder a hash of its files."""
    if (folder := local_base(name)) is None:
        return PINNED.get(name)
    if folder.parent.name == "snapshots":
        return folder.name
    if (noted := folder / _REVISION_FILE).is_file():
        return noted.read_text(encoding="utf-8")
    content = hashlib.sha256()
    for file in _NEEDED:
        with (_checked(folder, name) / file).open("rb") as stream:
            hashlib.file_digest(stream, lambda: content)
    return f"sha256:{content.hexdigest()[:16]}"


def fetch_base(name: str) -> Path:
    """The folder that holds the base model `name`. A cached model needs no network."""
    if found := local_base(name):
        return _checked(found, name)
    if bundle := os.environ.get(BUNDLE_VARIABLE):
        raise InputError(
            f"{BUNDLE_VARIABLE} names {Path(bundle).absolute()}, which lacks the base model "
            f"{name!r}. Correct the path, or add the model with `kpa models bundle`."
        )
    try:
        folder = _download(name)
    except Exception as error:  # The hub's client raises its HTTP library's errors too.
        reason = str(error).strip().partition("\n")[0]
        if not _will_last(error):
            raise ServerError(
                f"Cannot download the base model {name!r}: {reason} `kpa models --help` is for "
                f"machines without huggingface.co. On others, wait, then {GO_ON}"
            ) from error
        raise InputError(
            f"Cannot load the base model {name!r}: {reason} Check the name and that "
            "huggingface.co can be reached, or see `kpa models --help` for machines without it."
        ) from error
    return _checked(folder, name)


def fetch_bases(names: Iterable[str]) -> None:
    """As `fetch_base`, after a line that says how much is to be downloaded in all."""
    names = list(dict.fromkeys(names))
    missing = [name for name in names if not local_base(name)]
    if len(missing) > 1 and MEGABYTES.keys() >= set(missing) and BUNDLE_VARIABLE not in os.environ:
        size = sum(map(MEGABYTES.__getitem__, missing))
        log.info(f"{len(missing)} base models, {size:,} MB in all, are downloaded once and kept")
    for name in names:
        fetch_base(name)


def local_base(name: str) -> Path | None:
    """The base model's folder, if it needs no download."""
    bundle = os.environ.get(BUNDLE_VARIABLE)
    for folder in [Path(name), *([_in_bundle(name, Path(bundle))] if bundle else [])]:
        if folder.is_dir():
            return folder
    if bundle:
        return None

    from huggingface_hub import try_to_load_from_cache

    try:
        cached = [try_to_load_from_cache(name, file, revision=PINNED.get(name)) for file in _NEEDED]
    except ValueError:  # It is no name that a model could have.
        return None
    return Path(str(cached[0])).parent if all(isinstance(path, str) for path in cached) else None


def add_to_bundle(name: str, bundle: Path) -> Path:
    """Copy a base model into a folder that serves machines without a network."""
    source, target, revision = fetch_base(name), _in_bundle(name, bundle), revision_of(name)
    try:
        target.mkdir(parents=True, exist_ok=True)
        for file in (file for pattern in _FILES for file in source.glob(pattern)):
            shutil.copyfile(file, unfinished := target / f"{file.name}.part")
            unfinished.replace(target / file.name)
        (target / _REVISION_FILE).write_text(revision or "", encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror}. Name another --out.") from error
    return target


def _download(name: str) -> Path:
    import huggingface_hub
    from huggingface_hub.utils.tqdm import disable_progress_bars

    log.info(f"download {name}" + (f", {MEGABYTES[name]:,} MB" if name in MEGABYTES else ""))
    # Its bars and warnings would go straight to standard error, which may hold JSON lines.
    if not (has_bars := sys.stderr.isatty()):
        disable_progress_bars()
    theirs = logging.getLogger("huggingface_hub")
    handlers = theirs.handlers
    theirs.handlers = logging.getLogger("kpa_spark").handlers or handlers
    try:
        return Path(
            huggingface_hub.snapshot_download(
                name,
                revision=PINNED.get(name),
                allow_patterns=_FILES,
                tqdm_class=None if has_bars else _logged_bar(),
            )
        )
    finally:
        theirs.handlers = handlers


def _logged_bar() -> Any:
    """A class of progress bar that draws nothing, and now and then logs the bytes so far."""
    from tqdm import tqdm

    reported = time.monotonic()

    class Logged(tqdm):
        def __init__(self, *given: Any, **named: Any) -> None:
            super().__init__(*given, **named | {"file": io.StringIO(), "disable": False})

        def display(self, *_: Any, **__: Any) -> None:
            nonlocal reported
            if self.unit == "B" and time.monotonic() - reported >= _SECONDS_BETWEEN_REPORTS:
                reported = time.monotonic()
                log.info(f"  {self.n / 1e6:,.0f} MB so far")

    return Logged


def _will_last(error: BaseException) -> bool:
    """Whether the name is wrong, the hub refuses it, or downloads are switched off."""
    from huggingface_hub import constants
    from huggingface_hub.errors import HFValidationError

    if constants.HF_HUB_OFFLINE or isinstance(error, HFValidationError | PermissionError):
        return True
    if status := getattr(getattr(error, "response", None), "status_code", None):
        return status < 500 and status not in (408, 429)
    return error.__cause__ is not None and _will_last(error.__cause__)


def _in_bundle(name: str, bundle: Path) -> Path:
    return bundle / name.strip("/.").replace("/", "--")


def _checked(folder: Path, name: str) -> Path:
    if missing := [file for file in _NEEDED if not (folder / file).is_file()]:
        raise InputError(
            f"Cannot load the base model {name!r}: it lacks {', '.join(missing)}. "
            "Use a model saved with safetensors and a fast tokenizer."
        )
    return folder
