import json

import pytest
from conftest import read_csv, write_csv

from kpa_spark.prepare.text.splitting import split
from kpa_spark.runs.masks import Mask
from kpa_spark.runs.redaction import redact


@pytest.mark.parametrize(
    "private",
    [
        "07700900123,07700900456",
        "555-123-4567ext",
        "790-4500",
        "0800-123400",
        "+49 30 901820",
        "(512) 555-0100 555-0101",
        "612 345 678",
        "kim&#64;example.org",
        "kim [at] example.org",
    ],
)
def test_numbers_and_addresses_are_masked(private):
    masked = redact(f"Ring {private} now")
    assert masked.startswith("Ring [redacted]")
    assert not any(map(str.isdigit, masked))


@pytest.mark.parametrize(
    "text", ["2019-2024", "1,250,000", "500-1000", "case 2024/01234", "2026-01-05"]
)
def test_other_numbers_stay(text):
    assert redact(text) == text


def test_no_sentence_ends_within_an_address():
    assert len(split("Write to Kim.Lee@Example.Org about the buses")) == 1


def test_labels_stay_apart_and_ids_whole():
    rows = [{"topic": f"Line 0800 12340{n}", "arg_id": "07700900123"} for n in (1, 2, 1)]
    shown = Mask()(rows)
    assert [row["topic"] for row in shown] == [f"Line [redacted]{n}" for n in ("", " (2)", "")]
    assert shown[0]["arg_id"] == "07700900123"
    assert Mask()({"arg_id": "kim@example.org"}) == {"arg_id": "[redacted]"}


@pytest.mark.slow
def test_a_redacted_run_keeps_its_topics_apart_and_leaks_nothing(kpa, tmp_path):
    said = {"Helpline 0800 123401": "Buses are too slow", "Helpline 0800 123402": "Rents are high"}
    path = write_csv(tmp_path / "in.csv", [{"topic": t, "text": s} for t, s in said.items()])
    path.write_text(path.read_text() + "17,07700900999,Late, and dirty\n")
    out, flags = tmp_path / "out", ["--profile", "fast", "--redact"]

    status, *printed = kpa("summarize", path, "--out", out, *flags)
    assert (status, kpa("report", out)[0]) == (0, 0)

    points = [(row["topic"], row["key_point"]) for row in read_csv(out / "summary.csv")]
    assert points == [
        ("Helpline [redacted]", "Buses are too slow"),
        ("Helpline [redacted] (2)", "Rents are high"),
    ]
    page = (out / "summary.md").read_text()
    assert page.index("Buses are too slow") < page.index("(2") < page.index("Rents are high")
    files = [p.read_text() for p in out.iterdir() if p.suffix in (".csv", ".json", ".md", ".html")]
    assert not any("12340" in text or "900999" in text for text in [*files, *printed])
    assert json.loads((out / "manifest.json").read_text())["counts"]["rows_rejected"] == 1

    write_csv(path, [{"id": "kim@example.org", "text": text} for text in said.values()])
    status, _, err = kpa("summarize", path, "--out", tmp_path / "other", *flags)
    assert (status, "Duplicate id '[redacted]'" in err) == (2, True)
