"""The commands in the manual work.

A block marked `sh` or `python` in a guide is run as it stands. One marked `bash` needs what only a
reader has, such as a cluster or a file of their own, so just its flags are checked.
"""

import argparse
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from conftest import EXAMPLES, read_csv, write_csv

from kpa_spark.cli import main

ROOT = EXAMPLES.parent
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("kpa_spark/**/README.md")]
# Each takes a minute or more, so some are left to the night.
GUIDES = [
    *(pytest.param(name, marks=pytest.mark.slow) for name in ("survey", "crawl", "review")),
    *(
        pytest.param(name, marks=pytest.mark.nightly)
        for name in ("debate", "languages", "scheduling", "wording", "warrants")
    ),
]


def blocks(page, kinds):
    return re.findall(rf"^```(?:{kinds})\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page, kinds):
    return [
        line for block in blocks(page, kinds) for line in block.replace("\\\n", "").splitlines()
    ]


@pytest.fixture
def placed(tmp_path, monkeypatch):
    """Moves a text's `runs` folder out of the clone."""
    monkeypatch.chdir(ROOT)
    return lambda text: re.sub(r"\bruns\b", str(tmp_path), text)


def test_every_command_shown_has_valid_flags(monkeypatch):
    parse, checked = argparse.ArgumentParser.parse_args, []
    monkeypatch.setattr(
        argparse.ArgumentParser,
        "parse_args",
        lambda parser, words: argparse.Namespace(
            run=lambda _: checked.append(parse(parser, words))
        ),
    )
    for line in (line for page in PAGES for line in commands(page, "sh|bash")):
        if line.removeprefix(".venv/bin/").startswith("kpa "):
            assert main(shlex.split(line, comments=True)[1:]) == 0, line
    assert len(checked) > 40


@pytest.mark.parametrize("guide", GUIDES)
@pytest.mark.usefixtures("frees_models")
def test_a_guide_can_be_followed(kpa, placed, tmp_path, guide):
    for line in map(placed, commands(ROOT / "docs" / f"{guide}.md", "sh")):
        if not line.startswith("kpa "):
            subprocess.run(line, shell=True, check=True)
            continue
        status, _, messages = kpa(*(words := shlex.split(line))[1:])
        assert status == 0, f"{line}\n{messages}"
        if "--size" in words:  # The reader's part of an audit.
            sample = Path(words[words.index("--out") + 1], "audit.csv")
            write_csv(sample, [row | {"key_point_ids": "none"} for row in read_csv(sample)])
    assert list(tmp_path.glob("*/report.html"))


@pytest.mark.parametrize(
    "page",
    [
        pytest.param("README.md", marks=pytest.mark.slow),
        pytest.param("docs/python.md", marks=pytest.mark.nightly),
    ],
)
def test_the_python_shown_runs(spark, placed, capsys, page):
    exec(placed("\n".join(blocks(ROOT / page, "python"))), {})
    assert "key_point" in capsys.readouterr().out
