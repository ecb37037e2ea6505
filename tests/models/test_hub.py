import json
import logging

import pytest
from huggingface_hub.utils import enable_progress_bars, tqdm

from kpa_spark.cli import main
from kpa_spark.cli.progress import Progress
from kpa_spark.errors import InputError
from kpa_spark.models.folder import open_model, shipped_names
from kpa_spark.models.runtime import hub
from kpa_spark.models.runtime.hub import PINNED, fetch_base, revision_of


def test_a_bundle_serves_its_models_and_no_others(tmp_path, monkeypatch, capsys):
    base = open_model("encoder").base
    assert main(["models", "bundle", "encoder", "--out", str(tmp_path)]) == 0
    monkeypatch.setenv("KPA_MODELS", str(tmp_path))
    assert (fetch_base(base).parent, revision_of(base)) == (tmp_path, PINNED[base])
    with pytest.raises(InputError, match="kpa models bundle"):
        fetch_base(open_model("roberta").base)
    capsys.readouterr()
    assert main(["models"]) == 0
    listed = {line.split()[0]: "at hand" in line for line in capsys.readouterr().out.splitlines()}
    assert (listed["quality"], listed["roberta"]) == (True, False)


def test_a_download_keeps_a_json_log_json(monkeypatch, capsys, caplog):
    cached = fetch_base(open_model("encoder").base)

    def download(name, **_):
        logging.getLogger("huggingface_hub.file_download").warning("Retrying")
        list(tqdm(range(3)))
        return cached

    enable_progress_bars()
    caplog.set_level(logging.INFO, "kpa_spark")
    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    monkeypatch.setattr(logging.getLogger("kpa_spark"), "handlers", [Progress(as_json=True)])
    capsys.readouterr()
    assert fetch_base("some/model") == cached
    messages = [json.loads(line)["message"] for line in capsys.readouterr().err.splitlines()]
    assert messages == ["download some/model", "Retrying"]


def test_a_pickled_base_model_is_refused(tmp_path):
    for name in ("config.json", "tokenizer.json", "pytorch_model.bin"):
        (tmp_path / name).touch()
    with pytest.raises(InputError, match="safetensors"):
        fetch_base(str(tmp_path))


def test_every_shipped_model_s_base_is_pinned_and_that_revision_is_loaded():
    assert {open_model(name).base for name in shipped_names()} <= PINNED.keys()
    base = open_model("encoder").base
    assert fetch_base(base).name == revision_of(base) == PINNED[base]


def test_another_revision_in_the_cache_is_not_taken_for_the_pinned_one(monkeypatch):
    base, asked = open_model("encoder").base, []
    cached = fetch_base(base)
    monkeypatch.setitem(PINNED, base, "0" * 40)
    monkeypatch.setattr(
        "huggingface_hub.snapshot_download",
        lambda _, revision, **__: asked.append(revision) or cached,
    )
    fetch_base(base)
    assert asked == ["0" * 40]


def test_a_base_in_a_plain_folder_is_known_by_its_content(tmp_path):
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        (tmp_path / name).write_text("1")
    first = revision_of(str(tmp_path))
    (tmp_path / "model.safetensors").write_text("2")
    assert first != revision_of(str(tmp_path))


def test_a_download_says_its_size_and_how_far_it_is(monkeypatch, caplog):
    bases = [open_model(name).base for name in ("encoder", "roberta")]
    cached = fetch_base(bases[0])

    def download(name, tqdm_class, **_):
        with tqdm_class(total=0, unit="B", mininterval=0) as bar:
            bar.update(7e6)
        return cached

    caplog.set_level(logging.INFO, "kpa_spark")
    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    monkeypatch.setattr(hub, "local_base", lambda _: None)
    monkeypatch.setattr(hub, "_SECONDS_BETWEEN_REPORTS", 0)
    hub.fetch_bases(bases)
    assert caplog.messages[0].startswith("2 base models, 422 MB in all")
    assert {f"download {bases[1]}, 330 MB", "  7 MB so far"} <= set(caplog.messages)


def test_the_stated_sizes_are_those_of_the_files():
    assert hub.MEGABYTES.keys() == PINNED.keys()
    base = open_model("encoder").base
    size = sum(file.stat().st_size for file in fetch_base(base).iterdir() if file.is_file())
    assert size / 1e6 == pytest.approx(hub.MEGABYTES[base], rel=0.02)
