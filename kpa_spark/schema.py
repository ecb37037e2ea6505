"""A key point, as users give it and as selection finds it."""

import hashlib
from typing import NamedTuple

GROUP = ["topic", "stance"]
POINT = [*GROUP, "key_point_id"]


class KeyPoint(NamedTuple):
    topic: str
    stance: str
    key_point_id: str
    key_point: str
    parent_id: str | None = None
    # The argument that a generated key point was taken from. A given one has none.
    source_arg_id: str | None = None
    # Sentences that make the point, one a line. They steer the matching beside the wording.
    examples: str | None = None

    @property
    def texts(self) -> list[str]:
        """The wording, and then the examples."""
        lines = (line.strip() for line in (self.examples or "").splitlines())
        return [self.key_point, *filter(None, lines)]


def generated_id(topic: str, stance: str, wording: str) -> str:
    content = repr((topic.casefold(), stance, wording))
    return "kp_" + hashlib.sha256(content.encode()).hexdigest()[:10]
