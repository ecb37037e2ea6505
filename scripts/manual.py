"""MkDocs hooks: the table of settings, and the files outside `docs/` that the pages link to.

The pages use plain relative links, so that they also read well in a clone. The site gets a copy of
each such file under `project/`, and a link to a missing one fails the build.
"""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from mkdocs.structure.files import File, Files
from pydantic.fields import FieldInfo

from kpa_spark.config import SECTIONS, Settings

_ROOT = Path(__file__).resolve().parents[1]
_DOCS = _ROOT / "docs"
_LINK = re.compile(r"(?<=\]\()(?![a-z]+:)[^)#\s]+")
_SETTINGS = "<!-- The site has the table of settings here. -->"


def on_files(files: Files, config: Any) -> Files:
    waiting, added = list(_DOCS.glob("*.md")), set()
    while waiting:
        page = waiting.pop()
        for link in _LINK.findall(page.read_text(encoding="utf-8")):
            target = (page.parent / link).resolve()
            if target.is_file() and not target.is_relative_to(_DOCS) and target not in added:
                added.add(target)
                files.append(File.generated(config, _in_site(target), abs_src_path=str(target)))
                waiting += [target] * (target.suffix == ".md")
    return files


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    source = Path(page.file.abs_src_path).resolve()

    def moved(link: re.Match[str]) -> str:
        target = _in_site((source.parent / link[0]).resolve())
        return os.path.relpath(target, Path(_in_site(source)).parent)

    return _LINK.sub(moved, markdown).replace(_SETTINGS, "\n".join(_settings()))


def _in_site(path: Path) -> str:
    if path.is_relative_to(_DOCS):
        return path.relative_to(_DOCS).as_posix()
    return f"project/{path.relative_to(_ROOT).as_posix()}"


def _settings() -> Iterator[str]:
    general = {name: own for name, own in Settings.model_fields.items() if name not in SECTIONS}
    yield from _table("General", general)
    for name, section in SECTIONS.items():
        yield from _table(f"`[{name}]`", section.model_fields)


def _table(heading: str, fields: Mapping[str, FieldInfo]) -> Iterator[str]:
    yield from ("", f"### {heading}", "", "| Setting | Default | Meaning |", "|---|---|---|")
    for name, field in fields.items():
        kinds = (field.annotation, *get_args(field.annotation))
        choices = [f"`{c}`" for own in kinds if get_origin(own) is Literal for c in get_args(own)]
        default = "" if field.default is None else f"`{str(field.default).lower()}`"
        meaning = f"{field.description}." + (f" One of {', '.join(choices)}." if choices else "")
        yield f"| `{name}` | {default} | {meaning} |"
