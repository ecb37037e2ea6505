"""Input, output and --previous on a real S3 server."""

import json
import os
import sys
from pathlib import Path

import pytest
from conftest import BIN, EXAMPLES, run
from servers import free_ports, running, wait_for

JOB = """
import io, sys
from contextlib import redirect_stderr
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


@pytest.mark.slow
def test_a_nightly_job_runs_on_s3(endpoint, phones, tmp_path):
    jars = os.environ.get("KPA_S3_JARS")
    assert jars, "KPA_S3_JARS does not name hadoop-aws. `make test-all` sets it."
    s3a = {
        "endpoint": endpoint,
        "endpoint.region": "us-east-1",
        "path.style.access": "true",
        "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "access.key": "test",
        "secret.key": "test",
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

    run(*submit, *flags, "job.py", phones, cwd=tmp_path)

    counts = json.loads((tmp_path / "copy/manifest.json").read_text())["counts"]
    assert (counts["rows_read"], counts["arguments_new"]) == (66, 3)
    assert 3 <= counts["sentences_encoded"] < 10
