import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from kpa_spark.cli import main
from kpa_spark.inputs.downloads import DATA_SETS, DataSet

CONTENT = b"id,text\n1,Parks matter\n"


class Handler(SimpleHTTPRequestHandler):
    def send_header(self, name, value):
        short = name == "Content-Length" and self.path.endswith("short.csv")
        super().send_header(name, "999" if short else value)

    def log_message(self, *_):
        pass


@pytest.fixture
def served(tmp_path):
    """A folder, and a function that runs `kpa data` against a local server of it."""
    root = tmp_path / "served"
    root.mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=root)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        flags = [
            "--out",
            str(tmp_path / "data"),
            "--mirror",
            f"http://127.0.0.1:{server.server_port}",
        ]
        yield root, lambda name: main(["data", name, *flags])
        server.shutdown()


def publish(root, data_set, path, content):
    file = root / data_set.repository / data_set.commit / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)


def test_the_public_files_pass_their_checksums(served, data, tmp_path):
    root, fetch = served
    for name, data_set in DATA_SETS.items():
        for path, checksum in data_set.files.items():
            content = (data / name / Path(path).name).read_bytes() if checksum else CONTENT
            publish(root, data_set, path, content)
    assert fetch("all") == 0
    for file in ("argkp2021/labels_dev.csv", "arct/train-full.txt"):
        assert (tmp_path / "data" / file).read_bytes() == (data / file).read_bytes()


@pytest.mark.parametrize(
    ("name", "checksum", "message"),
    [("bad.csv", "0" * 64, "SHA-256"), ("gone.csv", None, "404"), ("short.csv", None, "broke off")],
)
def test_a_failed_download_leaves_no_file(
    served, tmp_path, monkeypatch, capsys, name, checksum, message
):
    root, fetch = served
    files = {"good.csv": hashlib.sha256(CONTENT).hexdigest(), name: checksum}
    monkeypatch.setitem(DATA_SETS, "arct", DataSet("a/b", "c", "", files))
    for path in ("good.csv", "bad.csv", "short.csv"):
        publish(root, DATA_SETS["arct"], path, CONTENT)
    assert fetch("arct") == 2
    assert message in capsys.readouterr().err
    assert [path.name for path in (tmp_path / "data" / "arct").iterdir()] == ["good.csv"]


def test_a_file_that_is_there_is_checked_and_never_replaced(served, tmp_path, monkeypatch, capsys):
    _, fetch = served
    files = {"good.csv": hashlib.sha256(CONTENT).hexdigest()}
    monkeypatch.setitem(DATA_SETS, "arct", DataSet("a/b", "c", "", files))
    mine = tmp_path / "data" / "arct" / "good.csv"
    mine.parent.mkdir(parents=True)
    mine.write_bytes(CONTENT)
    assert fetch("arct") == 0
    mine.write_text("edited")
    assert fetch("arct") == 2
    assert "Move it away" in capsys.readouterr().err
    assert mine.read_text() == "edited"
