"""The errors that users can fix, and the faults that pass by themselves."""

import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

WORK_FOLDER = ".work-in-progress"
DISK_FULL = re.compile(r"No space left on device|Disk quota exceeded|DSQuotaExceededException")
GO_ON = "run the same command again; finished stages are kept."
GPU_FIX = (
    "Install a CUDA build of torch and an NVIDIA driver that suits it (580 or later for CUDA 13), "
    "or pass --device cpu."
)
# The optional parts, each with a module that it installs.
EXTRAS = {"review": "flask", "plot": "matplotlib", "llm": "openai", "spark-nlp": "sparknlp"}
# How a store that is busy or out of reach shows in a Java trace.
_UNAVAILABLE = re.compile(
    r"(?:Status Code: |HTTP |Operation failed: .{0,80}, )(?:408|429|5\d\d)\b|ServiceThrottled"
    r"|SlowDown|Service ?Unavailable|Too Many Requests|Connection (?:reset|refused)"
    r"|(?:Connect|Socket|Timeout|UnknownHost|NoHttpResponse|BlockMissing|SafeMode)Exception"
)
_OUT_OF_MEMORY = re.compile(r"(?i)out ?of ?memory|can't allocate memory|ALLOC_FAILED|MemoryError")


class InputError(ValueError):
    """Bad input, settings or set-up. The message names the cause and the fix."""


class ColumnError(InputError):
    """A table lacks a needed column. In a folder, that makes it a side file."""


class PathError(InputError):
    """A path cannot be used. Rights may lapse in mid-run, so finished stages are kept."""


class DiskFullError(OSError):
    """The run can go on once there is room."""


class ServerError(OSError):
    """A store, the model hub or an LLM does not answer. The run can go on once it does."""


def require_extra(extra: str, purpose: str) -> None:
    """Stop with the command that installs the extra, unless it is there."""
    if not has_extra(extra):
        raise InputError(f"{purpose} needs the extra {extra}. Run: {install_command(extra)}")


def has_extra(extra: str) -> bool:
    return find_spec(EXTRAS[extra]) is not None


def install_command(extra: str) -> str:
    """For this very Python, whose environment may not be activated, and may have no pip."""
    python, package = shlex.quote(sys.executable), f"'kpa-spark[{extra}]'"
    if find_spec("pip"):
        return f"{python} -m pip install {package}"
    return f"uv pip install --python {python} {package}"


def is_out_of_memory(error: BaseException) -> bool:
    """torch reports it as it does weights that do not fit, as a `RuntimeError`."""
    return bool(_OUT_OF_MEMORY.search(f"{type(error).__name__} {error}"))


def raise_if_passing(error: Exception) -> None:
    """Call this before one of Spark's errors is put down to the input."""
    text = str(error)
    if DISK_FULL.search(text):
        raise DiskFullError(
            "The disk is full. Free some space under --out and in Spark's scratch folder "
            f"(spark.local.dir), then {GO_ON}"
        ) from error
    if is_out_of_memory(error):
        raise error
    is_remote = re.search(r"org\.apache\.hadoop\.(?:fs\.(?:s3a|azure|gs)|hdfs)|\.gcs\.", text)
    if is_remote and (found := _UNAVAILABLE.search(text)):
        raise ServerError(f"The store does not answer ({found[0]}). Wait, then {GO_ON}") from error


@contextmanager
def errors_from_executors() -> Iterator[None]:
    """Spark hands a task's error to the driver as text. Make those that users can fix plain."""
    try:
        yield
    except (InputError, DiskFullError, ServerError):
        raise
    except Exception as error:
        text = str(error)
        if found := re.findall(r"^kpa_spark\.errors\.(\w+Error): (.+)$", text, re.MULTILINE):
            kind, message = found[-1]
            raise (ServerError if kind == "ServerError" else InputError)(message) from None
        raise_if_passing(error)
        unreadable = re.search(r"error while reading file (?:file:/*(?=/))?(\S+?)\.(?:\s|$)", text)
        if not unreadable or f"/{WORK_FOLDER}/" in unreadable[1] or _UNAVAILABLE.search(text):
            raise
        fix = (
            "Spark cannot unpack zstd with a long window, which Reddit's dumps have. Unpack it "
            "first, with zstd -d --long=31."
            if unreadable[1].endswith(".zst")
            else "Check that it is whole, that you may read it, and that its name's ending tells "
            "its format."
        )
        raise InputError(f"Cannot read {unreadable[1]}. {fix}") from error
