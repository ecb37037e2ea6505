"""The error that users can fix."""

import re
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input, settings or set-up. The message names the cause and the fix."""


@contextmanager
def errors_from_executors() -> Iterator[None]:
    """Spark hands a task's error to the driver as text. Make those that users can fix plain."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        text = str(error)
        if found := re.findall(r"^kpa_spark\.errors\.InputError: (.+)$", text, re.MULTILINE):
            raise InputError(found[-1]) from None
        unreadable = re.search(r"error while reading file (?:file:/*(?=/))?(\S+?)\.(?:\s|$)", text)
        if unreadable and "/.work-" not in unreadable[1]:
            raise InputError(
                f"Cannot read {unreadable[1]}. Check that it is whole, that you may read it, and "
                "that its name's ending tells its format."
            ) from error
        raise
