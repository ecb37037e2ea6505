"""Base models: found in a folder, in the hub's cache, or downloaded."""

from pathlib import Path

from kpa_spark.errors import InputError

# Safetensors only: a pickled checkpoint can run code.
_FILES = ["config.json", "model.safetensors", "tokenizer*.json", "special_tokens_map.json"]
_NEEDED = ("config.json", "model.safetensors", "tokenizer.json")


def fetch_base(name: str) -> Path:
    """The folder that holds the base model `name`. A cached model needs no network."""
    if Path(name).is_dir():
        return _checked(Path(name), name)

    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        cached = [try_to_load_from_cache(name, file) for file in _NEEDED]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        folder = Path(snapshot_download(name, allow_patterns=_FILES))
    except Exception as error:  # The hub's client raises its HTTP library's errors too.
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"Cannot load the base model {name!r}: {reason} Check the name and that "
            "huggingface.co can be reached, or copy the model into the cache under HF_HOME."
        ) from error
    return _checked(folder, name)


def _checked(folder: Path, name: str) -> Path:
    if missing := [file for file in _NEEDED if not (folder / file).is_file()]:
        raise InputError(
            f"Cannot load the base model {name!r}: it lacks {', '.join(missing)}. "
            "Use a model saved with safetensors and a fast tokenizer."
        )
    return folder
