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
    return "kp_" + hashlib.sha256(repr((topic, stance, wording)).encode()).hexdigest()[:10]
