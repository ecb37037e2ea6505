"""Masked copies of rows and messages, for people to read. Nothing is computed from them."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from kpa_spark.errors import InputError
from kpa_spark.runs.redaction import MASK, redact

# The columns whose values name things, and so have to stay apart.
_LABELS = ("topic", "subset", "theme")
_ID_COLUMN = re.compile(r"(?:\w+_)?id|key_point_ids|offered|file|fingerprint")
_PLAIN_ID = re.compile(r"[\w.:/#-]*")


class Mask:
    """Masks every text. Two labels that would then read alike are numbered, and ids stay."""

    def __init__(self, labels: Mapping[str, str] | None = None) -> None:
        # Each label that has been changed, with what is shown for it.
        self.labels = dict(labels or {})
        self._uses = Counter(map(redact, self.labels))

    def __call__(self, value: Any, column: str = "") -> Any:
        if isinstance(value, dict):
            return {key: self(item, key) for key, item in value.items()}
        if isinstance(value, list):
            return [self(item, column) for item in value]
        if not isinstance(value, str):
            return value
        if _ID_COLUMN.fullmatch(column):
            return value if _PLAIN_ID.fullmatch(value) else self._label(value)
        return self._label(value) if column in _LABELS else type(value)(redact(value))

    def adopt(self, labels: Iterable[str], shown: set[str]) -> None:
        """Show these labels as an earlier release did, which kept no list of them."""
        masked = {re.escape(own).replace(re.escape(MASK), ".+"): own for own in sorted(shown)}
        self.labels |= {own: own for own in shown}
        for label in set(labels) - shown:
            found = (own for pattern, own in masked.items() if re.fullmatch(pattern, label))
            self.labels[label] = next(found, redact(label))

    def _label(self, value: str) -> str:
        if value not in self.labels and (masked := redact(value)) != value:
            self._uses[masked] += 1
            self.labels[value] = masked + f" ({self._uses[masked]})" * (self._uses[masked] > 1)
        return self.labels.get(value, value)


class _Masking(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        record.msg, record.args = redact(record.getMessage()), None


@contextmanager
def masked_messages(wanted: bool) -> Iterator[None]:
    """Mask the package's log and its errors, which may quote the input."""
    log, masking = logging.getLogger("kpa_spark"), _Masking()
    # As the first handler, it changes a record before any other sees it.
    log.handlers = [masking] * wanted + log.handlers
    try:
        yield
    except InputError as error:
        if not wanted:
            raise
        raise type(error)(redact(str(error))) from None
    finally:
        log.removeHandler(masking)
