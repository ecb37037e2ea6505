"""One run at a time in a folder. A lock dies with its holder."""

import contextlib
import errno
import logging
import os
import threading
import time
import uuid

import filelock

from kpa_spark.errors import InputError
from kpa_spark.spark.files import Files, shown

log = logging.getLogger(__name__)

BEAT_SECONDS = 3.0
_BEATS_MISSED = 10


def acquire(files: Files, work: str) -> "_FileLock | _Lease":
    """Lock the work folder: by the kernel on a local disk, and elsewhere by a lease."""
    if work.startswith("file:"):
        try:
            return _FileLock(files, work)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise
            # Some mounted stores have no locks.
            if error.errno not in (errno.ENOSYS, errno.ENOTSUP, errno.ENOLCK):
                raise InputError(
                    f"Cannot write in {shown(work)}: {error.strerror}. Name another --out."
                ) from error
    return _Lease(files, work)


def _in_use(work: str) -> InputError:
    folder = shown(work.rpartition("/")[0])
    return InputError(f"{folder} is in use by another run. Wait for it, or name another --out.")


class _FileLock:
    """The kernel's, which it drops when the process ends in any way."""

    def __init__(self, files: Files, work: str) -> None:
        files.make_folder(work)
        # A soft lock would outlive a holder on another machine. A lease does not.
        self._lock = filelock.FileLock(f"{shown(work)}/lock", fallback_to_soft=False)
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            raise _in_use(work) from None

    def check(self) -> None:
        """Raises if the lock has been lost, which the kernel's never is."""

    def release(self) -> None:
        # While it is still held. Whoever had just opened it finds it gone, and is refused.
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self._lock.lock_file)
        self._lock.release()


class _Lease:
    """A file that its holder keeps rewriting. One that stops changing is a dead run's.

    Each run announces itself before it looks for others, so two never both go on. No clocks are
    compared, and nothing needs to be atomic.
    """

    def __init__(self, files: Files, work: str) -> None:
        self._files, self._work, self._folder = files, work, f"{work}/leases"
        self._path = f"{self._folder}/{uuid.uuid4().hex}"
        self._stop = threading.Event()
        files.write_text(self._path, "0")
        self._thread = threading.Thread(target=self._beat, daemon=True)
        self._thread.start()
        try:
            self._outlast_others()
        except BaseException:
            self.release()
            raise

    def check(self) -> None:
        if self._files.exists(f"{self._path}.ended"):
            raise InputError(
                "This run stalled for so long that another took over its --out. Let that finish."
            )

    def release(self) -> None:
        self._stop.set()
        self._thread.join()
        self._files.delete(self._path)
        self._files.delete(f"{self._path}.ended")
        self._files.delete_if_empty(self._folder)

    def _beat(self) -> None:
        while not self._stop.wait(BEAT_SECONDS):
            # A beat that fails is made up for by the next.
            with contextlib.suppress(InputError, OSError):
                self._files.write_text(self._path, uuid.uuid4().hex)

    def _outlast_others(self) -> None:
        if not (others := self._others()):
            return
        log.info("  another run has used the folder; waiting to see whether it is alive")
        for _ in range(_BEATS_MISSED):
            time.sleep(BEAT_SECONDS)
            now = self._others()
            if any(path in now and now[path] != beat for path, beat in others.items()):
                raise _in_use(self._work)
            if now.keys().isdisjoint(others):
                return
        for path in others:
            self._files.write_text(f"{path}.ended", "")
            self._files.delete(path)

    def _others(self) -> dict[str, str | None]:
        beats: dict[str, str | None] = {}
        for path in self._files.walk(self._folder):
            if path != self._path and not path.endswith(".ended"):
                try:
                    beats[path] = self._files.read_text(path)
                except (InputError, OSError):  # It is being rewritten.
                    beats[path] = None
        return beats
