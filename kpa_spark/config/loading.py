"""From a TOML file and from flags or keyword arguments to checked settings."""

import difflib
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from kpa_spark.config.sections import SECTIONS, Settings
from kpa_spark.errors import InputError

# A setting's name is unique, so flags and keyword arguments leave its section out.
_PLACES = {name: (name,) for name in Settings.model_fields if name not in SECTIONS} | {
    name: (section, name) for section, model in SECTIONS.items() for name in model.model_fields
}


def field_of(name: str) -> FieldInfo:
    model = SECTIONS.get(_PLACES[name][0], Settings)
    return model.model_fields[name]


def load_settings(
    config: str | Path | None = None, options: Mapping[str, Any] | None = None
) -> Settings:
    values = read_toml(Path(config)) if config else {}
    if config:
        _validated(values, f" in {config}")
    for name, value in (options or {}).items():
        if name not in _PLACES:
            raise InputError(f"Unknown setting {name!r}. {_suggestion(name)}")
        if value is not None:
            plain = os.fspath(value) if isinstance(value, os.PathLike) else value
            section = _PLACES[name][:-1]
            (values.setdefault(section[0], {}) if section else values)[name] = plain
    return _validated(values, "")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check its path.") from error
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid TOML: {error}. Correct that place.") from error


def _validated(values: dict[str, Any], where: str) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            hint = _suggestion(str(first["loc"][-1]))
            raise InputError(f"Unknown setting {key!r}{where}. {hint}") from None
        reason = first["msg"].removeprefix("Value error, ")
        if first["type"] == "value_error":
            raise InputError(f"Bad settings{where}: {reason}.") from None
        raise InputError(f"Bad value {first['input']!r} for {key}{where}: {reason}.") from None


def _suggestion(name: str) -> str:
    if close := difflib.get_close_matches(name, _PLACES, n=1):
        return f"Did you mean {'.'.join(_PLACES[close[0]])}?"
    return "Remove it; `kpa summarize --help` lists the settings."
