"""Runs that are killed, overlap, or meet a full disk."""

import json
import os
import random
import shutil
import signal
import subprocess
import time
from itertools import pairwise

import pytest
from conftest import BIN, ENVIRONMENT, read_csv, write_csv

from kpa_spark.errors import WORK_FOLDER, DiskFullError, InputError, errors_from_executors
from kpa_spark.io import lock
from kpa_spark.io.files import Files
from kpa_spark.io.run_folder import RunFolder
from kpa_spark.stages.worker import Worker

FLAGS = ["--chunk-pairs", "8", "--no-cascade", "--log-format", "json"]


@pytest.fixture(scope="module")
def whole(phones, tmp_path_factory):
    """An input, the folder of its uninterrupted run, and the seconds after each line of its log."""
    folder = tmp_path_factory.mktemp("faults")
    path = write_csv(folder / "in.csv", [r for r in read_csv(phones) if r["stance"] == "1"][:24])
    with start(path, folder / "whole") as process:
        lines = list(map(json.loads, process.stderr))
    assert process.returncode == 0
    lines.append({"seconds": lines[-1]["seconds"] + 3})
    return (
        path,
        folder / "whole",
        [(a["message"], b["seconds"] - a["seconds"]) for a, b in pairwise(lines)],
    )


def start(path, out):
    command = [BIN / "kpa", "summarize", path, "--out", out, *FLAGS]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=ENVIRONMENT, text=True, start_new_session=True, **pipes)


def kill_and_rerun(kpa, whole, out, line, delay):
    path, expected, _ = whole
    with start(path, out) as process:
        for _ in range(line + 1):
            process.stderr.readline()
        time.sleep(delay)
        os.killpg(process.pid, signal.SIGKILL)
    # Only a run that was complete when it was killed may look so.
    if (out / "manifest.json").exists():
        assert all((out / name).exists() for name in manifest_of(out)["outputs"])
        assert (out / "summary.csv").read_bytes() == (expected / "summary.csv").read_bytes()

    status, _, err = kpa("summarize", path, "--out", out, *FLAGS)

    assert status == 0, err
    for name in ("summary.csv", "unmatched.csv"):
        assert (out / name).read_bytes() == (expected / name).read_bytes()
    assert {path.name for path in out.iterdir()} == {path.name for path in expected.iterdir()}
    assert manifest_of(out)["counts"] == manifest_of(expected)["counts"]
    return manifest_of(out)["reused_stages"]


def manifest_of(folder):
    return json.loads((folder / "manifest.json").read_text())


def line_of(whole, message):
    return next(at for at, (text, _) in enumerate(whole[2]) if text.startswith(message))


def test_a_run_goes_on_from_its_last_stage(kpa, whole, tmp_path):
    reused = kill_and_rerun(kpa, whole, tmp_path / "out", line_of(whole, "encode"), 0.5)
    assert reused == ["sentences", "duplicates"]


def test_a_run_goes_on_from_its_last_chunk(kpa, whole, tmp_path, monkeypatch):
    logits, counters = Worker.logits, []

    def counted(self, *arguments):
        column = logits(self, *arguments)
        return lambda calls: counters.append(calls) or column(calls)

    monkeypatch.setattr("kpa_spark.stages.score.Worker.logits", counted)
    reused = kill_and_rerun(kpa, whole, tmp_path / "out", line_of(whole, "chunk 2 of"), 0)
    assert reused[:6] == ["sentences", "duplicates", "encode", "select", "prune", "score"]
    assert counters[0].value == 0 < sum(counter.value for counter in counters)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_a_kill_at_any_moment_loses_nothing(kpa, whole, tmp_path, seed):
    # Drawn by stage and not by time, or most would fall into loading the models.
    lines, rng = whole[2], random.Random(seed)
    line = int((seed + rng.random()) / 20 * len(lines))
    kill_and_rerun(kpa, whole, tmp_path / "out", line, rng.random() * lines[line][1])


def publish(spark, out, name, overwrite=False):
    with RunFolder(spark, str(out), overwrite) as folder:
        if folder.begin(name, ["a.csv", "b.csv"]):
            for file in ("a.csv", "b.csv", f"only-{name}.csv"):
                folder.add_file(file, name)
            folder.publish({"fingerprint": name})


def test_a_kill_between_any_two_moves_shows_one_whole_result_or_none(spark, tmp_path, monkeypatch):
    out, move, states = tmp_path / "out", Files.move, []
    publish(spark, out, "old")

    def copied_first(self, path, destination):
        states.append(shutil.copytree(out, tmp_path / str(len(states))))
        move(self, path, destination)

    with monkeypatch.context() as patch:
        patch.setattr(Files, "move", copied_first)
        publish(spark, out, "new", overwrite=True)

    assert [(state / "manifest.json").exists() for state in states] == [True] + [False] * 7
    for state in states:
        publish(spark, state, "new", overwrite=True)
        files = {path.name: path.read_text() for path in state.iterdir()}
        assert files.pop("manifest.json")
        assert files == dict.fromkeys(["a.csv", "b.csv", "only-new.csv"], "new")


def test_the_work_of_another_run_is_not_reused(spark, tmp_path):
    def attempt(fingerprint, value):
        with RunFolder(spark, str(tmp_path)) as folder:
            folder.begin(fingerprint)
            raise KeyboardInterrupt(folder.store("t", spark.range(value, value + 1)).first().id)

    for fingerprint, value, expected in (("a", 1, "1"), ("b", 2, "2"), ("a", 3, "1")):
        with pytest.raises(KeyboardInterrupt, match=expected):
            attempt(fingerprint, value)


def test_a_file_that_no_run_wrote_is_never_replaced(spark, tmp_path):
    (tmp_path / "a.csv").write_text("mine")
    with pytest.raises(InputError, match=r"a\.csv is in the way"):
        publish(spark, tmp_path, "new", overwrite=True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.csv", "mine")]


def test_overwriting_with_the_same_run_only_mends_an_edit(spark, tmp_path):
    publish(spark, tmp_path, "same")
    written = (tmp_path / "b.csv").stat().st_ino
    publish(spark, tmp_path, "same", overwrite=True)
    assert (tmp_path / "b.csv").stat().st_ino == written
    (tmp_path / "a.csv").write_text("edited")
    publish(spark, tmp_path, "same", overwrite=True)
    assert (tmp_path / "a.csv").read_text() == "same"


def test_a_folder_in_use_is_refused(kpa, spark, phones, tmp_path):
    with RunFolder(spark, str(tmp_path)) as folder:
        folder.add_file("a.csv", "first")
        status, _, err = kpa("summarize", phones, "--out", tmp_path, "--overwrite")
        folder.publish({"fingerprint": "f"})
    assert (status, "in use by another run" in err) == (2, True)
    assert (tmp_path / "a.csv").read_text() == "first"


def test_a_lease_holds_while_its_run_lives_and_no_longer(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "BEAT_SECONDS", 0.2)
    files, work = Files(spark), str(tmp_path / WORK_FOLDER)
    first = lock._Lease(files, work)
    with pytest.raises(InputError, match="in use"):
        lock._Lease(files, work)
    first._stop.set()
    first._thread.join()
    second = lock._Lease(files, work)
    second.check()
    with pytest.raises(InputError, match="another took over"):
        first.check()
    second.release()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="this system has no /dev/full")
def test_a_full_disk_is_named(spark, tmp_path):
    (tmp_path / "full").symlink_to("/dev/full")
    with pytest.raises(DiskFullError, match="Free some space"), errors_from_executors():
        Files(spark).write_text(str(tmp_path / "full"), "text")
