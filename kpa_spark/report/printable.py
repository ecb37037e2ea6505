"""Users' text made safe for a terminal."""

import re


def printable(text: str) -> str:
    """On one line, and without the control characters that steer a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]+", " ", text)
