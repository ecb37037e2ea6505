import json
import re
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest
from conftest import BIN, contents, read_csv, write_csv
from hypothesis import given
from hypothesis import strategies as st
from servers import free_ports, running, wait_for

import kpa_spark
from kpa_spark.config import load_settings
from kpa_spark.errors import InputError, ServerError
from kpa_spark.matching.local import GroupMatcher
from kpa_spark.matching.matcher import open_matcher
from kpa_spark.models.folder import open_model
from kpa_spark.models.form import form_model
from kpa_spark.schema import QUOTED, WRITTEN, KeyPoint, generated_id
from kpa_spark.selection.clusters import Sample
from kpa_spark.selection.llm.questions import Proposal, Question, questions
from kpa_spark.selection.llm.server import Server
from kpa_spark.selection.naming import Namer
from kpa_spark.selection.revise import revise
from kpa_spark.spark.worker import Worker
from kpa_spark.warrants import attach

KEY = "sk-test-0123456789"
SAID = {
    "The rent is like way too high here": [
        "The rent is like way too high here.",
        "Rents have become far too high.",
        "I cannot afford my rent any more, mail me at ann@example.org.",
        "Rent is too expensive in this town.",
    ],
    "We need more buses": [
        "We need more buses.",
        "Buses should come more often.",
        "Run more buses in the evening.",
    ],
    "Buses are too rare": ["Buses are too rare.", "There are too few buses."],
}
RENT, BUSES, RARE = POINTS = [
    KeyPoint("", "", generated_id("", "", name), name, None, "a", "\n".join(own), None, QUOTED)
    for name, own in SAID.items()
]


def completion(text):
    body = {"choices": [{"message": {"content": text}}]}
    return 200, json.dumps(body | {"usage": {"prompt_tokens": 7, "completion_tokens": 2}})


def helpful(prompt):
    items = re.findall(r"^(\d+)\. (.*)$", prompt, re.MULTILINE)
    rent, other = ("Rents are too high", "Dogs bark at night")
    if "headings" in prompt or "earlier" in prompt:
        rent, other = ("Housing costs", "Buses") if "headings" in prompt else ("new", "new")
    return completion("\n".join(f"{n}. {rent if 'ent ' in said else other}" for n, said in items))


@contextmanager
def mock(*answers):
    """Gives each answer in turn, and the last from then on. Yields its address and the requests."""
    seen, waiting = [], list(answers)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            seen.append((prompt := body["messages"][0]["content"], self.headers["Authorization"]))
            answer = waiting.pop(0) if len(waiting) > 1 else waiting[0]
            status, text = answer(prompt) if callable(answer) else answer
            self.send_response(status)
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1", seen, waiting
        finally:
            server.shutdown()


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


def propose(url, store, **options):
    settings = load_settings(None, {"llm_url": url, "llm_model": "m", **options}).resolved(False)
    return Server(settings).propose(POINTS, store)


def test_a_group_takes_as_many_calls_whatever_its_number_of_key_points():
    calls = [len(list(questions(POINTS * times, True, str))) for times in (2, 10, 100)]
    assert calls == [6, 6, 6]
    own = [point._replace(source_arg_id=None) for point in POINTS]
    assert [question.field for question in questions(own, True, str)] == ["theme"]
    assert "wording" not in {question.field for question in questions(POINTS, False, str)}


def test_only_the_valid_lines_of_a_reply_count():
    reply = (
        'Sure!\n**1.** "rents are too high."\n2. See evil.example/buses\n3) =1+1\n9. No such item'
    )
    assert Question("wording", POINTS, "").answers(reply) == {RENT: "Rents are too high"}
    repeats = Question("repeats", POINTS, "").answers("1. 1\n2. new\n3. 2")
    assert repeats == {BUSES: None, RARE: BUSES.key_point_id}


@given(st.sampled_from(Proposal._fields), st.lists(st.sampled_from(["1. ", "\n", "2"]) | st.text()))
def test_any_reply_gives_short_plain_answers_or_none(field, parts):
    for answer in Question(field, POINTS, "").answers("".join(parts)).values():
        assert answer is None or re.fullmatch(r"[^\n<>@:=]{1,700}", answer)


def test_a_rate_limit_and_a_time_out_are_retried_and_nothing_is_paid_twice(store):
    def slow(prompt):
        time.sleep(1.5)
        return helpful(prompt)

    with mock((429, "{}"), slow, (503, "{}"), helpful) as (url, seen, _):
        proposals, counts = propose(url, store, llm_timeout=1, redact=True)
        sent = len(seen)
        assert propose(url, store, redact=True) == (proposals, counts)
    assert proposals[RENT] == Proposal("Rents are too high", None, "Housing costs")
    assert (counts["llm_calls"], counts["llm_unusable_replies"], counts["llm_tokens_sent"]) == (
        5,
        0,
        35,
    )
    assert len(seen) == sent >= 5 + 3
    assert {header for _, header in seen} == {f"Bearer {KEY}"}
    assert "[redacted]" in str(seen)
    assert "ann@" not in str(seen)


def test_unusable_replies_are_counted_and_reported(store, caplog):
    faults = (
        (200, "<html>"),
        (200, '{"choices": []}'),
        completion(None),
        (400, '{"error": {"message": "too long"}}'),
    )
    with mock(*faults, helpful) as (url, *_):
        assert propose(url, store)[1]["llm_unusable_replies"] == 4
    assert "4 of the LLM's 5 replies were unusable" in caplog.text
    assert "too long" in caplog.text


