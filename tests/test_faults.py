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
from kpa_spark.runs import lock
from kpa_spark.runs.folder import RunFolder
from kpa_spark.spark.files import Files
from kpa_spark.spark.worker import Worker

BALANCED, FAST = ["--chunk-pairs", "8", "--no-cascade"], ["--profile", "fast"]


@pytest.fixture(scope="module")
def small(phones, tmp_path_factory):
    rows = [row for row in read_csv(phones) if row["stance"] == "1"][:16]
    return write_csv(tmp_path_factory.mktemp("faults") / "in.csv", rows)


@pytest.fixture(scope="module")
def whole(small):
    """The folder of an uninterrupted run, and the seconds after each line of its log."""
    with start(small, small.with_name("whole"), FAST) as process:
        times = [json.loads(line)["seconds"] for line in process.stderr]
    assert process.returncode == 0
    return small.with_name("whole"), [b - a for a, b in pairwise([*times, times[-1] + 2.5])]


def start(path, out, flags):
    command = [BIN / "kpa", "summarize", path, "--out", out, "--log-format", "json", *flags]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=ENVIRONMENT, text=True, start_new_session=True, **pipes)


def manifest_of(folder):
    return json.loads((folder / "manifest.json").read_text())


def assert_same_result(out, expected):
    for name in ("summary.csv", "unmatched.csv"):
        assert (out / name).read_bytes() == (expected / name).read_bytes()
    assert all((out / name).exists() for name in manifest_of(expected)["outputs"])
    assert manifest_of(out)["counts"] == manifest_of(expected)["counts"]


def test_a_run_goes_on_from_its_last_stage_and_chunk(kpa, small, tmp_path, monkeypatch):
    out, expected, logits, counters = tmp_path / "out", tmp_path / "whole", Worker.logits, []
    for moment in ("encode", "chunk 2 of"):
        with start(small, out, BALANCED) as process:
            assert any(json.loads(line)["message"].startswith(moment) for line in process.stderr)
            os.killpg(process.pid, signal.SIGKILL)
        assert [path.name for path in out.iterdir()] == [WORK_FOLDER]
    assert kpa("summarize", small, "--out", expected, *BALANCED)[0] == 0

    def counted(self, *arguments):
        column = logits(self, *arguments)
        return lambda calls: counters.append(calls) or column(calls)

    monkeypatch.setattr(Worker, "logits", counted)
    assert kpa("summarize", small, "--out", out, *BALANCED)[0] == 0

    assert_same_result(out, expected)
    stages = ["sentences", "duplicates", "encode", "select", "prune", "score"]
    assert manifest_of(out)["reused_stages"] == stages
    assert counters[0].value == 0 < sum(counter.value for counter in counters)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_a_kill_at_any_moment_loses_nothing(kpa, small, whole, tmp_path, seed):
    out, (expected, seconds), rng = tmp_path / "out", whole, random.Random(seed)
    # Drawn by stage and not by time, or most would fall into starting up.
    line = int((seed + rng.random()) / 20 * len(seconds))
    with start(small, out, FAST) as process:
        for _ in range(line + 1):
            process.stderr.readline()
        time.sleep(rng.random() * seconds[line])
        os.killpg(process.pid, signal.SIGKILL)
    if (out / "manifest.json").exists():
        assert_same_result(out, expected)

    assert kpa("summarize", small, "--out", out, *FAST)[0] == 0

    assert_same_result(out, expected)
    assert not (out / WORK_FOLDER).exists()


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
    files, work = Files(spark), f"file:{tmp_path / WORK_FOLDER}"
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
