"""Input, output and --previous on a real S3 server."""

import json
import os
import re
import sys
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest
from conftest import BIN, EXAMPLES, run
from servers import free_ports, running, serving, wait_for

JOB = """
import io, sys
from contextlib import redirect_stderr
from urllib.request import urlopen
import kpa_spark
from kpa_spark.cli import main
from kpa_spark.runs import lock
from kpa_spark.spark.files import Files
from kpa_spark.runs.folder import RunFolder
from kpa_spark.spark.session import lasting_session

def kpa(*flags):
    with redirect_stderr(io.StringIO()) as err:
        status = main(["summarize", "s3a://kpa/in", "--profile", "fast", *flags])
    return status, err.getvalue()

spark = lasting_session()
files, lines = Files(spark), open(sys.argv[1]).readlines()
lock.BEAT_SECONDS = 0.5
files.write_text("s3a://kpa/in/a.csv", "".join(lines[:-3]))
files.write_text("s3a://kpa/monday/.work-in-progress/leases/dead", "0")
status, err = kpa("--out", "s3a://kpa/monday")
assert status == 0 and "waiting to see" in err, err

# The server answers 503 from this run's selection on, until it is told that the run has failed.
try:
    status, err = kpa("--out", "s3a://kpa/busy")
finally:
    urlopen(f"{sys.argv[2]}/recover")
assert status == 1 and "stages are kept" in err, err
status, err = kpa("--out", "s3a://kpa/busy")
reused = kpa_spark.load("s3a://kpa/busy").manifest["reused_stages"]
assert status == 0 and reused == ["sentences", "duplicates", "stance", "encode"], err
assert len({files.read_text(f"s3a://kpa/{out}/summary.csv") for out in ("monday", "busy")}) == 1

assert "finished already" in kpa("--out", "s3a://kpa/monday")[1]

files.write_text("s3a://kpa/in/b.csv", "".join(lines[:1] + lines[-3:]))
assert "--overwrite" in kpa("--out", "s3a://kpa/monday")[1]
kpa_spark.load("s3a://kpa/monday").save("s3a://kpa/tuesday")
with RunFolder(spark, "s3a://kpa/tuesday"):
    assert "in use" in kpa("--out", "s3a://kpa/tuesday", "--overwrite")[1]
status, err = kpa("--out", "s3a://kpa/tuesday", "--previous", "s3a://kpa/monday", "--overwrite")
assert status == 0, err
assert main(["report", "s3a://kpa/tuesday"]) == 0
result = kpa_spark.load("s3a://kpa/tuesday")
names = {path.split("/")[4] for path in files.walk("s3a://kpa/tuesday")}
assert names == {"manifest.json", *result.manifest["outputs"]}, names
assert result.matches.count() == sum(row["count"] for row in result.summary.collect()) > 0
result.save("copy")
"""


@pytest.fixture
def endpoint(tmp_path):
    weed = Path(sys.prefix, "seaweedfs/bin/weed")
    assert weed.is_file(), "SeaweedFS is missing. `make test-all` installs it."
    names = [
        f"{part}.port{kind}"
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    user = {
        "name": "test",
        "credentials": [{"accessKey": "test", "secretKey": "test"}],
        "actions": ["Admin"],
    }
    (tmp_path / "s3.json").write_text(json.dumps({"identities": [user]}))
    (tmp_path / "data").mkdir()
    flags = ports | {
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "dir": tmp_path / "data",
        "s3.config": tmp_path / "s3.json",
        "s3.port.iceberg": 0,
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 64,
        "volume.max": 32,
    }
    command = [weed, "server", "-s3", *(f"-{name}={value}" for name, value in flags.items())]
    with running(command, tmp_path / "weed.log", cwd=tmp_path) as server:
        wait_for("Start Seaweed S3", tmp_path / "weed.log", server)
        master = f"127.0.0.1:{ports['master.port']}.{ports['master.port.grpc']}"
        run(
            "sh",
            "-c",
            f"echo 's3.bucket.create -name kpa' | '{weed}' shell -master={master}",
            cwd=tmp_path,
        )
        yield f"http://127.0.0.1:{ports['s3.port']}"


def relay_to(endpoint, copied):
    """A handler that passes requests on, but for an outage, and notes what is `copied`."""
    state = ["waiting"]

    class Relay(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def do_GET(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if self.path == "/recover":
                state[0] = "over"
            elif state[0] == "waiting" and re.search("busy/.*/select/", self.path):
                state[0] = "out"
            if state[0] == "out" or self.path == "/recover":
                return self.answer(
                    503 if state[0] == "out" else 200, [("Content-Length", "0")], b""
                )
            copied.extend(self.headers.get_all("x-amz-copy-source", []))
            with closing(HTTPConnection(endpoint.removeprefix("http://"))) as server:
                server.request(self.command, self.path, sent, dict(self.headers))
                found = server.getresponse()
                content, headers = found.read(), dict(found.getheaders())
            if headers.pop("Transfer-Encoding", None):
                headers["Content-Length"] = str(len(content))
            return self.answer(found.status, headers.items(), content)

        def answer(self, status, headers, content):
            self.send_response_only(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content)

        do_HEAD = do_PUT = do_POST = do_DELETE = do_GET

    return Relay


@pytest.fixture
def relay(endpoint):
    copied = []
    with serving(relay_to(endpoint, copied)) as url:
        yield url, copied


@pytest.mark.slow
def test_a_nightly_job_runs_on_s3(relay, phones, tmp_path):
    endpoint, copied = relay
    jars = os.environ.get("KPA_S3_JARS")
    assert jars, "KPA_S3_JARS does not name hadoop-aws. `make test-all` sets it."
    s3a = {
        "endpoint": endpoint,
        "endpoint.region": "us-east-1",
        "path.style.access": "true",
        "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "access.key": "test",
        "secret.key": "test",
        "attempts.maximum": 1,
        "retry.limit": 1,
        "retry.throttle.limit": 1,
        "retry.throttle.interval": "1ms",
    }
    flags = [part for k, v in s3a.items() for part in ("--conf", f"spark.hadoop.fs.s3a.{k}={v}")]
    local = EXAMPLES.parent / "conf/local.properties"
    (tmp_path / "job.py").write_text(JOB)
    submit = [
        BIN / "spark-submit",
        "--properties-file",
        local,
        "--driver-class-path",
        jars.replace(",", ":"),
    ]

    run(*submit, *flags, "job.py", phones, endpoint, cwd=tmp_path)

    # Spark's committer copies a table's parts once. Nothing else of a first result is copied.
    assert {
        "_temporary" in source
        for source in copied
        if "monday" in source and "work-in" not in source
    } == {True}
    assert not [source for source in copied if re.search("monday/.*/new/", source)]
    counts = json.loads((tmp_path / "copy/manifest.json").read_text())["counts"]
    assert (counts["rows_read"], counts["arguments_new"]) == (66, 3)
    assert 3 <= counts["sentences_encoded"] < 10
