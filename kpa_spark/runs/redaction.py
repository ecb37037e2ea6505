"""Masking e-mail addresses and phone numbers."""

import re
from typing import Any

_HIDDEN = "\ue000"
_ADDRESS = re.compile(r"(?<![\w.%+'-])[\w.%+'-]{1,200}@[\w-]+(?:\.[\w-]+)+")
_DIGITS = re.compile(
    r"(?<![\w$€£])(?<!\d[.,])\+?\(?\d(?:[ \xa0()./\u2010-\u2013-]{0,3}\d){6,40}(?![\d%]|[a-wyz_]\w)"
)
_OTHER_NUMBER = re.compile(
    r"""
      (?:19|20)\d\d(?:\W{1,3}(?:19|20)\d\d)+              # years
    | (?:(?:19|20)\d\d[./-]\d\d?[./-]\d\d? | \d\d?[./-]\d\d?[./-](?:19|20)\d\d)(?:\ \d\d?)?
    | [1-9]\d{0,2}(?:[ .]\d{3})*[ .]000 | [1-9]\d{6,7} | \d{1,2}\.\d+
    | \d+0\ ?[\u2013-]\ ?\d+00                            # a range
    """,
    re.VERBOSE,
)


def redact(text: str) -> str:
    return redact_parts(text, [])[0]


def redact_all(value: Any) -> Any:
    """Every text in these lists and dicts."""
    if isinstance(value, dict):
        return {key: redact_all(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(redact_all, value))
    return redact(value) if isinstance(value, str) else value


def redact_parts(text: str, cuts: list[int]) -> list[str]:
    """The text, cut at these offsets. An address or a number that a cut divides is still masked."""
    hidden = _DIGITS.sub(_hide_phone, _ADDRESS.sub(_hide, text))
    return [re.sub(f"{_HIDDEN}+", "[redacted]", part) for part in cut(hidden, cuts)]


def cut(text: str, cuts: list[int]) -> list[str]:
    return [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


def _hide(found: re.Match[str]) -> str:
    return _HIDDEN * len(found[0])


def _hide_phone(found: re.Match[str]) -> str:
    is_id = found[0].isdigit() and len(found[0]) > 15
    return found[0] if is_id or _OTHER_NUMBER.fullmatch(found[0]) else _hide(found)
