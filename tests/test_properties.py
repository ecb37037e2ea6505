"""What holds of every parser and text rule for any input. `make test-nightly` tries far more."""

import contextlib
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kpa_spark.config import Input
from kpa_spark.errors import InputError
from kpa_spark.inputs.arguments import argument_columns
from kpa_spark.inputs.formats.kinds import records_of
from kpa_spark.inputs.formats.records import decode
from kpa_spark.prepare.text.language import other_language
from kpa_spark.prepare.text.markup import mask
from kpa_spark.prepare.text.splitting import split
from kpa_spark.prepare.text.wording import stretches
from kpa_spark.runs.redaction import MASK, redact, redact_parts

COLUMNS = argument_columns(Input())


def of_parts(*parts):
    return st.lists(st.sampled_from(parts) | st.text(max_size=2), max_size=30).map("".join)


TABLES = of_parts(*'",;\t\n\r\\ 1', '""', '","', "\r\n", "text", "Why so?", "Response", "§")
PROSE = of_parts(
    *".,;!?>*-\n ()@", "Buses", " are late", " and ", "<b>", "<p>", "&amp;", "1. ", "Hi"
)
VALUES = st.recursive(
    st.none() | st.integers() | st.sampled_from(["The pool is cold", "a1", ""]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["text", "id", "data", "columns", "0", "a.b"]), inner)
    ),
)


def parse(data, kind):
    with contextlib.suppress(InputError):
        return list(records_of([data], kind, COLUMNS, "in"))


def any_file_is_read_or_refused(content, kind):
    lines = [record.line for record in parse(content.encode(), kind) or []]
    assert lines == sorted(lines)


def no_row_is_unaccounted_for(content):
    head = "id,text\n" + "1,Buses are late\n" * 70
    if (records := parse((head + content).encode(), "csv")) is not None:
        seen = "".join(own.raw or own.values["id"] + own.values["text"] for own in records)
        assert seen.count("§") == content.count("§")


def any_json_gives_text_or_is_refused(value, as_lines):
    content = "\n".join(map(json.dumps, [value] * (1 + as_lines)))
    for record in parse(content.encode(), "json") or []:
        assert all(cell is None or isinstance(cell, str) for cell in record.values.values())


def chunks_do_not_change_the_lines(text, cut, encoding):
    data = f"id,text\n{text}".encode(encoding)
    lines = list(decode([data[:cut], data[cut:]], "in", encoding))
    assert "".join(lines) == f"id,text\n{text}"


def offsets_point_at_the_text(text):
    sentences, masked = split(text), mask(text)
    assert len(masked) == len(text)
    edges = [edge for own in sentences for edge in own[:2]]
    assert edges == sorted(edges)
    for start, end, sentence in sentences:
        assert masked[start:end].replace("\0", "") == sentence
        assert all(stretch in " ".join(sentence.split()) for stretch in stretches(sentence))
    assert other_language(text) != "en"


def a_number_is_masked_wherever_it_is_cut(before, after, cut):
    text = f"{before} x 07700 900123 x {after}"
    assert MASK in redact(text)
    assert not re.search("7700|900123", "".join(redact_parts(text, [len(before) + cut])))


PROPERTIES = {
    any_file_is_read_or_refused: (TABLES, st.sampled_from(["csv", "tsv", "txt", "json"])),
    no_row_is_unaccounted_for: (TABLES,),
    any_json_gives_text_or_is_refused: (VALUES, st.booleans()),
    chunks_do_not_change_the_lines: (
        TABLES,
        st.integers(0, 60),
        st.sampled_from(["utf-8", "utf-16"]),
    ),
    offsets_point_at_the_text: (PROSE,),
    a_number_is_masked_wherever_it_is_cut: (PROSE, PROSE, st.integers(0, 18)),
}


@pytest.mark.parametrize("examples", [100, pytest.param(10_000, marks=pytest.mark.nightly)])
@pytest.mark.parametrize("holds", PROPERTIES)
def test_property(holds, examples):
    @settings(max_examples=examples)
    @given(st.tuples(*PROPERTIES[holds]))
    def check(arguments):
        holds(*arguments)

    check()
