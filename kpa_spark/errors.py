"""The errors that users can fix."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

WORK_FOLDER = ".work-in-progress"
DISK_FULL = re.compile(r"No space left on device|Disk quota exceeded|DSQuotaExceededException")


class InputError(ValueError):
    """Bad input, settings or set-up. The message names the cause and the fix."""


class DiskFullError(OSError):
    """The run can go on once there is room."""


class ServerError(OSError):
    """The user's LLM does not answer. The run can go on once it does."""


@contextmanager
def errors_from_executors() -> Iterator[None]:
    """Spark hands a task's error to the driver as text. Make those that users can fix plain."""
    try:
        yield
    except (InputError, DiskFullError, ServerError):
        raise
    except Exception as error:
        text = str(error)
        if found := re.findall(r"^kpa_spark\.errors\.InputError: (.+)$", text, re.MULTILINE):
            raise InputError(found[-1]) from None
        if DISK_FULL.search(text):
            raise DiskFullError(
                "The disk is full. Free some space under --out and in Spark's scratch folder "
                "(spark.local.dir), then run the same command again; finished stages are kept."
            ) from error
        unreadable = re.search(r"error while reading file (?:file:/*(?=/))?(\S+?)\.(?:\s|$)", text)
        if unreadable and f"/{WORK_FOLDER}/" not in unreadable[1]:
            raise InputError(
                f"Cannot read {unreadable[1]}. Check that it is whole, that you may read it, and "
                "that its name's ending tells its format."
            ) from error
        raise
