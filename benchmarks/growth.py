"""How much longer each parser and text rule takes on hostile text of ten times the size.

python benchmarks/growth.py
"""

import contextlib
import sys
import timeit
from collections.abc import Callable
from functools import partial

from kpa_spark.config import Input, Settings
from kpa_spark.errors import InputError
from kpa_spark.inputs.arguments import argument_columns
from kpa_spark.inputs.formats.kinds import records_of
from kpa_spark.prepare.answers import read_answers
from kpa_spark.prepare.text.minhash import signature
from kpa_spark.prepare.text.wording import stretches
from kpa_spark.runs.redaction import redact

_SIZE = 10_000
# Linear time gives 10, and quadratic 100. Under so many seconds, the ratio is noise.
_MOST_GROWTH, _LEAST_SECONDS = 30, 0.05
_PIECES = (
    *" \n\t.-,;*_`>([<&@1\"\\'{",
    *("> \n", "Hi ", "-- \n", "a.", "a,", ", and ", "1 ", "1-", "a@", "a@b.", "a'", "\r\n", "www."),
    *("<head>", "<!--", "[quote]", "<b ", "[a](", "word ", '1","text\n', '"a\n', '\\"', "a (at) "),
)


def main() -> None:
    rules: dict[str, Callable[[str], object]] = {
        "sentences": _wordings,
        "copies": signature,
        "redaction": redact,
        "CSV": partial(_parse, "csv", "id,text\n1,"),
        "CSV without a header": partial(_parse, "csv", ""),
        "plain text": partial(_parse, "txt", ""),
        "JSON": partial(_parse, "json", '{"text": "'),
    }
    grows = False
    for name, rule in rules.items():
        times = {
            own: [_seconds(rule, own, size) for size in (_SIZE, 10 * _SIZE)] for own in _PIECES
        }
        ratios = {own: big / max(small, _LEAST_SECONDS / 10) for own, (small, big) in times.items()}
        worst, longest = max(ratios, key=ratios.__getitem__), max(own[1] for own in times.values())
        print(f"{name}: at most {ratios[worst]:.0f} times, on {worst!r}; {longest:.2f} s at most")
        grows |= ratios[worst] > _MOST_GROWTH
    sys.exit("Some time is not linear." if grows else 0)


def _seconds(rule: Callable[[str], object], piece: str, size: int) -> float:
    text = f"Hi{piece * (size // len(piece))}there"
    return min(timeit.repeat(lambda: rule(text), number=1, repeat=2))


def _wordings(text: str) -> None:
    for sentence in read_answers([text], [None], Settings(), None)[0].sentences:
        stretches(sentence.sentence)


def _parse(kind: str, opening: str, text: str) -> None:
    with contextlib.suppress(InputError):
        list(records_of([(opening + text).encode()], kind, argument_columns(Input()), "in"))


if __name__ == "__main__":
    main()
