"""A key point, as users give it and as selection finds it."""

import hashlib
from typing import NamedTuple


class KeyPoint(NamedTuple):
    topic: str
    stance: str
    key_point_id: str
    key_point: str
    parent_id: str | None = None
    # The argument that a generated key point was taken from. A given one has none.
    source_arg_id: str | None = None


def generated_id(topic: str, stance: str, wording: str) -> str:
    content = repr((topic.casefold(), stance, wording))
    return "kp_" + hashlib.sha256(content.encode()).hexdigest()[:10]
