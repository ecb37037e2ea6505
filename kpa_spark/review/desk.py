"""A review in progress. Each decision is on disk before it is answered, so nothing can be lost."""

import logging
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import filelock

from kpa_spark.errors import InputError
from kpa_spark.inputs.decisions import (
    CODE_COLUMNS,
    EDIT_COLUMNS,
    Code,
    Edit,
    code_rows,
    read_codes,
    read_edits,
)
from kpa_spark.review.edited import Edited
from kpa_spark.review.publish import publish
from kpa_spark.runs.cells import csv_text
from kpa_spark.runs.fingerprint import digest
from kpa_spark.runs.results import AUDIT, REVIEW
from kpa_spark.spark.files import shown

log = logging.getLogger(__name__)


class Desk:
    """The run at `path`, with the edits and codes in `folder`, which lies beside it."""

    def __init__(self, path: str, out: str | None = None, overwrite: bool = False) -> None:
        self.run, self._out, self._overwrite = Edited(path), out, overwrite
        self._path, self._lock = Path(shown(self.run.tables.folder)), threading.Lock()
        self.folder = self._path.with_name(f"{self._path.name}-review")
        self.run.tables.files.make_folder(str(self.folder))
        # A digest of the files that `run` was last made from.
        self.version = ""
        self.finished: Path | None = None
        with self.held():
            for warning in self.run.plan.warnings():
                log.warning(warning)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Within it, `run` is as the files have it. Another server may have changed them."""
        with self._lock, filelock.FileLock(self.folder / ".lock"):
            if self.version != self._saved():
                files, review, audit = (
                    self.run.tables.files,
                    self.folder / REVIEW,
                    self.folder / AUDIT,
                )
                edits = read_edits(files, str(review)) if review.exists() else []
                codes = (
                    read_codes(files, str(audit)) if audit.exists() else self.run.earlier_codes()
                )
                self.run.update(edits, codes)
                self.version = self._saved()
            yield

    def edit(self, edit: Edit) -> None:
        edits = [*self.run.edits, edit.checked()]
        for skipped, fault in self.run.planned(edits, self.run.codes).skipped:
            if skipped is edit:
                raise InputError(f"That cannot be done, since {fault}.")
        self._save(edits, self.run.codes)

    def undo(self, seen: int) -> None:
        """The last edit, if the tab has `seen` as many as there are."""
        run = self.run
        if seen != len(run.edits):
            raise InputError("The edits have changed in another tab. Look at them, and undo again.")
        plan = run.planned(edits := run.edits[:-1], run.codes)
        # A code that was given to a merged point says nothing of either part on its own.
        parted = {key for key in run.plan.points if plan.parts(key) != run.plan.parts(key)}
        codes = {}
        for arg_id, (ids, offered, place) in run.codes.items():
            group = run.groups_of[arg_id]
            merged = {key[2] for own in parted if own[:2] == group for key in run.plan.parts(own)}
            lost = merged if not merged <= {*offered} else set()
            ids = tuple(own for own in ids if (*group, own) in plan.targets)
            if left := tuple(own for own in offered if own not in lost):
                codes[arg_id] = Code(ids, left, place)
        self._save(edits, codes)

    def code(self, arg_id: str, ids: list[str], offered: list[str]) -> None:
        code = Code(tuple(sorted(ids)), tuple(sorted(offered)), "The page")
        plan = self.run.planned(self.run.edits, codes := self.run.codes | {arg_id: code})
        if arg_id not in self.run.groups_of:
            raise InputError(f"There is no answer {arg_id!r}.")
        plan.resolved(arg_id, code)
        self._save(self.run.edits, codes)

    def finish(self) -> Path:
        """Without an `out`, in the first free folder beside the run."""
        names = (f"{self._path}-reviewed{f'-{n}' * (n > 1)}" for n in count(1))
        out = self._out or next(name for name in names if not os.path.exists(name))
        publish(self.run, out, self._overwrite or self.finished is not None)
        self.finished = Path(out).absolute()
        return self.finished

    def _save(self, edits: list[Edit], codes: dict[str, Code]) -> None:
        # A failure of the model must leave nothing behind that fails again at every start.
        self.version = ""
        self.run.update(edits, codes)
        self._write(AUDIT, CODE_COLUMNS, code_rows(codes))
        self._write(REVIEW, EDIT_COLUMNS, (edit[:-1] for edit in edits))
        self.version = self._saved()

    def _write(self, name: str, columns: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
        with (unfinished := self.folder / f".{name}").open("wb") as file:
            file.write(csv_text(columns, rows).encode())
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(self.folder / name)

    def _saved(self) -> str:
        paths = (self.folder / name for name in (REVIEW, AUDIT))
        return digest([path.exists() and path.read_bytes().hex() for path in paths])