@pytest.mark.parametrize(
    ("status", "fix"),
    [(401, "Set OPENAI_API_KEY"), (404, "--llm-url"), (400, "--llm-model"), (500, "runs")],
)
def test_a_server_s_error_names_the_fix_and_never_the_key(store, status, fix):
    with (
        mock((status, f'"not with {KEY}"')) as (url, *_),
        pytest.raises(ServerError, match=fix) as error,
    ):
        propose(url, store)
    assert KEY not in str(error.value)


@pytest.mark.parametrize(
    "options",
    [
        {"llm_url": "http://localhost/v1"},
        {"llm_url": "localhost:8000", "llm_model": "m"},
        {"llm_url": f"http://me:{KEY}@localhost/v1", "llm_model": "m"},
        {"llm_url": f"http://localhost/v1?key={KEY}", "llm_model": "m"},
    ],
)
def test_an_address_needs_a_model_and_may_hold_no_secret(options):
    with pytest.raises(InputError, match="llm_url") as error:
        load_settings(None, options)
    assert KEY not in str(error.value)


def revised(proposals):
    worker, texts = Worker("cpu", "full"), [text for own in SAID.values() for text in own]
    matcher = GroupMatcher.load(worker, "", False, open_matcher("roberta"))
    sample = Sample(texts, matcher.vectors(texts), np.ones(len(texts)), np.arange(len(texts)))
    said = {point.key_point_id: proposals.get(point, Proposal()) for point in POINTS}
    found = revise(
        POINTS,
        said,
        sample,
        matcher,
        Namer.fitted(worker.cross_encoder(form_model()), open_model("writer")),
    )
    return [(point.key_point, point.wording) for point in found]


def test_a_true_wording_and_a_true_merge_are_taken():
    found = revised(
        {RENT: Proposal("Rents are too high"), RARE: Proposal(repeats=BUSES.key_point_id)}
    )
    assert found == [("Rents are too high", WRITTEN), (BUSES.key_point, QUOTED)]


@pytest.mark.parametrize(
    "wording", ["Rents are not too high", "Everyone supports the mayor", "Things should improve"]
)
def test_what_the_writers_did_not_say_is_turned_down(wording):
    found = revised({RENT: Proposal(wording), BUSES: Proposal(repeats=RENT.key_point_id)})
    assert found[:2] == [(RENT.key_point, QUOTED), (BUSES.key_point, QUOTED)]


@pytest.fixture
def answers(tmp_path):
    rows = [{"text": text} for own in SAID.values() for text in own]
    return write_csv(tmp_path / "answers.csv", rows)


@pytest.mark.slow
def test_a_run_goes_on_after_the_server_was_down_and_asks_nothing_twice(kpa, answers, tmp_path):
    out = tmp_path / "out"
    with mock(helpful, (503, "{}")) as (url, seen, waiting):
        command = ("summarize", answers, "--out", out, "--llm-url", url, "--llm-model", "m")
        assert "calls expected to the LLM" in kpa(*command, "--dry-run")[1]
        assert not seen
        status, _, messages = kpa(*command)
        assert (status, "does not answer" in messages) == (1, True)
        stored, before, waiting[:] = contents(out), len(seen), [helpful]
        status, *printed = kpa(*command)
    manifest = json.loads((out / "manifest.json").read_text())
    assert status == 0
    assert {"encode", "select"} <= set(manifest["reused_stages"])
    assert len(seen) - before == manifest["counts"]["llm_calls"] - 1
    summary = read_csv(out / "summary.csv")
    assert "Buses" in {row["theme"] for row in summary}
    assert "Dogs bark at night" not in {row["key_point"] for row in summary}
    assert KEY not in str([stored, contents(out), messages, printed])


@pytest.mark.slow
def test_a_real_server_answers_every_question(store, tmp_path):
    [port], log, model = free_ports(1), tmp_path / "log", "HuggingFaceTB/SmolLM2-135M-Instruct"
    address = ["--host", "127.0.0.1", "--port", port, "--dtype", "float32"]
    with running([BIN / "transformers", "serve", model, *address], log) as server:
        wait_for("Uvicorn running", log, server)
        _, counts = propose(f"http://127.0.0.1:{port}/v1", store, llm_model=model, llm_timeout=900)
    assert counts["llm_calls"] == 5
    assert counts["llm_tokens_sent"] > 5 * 50
    assert counts["llm_tokens_received"] > 5


@pytest.mark.slow
@pytest.mark.usefixtures("frees_models")
def test_an_llm_s_warrant_is_checked_as_any_other(spark):
    topic, sound = "We should close the airport at night", "People need their sleep"
    points = {"noise": "Night flights wake up residents", "fumes": "Aircraft pollute the air"}
    rows = pd.DataFrame({"text": list(points.values()), "topic": topic, "stance": "pro"})
    given = pd.DataFrame(points.items(), columns=["key_point_id", "key_point"]).assign(theme="Harm")

    def answer(prompt):
        items = re.findall(r"^(\d+)\. (.*)$", prompt, re.MULTILINE)
        said = (f"{n}. {sound if 'wake' in item else 'Bananas are yellow'}" for n, item in items)
        return completion("\n".join(said))

    with mock(answer) as (url, seen, _), pytest.MonkeyPatch.context() as patch:
        models = attach.warrant_models
        patch.setattr(attach, "warrant_models", lambda own: models(own)._replace(writer=None))
        options = {"llm_url": url, "llm_model": "m", "mine_warrants": True, "profile": "fast"}
        result = kpa_spark.summarize(rows, key_points=given, **options)
    found = {
        row.key_point_id: (row.warrant, row.warrant_wording) for row in result.summary.collect()
    }
    assert found == {"noise": (sound, WRITTEN), "fumes": (None, None)}
    assert len(seen) == result.manifest["counts"]["llm_calls"] == 1
