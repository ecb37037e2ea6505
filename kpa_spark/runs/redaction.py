"""Masking e-mail addresses and phone numbers."""

import re
from itertools import combinations

import phonenumbers

MASK = "[redacted]"
_HIDDEN = "\ue000"
_AT = r"(?:[@\uff20]|&\#0*64;|&\#x0*40;|&commat;|%40|\ ?[\[(]at[\])]\ ?)"
ADDRESS = re.compile(
    rf"(?<![\w.%+-])[\w.%+-][\w.%+'-]{{0,200}}{_AT}[\w-]+(?:(?:\.|&\#46;)[\w-]+)+", re.IGNORECASE
)
# A run of digits that may hold phone numbers.
_DIGITS = re.compile(
    r"(?<![\d_$€£])(?<!\d\.)\+?\(?\d(?:[ \xa0()./\u2010-\u2013-]{0,3}\d){6,40}+(?!%)"
)
# What has the length of a phone number, but is written as something else.
_OTHER_NUMBER = re.compile(
    r"""
      (?:19|20)\d\d(?:\W{1,3}(?:19|20)\d\d)+              # years
    | (?:(?:19|20)\d\d[./-]\d\d?[./-]\d\d? | \d\d?[./-]\d\d?[./-](?:19|20)\d\d)(?:\ \d\d?)?
    | [1-9]\d{0,2}(?:[ .]\d{3})*[ .]000 | [1-9]\d{6,7} | \d{1,2}\.\d+
    | [1-9]\d*[05]0\ ?[\u2013-]\ ?\d+[05]00                # a range
    """,
    re.VERBOSE,
)
# Where a national number starts with 0, and where it does not.
_WITH_ZERO = ("GB", "DE", "AU", "IN")
_WITHOUT_ZERO = ("ES", "SG", "IT", "IN", "CN", "BR")
_LEAST_INTERNATIONAL = 11


def redact(text: str) -> str:
    return redact_parts(text, [])[0]


def redact_parts(text: str, cuts: list[int]) -> list[str]:
    """The text, cut at these offsets. An address or a number that a cut divides is still masked."""
    hidden = _DIGITS.sub(_hide_phone, ADDRESS.sub(_hide, text))
    return [re.sub(f"{_HIDDEN}+", MASK, part) for part in cut(hidden, cuts)]


def cut(text: str, cuts: list[int]) -> list[str]:
    return [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


def _hide(found: re.Match[str]) -> str:
    return _HIDDEN * len(found[0])


def _hide_phone(found: re.Match[str]) -> str:
    """A number may stand beside others, so each stretch between spaces is tried."""
    if _OTHER_NUMBER.fullmatch(found[0]):
        return found[0]
    parts = re.split(r"(?<=\d)[ \xa0]+|\ ?/(?=0)", found[0])
    stretches = (" ".join(parts[a:b]) for a, b in combinations(range(len(parts) + 1), 2))
    return _hide(found) if any(map(_is_phone, stretches)) else found[0]


def _is_phone(text: str) -> bool:
    digits = phonenumbers.normalize_digits_only(text)
    if not 7 <= len(digits) <= 17 or _OTHER_NUMBER.fullmatch(text):
        return False
    abroad = text.startswith(("+", "00")) or len(digits) >= _LEAST_INTERNATIONAL
    # People mistype numbers, and the library's list lags, so most need only be possible.
    possible = [(digits, region) for region in (_WITH_ZERO if digits[0] == "0" else ["US"])]
    possible += [(f"+{digits.removeprefix('00')}", "US")] * abroad
    return any(phonenumbers.is_possible_number_string(*each) for each in possible) or any(
        phonenumbers.is_valid_number(phonenumbers.PhoneNumber(code, int(digits)))
        for code in map(phonenumbers.country_code_for_region, _WITHOUT_ZERO)
    )
