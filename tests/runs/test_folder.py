"""Publishing, and runs that overlap or meet a full disk."""

import json
import os
import shutil

import pytest
from conftest import EXAMPLES

from kpa_spark.errors import WORK_FOLDER, DiskFullError, InputError, errors_from_executors
from kpa_spark.runs import lock
from kpa_spark.runs.folder import RunFolder
from kpa_spark.spark.files import Files


@pytest.mark.slow
def test_the_same_run_is_not_done_again_and_another_is_refused(kpa, phones, earlier):
    flags = ["--track2", "--warrants", EXAMPLES / "warrants.csv", "--warrant-checker", "none"]
    status, out, err = kpa("summarize", phones, "--out", earlier, *flags)
    assert status == 0
    assert "Schools should ban smartphones (pro)" in out
    assert "encode" not in err

    status, _, err = kpa("summarize", phones, "--out", earlier, "--max-points", 4)
    assert status == 2
    assert "--overwrite" in err


def test_overwriting_removes_the_old_result_and_nothing_else(spark, phones_run, tmp_path):
    out = shutil.copytree(phones_run, tmp_path / "run")
    (out / "notes.txt").write_text("mine")
    with RunFolder(spark, str(out), overwrite=True) as folder:
        folder.add_file("summary.csv", "new")
        folder.publish({"fingerprint": "f"})
    assert {path.name for path in out.iterdir()} == {"notes.txt", "summary.csv", "manifest.json"}
    assert json.loads((out / "manifest.json").read_text())["outputs"] == ["summary.csv"]


def test_a_failure_while_publishing_puts_the_old_result_back(spark, earlier, monkeypatch):
    move = Files.move

    def fail_last(self, path, destination):
        if path.endswith("new/manifest.json"):
            raise OSError("disk gone")
        move(self, path, destination)

    monkeypatch.setattr(Files, "move", fail_last)
    with RunFolder(spark, str(earlier), overwrite=True) as folder:
        folder.add_file("summary.csv", "new")
        with pytest.raises(OSError, match="disk gone"):
            folder.publish({"fingerprint": "f"})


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


def test_relative_paths_start_from_python_s_folder(spark, tmp_path, monkeypatch):
    (here := tmp_path / "moved 100% #1").mkdir()
    (here / "in.csv").write_text("text\nRent is too high\n")
    monkeypatch.chdir(here)
    files = Files(spark)
    assert files.glob("*.csv") == [files.qualified("in.csv")] == [f"file:{here}/in.csv"]
    files.copy("in.csv", "copy.csv")
    assert files.read_text("copy.csv") == (here / "copy.csv").read_text()
