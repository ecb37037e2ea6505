"""The Spark session: the caller's, spark-submit's, or else a quiet local one."""

import logging
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from glob import glob
from importlib import metadata
from itertools import accumulate
from pathlib import Path
from typing import IO

import pyspark
from pyspark import SparkConf
from pyspark.errors import PySparkRuntimeError
from pyspark.sql import SparkSession

from kpa_spark.config import Text
from kpa_spark.errors import InputError, require_extra

log = logging.getLogger(__name__)

# Each task holds its own copy of the models, so further cores go to threads, not to more tasks.
_MOST_LOCAL_TASKS = 2
# `make setup` writes this. The JVM ignores an archive of another Java's or another Spark's classes.
CLASS_ARCHIVE = Path(sys.prefix, "spark-classes.jsa")
# At this size, both ways of running the JVM took as long.
_LARGE_INPUT = 30_000_000
JAVA_FIX = "Install one, for example with: sudo apt-get install openjdk-17-jre-headless"
_QUIET = {"spark.log.level": "ERROR", "spark.ui.showConsoleProgress": "false"}


@contextmanager
def spark_session(text: Text | None = None, inputs: Sequence[str] = ()) -> Iterator[SparkSession]:
    """A session that is already running is used, and left running. A new one suits the `inputs`."""
    if running := _running():
        yield running
        return
    spark = lasting_session(text, _is_large(inputs))
    try:
        yield spark
    finally:
        spark.stop()


def lasting_session(text: Text | None = None, large: bool = False) -> SparkSession:
    """The running session, or a new one that is left running."""
    if running := _running():
        return running
    if os.environ.get("SPARK_REMOTE"):
        raise _no_connect()
    log.info("start Spark")
    return _submitted() if "PYSPARK_GATEWAY_PORT" in os.environ else _local(text or Text(), large)


def classic(spark: SparkSession) -> SparkSession:
    """The session, if it has a JVM of its own, through which a run reaches its files."""
    if ".connect." in type(spark).__module__:
        raise _no_connect()
    return spark


def _no_connect() -> InputError:
    return InputError(
        "This is a Spark Connect session, which kpa-spark cannot run on. Use spark-submit or a "
        "classic session, with SPARK_REMOTE unset; on Databricks, a cluster in dedicated mode."
    )


def local_properties(large: bool = False) -> dict[str, str]:
    """The settings of the session that `kpa` starts for itself."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    tasks = min(cores, _MOST_LOCAL_TASKS)
    java = "-XX:+UseSerialGC -Xms256m -XX:ReservedCodeCacheSize=240m"
    # Only a large input repays the time that the JVM and Spark take to compile their best code.
    # Without that the JVM would keep 48 MB for code, which a few runs in one session fill.
    java += "" if large else " -XX:TieredStopAtLevel=1"
    if CLASS_ARCHIVE.is_file():
        java += f' "-XX:SharedArchiveFile={CLASS_ARCHIVE}"'
    return {
        **_QUIET,
        "spark.master": f"local[{cores // tasks * tasks}]",
        "spark.task.cpus": str(cores // tasks),
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": os.environ.get("SPARK_DRIVER_MEMORY", "2g"),
        "spark.driver.extraJavaOptions": java,
        "spark.python.daemon.module": "kpa_spark.spark.daemon",
        "spark.python.sql.dataFrameDebugging.enabled": "false",
        "spark.sql.codegen.cache.maxEntries": "2000",
        "spark.sql.codegen.wholeStage": str(large).lower(),
        "spark.sql.constraintPropagation.enabled": "false",
        "spark.sql.shuffle.partitions": str(2 * tasks),
        "spark.ui.enabled": "false",
    }


def _is_large(inputs: Sequence[str]) -> bool:
    """Whatever lies in a bucket is taken to be."""
    named = (Path(path) for name in inputs for path in glob(name) or [name.partition("#")[0]])
    files = (file for path in named for file in (path.rglob("*") if path.is_dir() else [path]))
    sizes = accumulate(file.stat().st_size for file in files if file.is_file())
    return any("://" in name for name in inputs) or any(size >= _LARGE_INPUT for size in sizes)


def _running() -> SparkSession | None:
    try:
        return classic(SparkSession.active())
    except PySparkRuntimeError:
        return None


def _submitted() -> SparkSession:
    from pyspark import SparkContext

    # Only once it is connected to the JVM does a SparkConf hold spark-submit's options.
    SparkContext._ensure_initialized()
    conf = SparkConf()
    if conf.get("spark.master", "local").startswith("local"):
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    for name, value in _QUIET.items():
        conf.setIfMissing(name, value)
    return SparkSession.builder.config(conf=conf).getOrCreate()


def _local(text: Text, large: bool) -> SparkSession:
    find_java()
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    # On a machine that is busy with other work, threads that spin make a run several times slower.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    conf = SparkConf().setAppName("kpa").setAll(list(local_properties(large).items()))
    if text.backend == "spark-nlp":
        conf.set(*_spark_nlp_property(text.spark_nlp_jar))
    with tempfile.TemporaryFile("w+", errors="replace") as jvm_log:
        try:
            with _output_to(jvm_log):
                return SparkSession.builder.config(conf=conf).getOrCreate()
        except PySparkRuntimeError as error:
            jvm_log.seek(0)
            said = re.findall(r".*(?:Exception|Error).*", jvm_log.read()) or [str(error)]
            fix = "Check --spark-nlp-jar" if text.spark_nlp_jar else "It needs Java 17 or 21"
            raise InputError(f"Spark did not start: {said[0].strip()}. {fix}.") from error


def spark_nlp_coordinate() -> str:
    """The Maven coordinate that fits the installed Spark and Spark NLP."""
    require_extra("spark-nlp", "This back end")
    version = metadata.version("spark-nlp")
    scala = "2.12" if pyspark.__version__.startswith("3.") else "2.13"
    # One signature differs in Spark 4.0.0 alone, so it has a jar of its own.
    build = "-spark400" if pyspark.__version__ == "4.0.0" else ""
    return f"com.johnsnowlabs.nlp:spark-nlp{build}_{scala}:{version}"


def _spark_nlp_property(jar: str | None) -> tuple[str, str]:
    if jar and re.fullmatch(r"[\w.-]+:[\w.-]+:[\w.-]+", jar):
        return "spark.jars.packages", jar
    if jar and all(Path(part).is_file() for part in jar.split(",")):
        return "spark.jars", jar
    problem = f"There is no jar at {jar}" if jar else "The spark-nlp back end needs its jar"
    raise InputError(
        f"{problem}. Pass --spark-nlp-jar {spark_nlp_coordinate()}, or the jar's path."
    )


def find_java() -> str:
    """The program that Spark will start."""
    own = Path(sys.prefix, "jdk", "lib", "jvm")
    if own.is_dir():  # `make setup` put it there, having found no other that Spark can use.
        os.environ["JAVA_HOME"] = str(own)
    home = os.environ.get("JAVA_HOME")
    if not (java := str(Path(home, "bin", "java")) if home else shutil.which("java")):
        raise InputError(f"Spark needs Java 17 or 21, and there is none. {JAVA_FIX}")
    return java


@contextmanager
def _output_to(file: IO[str]) -> Iterator[None]:
    """The JVM keeps the streams that it starts with, so its noise never reaches the terminal."""
    saved = {stream: os.dup(stream) for stream in (1, 2)}
    try:
        for stream in saved:
            os.dup2(file.fileno(), stream)
        yield
    finally:
        for stream, original in saved.items():
            os.dup2(original, stream)
            os.close(original)
