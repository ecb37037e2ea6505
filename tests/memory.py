"""One Spark session serves all tests, and its processes keep the models that they have loaded."""

import ctypes
import gc
import platform
from contextlib import suppress

import psutil
import pytest

from kpa_spark.spark import worker


def python_workers(spark):
    """The session's Python workers. The JVM starts daemons, and those fork the workers."""
    jvm = psutil.Process(spark._jvm.ProcessHandle.current().pid())
    return [child for daemon in jvm.children() for child in daemon.children()]


def free_models(spark):
    # No task is running, and Spark replaces an idle worker that has ended.
    idle = python_workers(spark)
    for process in idle:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    assert not psutil.wait_procs(idle, timeout=60)[1]
    worker._load.cache_clear()
    gc.collect()
    # Training tells glibc to keep all that is freed.
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@pytest.fixture
def frees_models(spark):
    """For a test of large models, whose gigabytes must not add to those of the tests around it."""
    free_models(spark)
    yield
    free_models(spark)
