"""Base models: found in a folder, a bundle or the hub's cache, or downloaded."""

import logging
import os
import shutil
import sys
from pathlib import Path

from kpa_spark.errors import InputError

log = logging.getLogger(__name__)

BUNDLE_VARIABLE = "KPA_MODELS"
# Safetensors only: a pickled checkpoint can run code.
_FILES = ["config.json", "model.safetensors", "tokenizer*.json", "special_tokens_map.json"]
_NEEDED = ("config.json", "model.safetensors", "tokenizer.json")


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
        raise InputError(
            f"Cannot load the base model {name!r}: {reason} Check the name and that "
            "huggingface.co can be reached, or see `kpa models --help` for machines without it."
        ) from error
    return _checked(folder, name)


def local_base(name: str) -> Path | None:
    bundle = os.environ.get(BUNDLE_VARIABLE)
    for folder in [Path(name), *([_in_bundle(name, Path(bundle))] if bundle else [])]:
        if folder.is_dir():
            return folder
    if bundle:
        return None

    from huggingface_hub import try_to_load_from_cache

    try:
        cached = [try_to_load_from_cache(name, file) for file in _NEEDED]
    except ValueError:  # It is no name that a model could have.
        return None
    return Path(str(cached[0])).parent if all(isinstance(path, str) for path in cached) else None


def add_to_bundle(name: str, bundle: Path) -> Path:
    source, target = fetch_base(name), _in_bundle(name, bundle)
    try:
        target.mkdir(parents=True, exist_ok=True)
        for file in (file for pattern in _FILES for file in source.glob(pattern)):
            shutil.copyfile(file, unfinished := target / f"{file.name}.part")
            unfinished.replace(target / file.name)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror}. Name another --out.") from error
    return target


def _download(name: str) -> Path:
    import huggingface_hub
    from huggingface_hub.utils.tqdm import disable_progress_bars

    log.info("download %s", name)
    # Its bars and warnings would go straight to standard error, which may hold JSON lines.
    if not sys.stderr.isatty():
        disable_progress_bars()
    theirs = logging.getLogger("huggingface_hub")
    handlers = theirs.handlers
    theirs.handlers = logging.getLogger("kpa_spark").handlers or handlers
    try:
        return Path(huggingface_hub.snapshot_download(name, allow_patterns=_FILES))
    finally:
        theirs.handlers = handlers


def _in_bundle(name: str, bundle: Path) -> Path:
    return bundle / name.strip("/.").replace("/", "--")


def _checked(folder: Path, name: str) -> Path:
    if missing := [file for file in _NEEDED if not (folder / file).is_file()]:
        raise InputError(
            f"Cannot load the base model {name!r}: it lacks {', '.join(missing)}. "
            "Use a model saved with safetensors and a fast tokenizer."
        )
    return folder
