"""Runs that are killed."""

import json
import os
import random
import signal
import subprocess
import time
from itertools import pairwise

import pytest
from conftest import BIN, ENVIRONMENT, EXAMPLES, read_csv, write_csv

from kpa_spark.errors import WORK_FOLDER
from kpa_spark.runs import store

BALANCED = ["--key-points", EXAMPLES / "key_points.csv", "--pruning", "none", "--chunk-pairs", "16"]
FAST = ["--profile", "fast"]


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


@pytest.mark.slow
def test_a_run_goes_on_from_its_last_stage_and_chunk(kpa, small, tmp_path, monkeypatch):
    out, expected, written, write = tmp_path / "out", tmp_path / "whole", [], store.write_table
    with start(small, out, BALANCED) as process:
        assert any(json.loads(line)["message"].startswith("chunk 2 of") for line in process.stderr)
        os.killpg(process.pid, signal.SIGKILL)
    assert [path.name for path in out.iterdir()] == [WORK_FOLDER]
    assert kpa("summarize", small, "--out", expected, *BALANCED)[0] == 0

    def noted(path, *arguments, **measures):
        written.append(path.split("/")[-2])
        return write(path, *arguments, **measures)

    monkeypatch.setattr(store, "write_table", noted)
    assert kpa("summarize", small, "--out", out, *BALANCED)[0] == 0

    assert_same_result(out, expected)
    stages = ["sentences", "duplicates", "stance", "encode", "select", "prune", "score"]
    assert manifest_of(out)["reused_stages"] == stages
    assert written[:2] == ["rows", "pairs-1"]


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(seed, marks=pytest.mark.slow if seed in (7, 13, 19) else pytest.mark.nightly)
        for seed in range(20)
    ],
)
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
