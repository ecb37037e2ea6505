import subprocess

import pytest
from conftest import BIN, ENVIRONMENT

from kpa_spark import errors
from kpa_spark.cli import checks
from kpa_spark.errors import InputError


def test_a_sound_install_passes(kpa):
    status, printed, _ = kpa("doctor")
    assert status == 0
    assert [line.split()[1] for line in printed.splitlines()][:4] == [
        "Java",
        "Spark",
        "GPU",
        "Models",
    ]
    assert "ran a Python task" in printed


@pytest.mark.slow
def test_each_fault_comes_with_its_fix(tmp_path):
    broken = ENVIRONMENT | {"PYSPARK_PYTHON": "false", "KPA_MODELS": str(tmp_path)}
    done = subprocess.run([BIN / "kpa", "doctor"], env=broken, capture_output=True, text=True)
    failed = {line.split()[1]: line for line in done.stdout.splitlines() if "FAILS" in line}
    assert (done.returncode, list(failed)) == (2, ["Spark", "Models"])
    assert "Set PYSPARK_PYTHON=" in failed["Spark"]
    assert "kpa models bundle" in failed["Models"]


def test_an_old_java_is_named(tmp_path, monkeypatch):
    (java := tmp_path / "java").write_text("#!/bin/sh\necho 'openjdk version \"1.8.0_9\"' >&2\n")
    java.chmod(0o755)
    monkeypatch.setattr(checks, "find_java", lambda: str(java))
    verdict, text = checks.java()
    assert (verdict, "1.8.0_9" in text, "apt-get install" in text) == (checks.FAILS, True, True)


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(errors.EXTRAS, "plot", "no_such_module")
    with pytest.raises(InputError, match=r"pip install .*'kpa-spark\[plot\]'"):
        errors.require_extra("plot", "A plot")
