"""One Spark session serves all tests, and its processes keep the models that they have loaded."""

import ctypes
import gc
import platform

import psutil
import pytest
from servers import kill

from kpa_spark.spark import worker
from kpa_spark.spark.partitions import task_slots


def worker_pools(spark):
    """The Python workers of each of the session's daemons. UDFs have one, and RDDs another."""
    jvm = psutil.Process(spark._jvm.ProcessHandle.current().pid())
    return [daemon.children() for daemon in jvm.children()]


def assert_one_worker_a_slot(spark):
    """Workers take turns, so each further one would come to hold the models too."""
    assert 0 < max(map(len, worker_pools(spark))) <= task_slots(spark)


def free_models(spark):
    # No task is running, and Spark replaces an idle worker that has ended.
    idle = [process for pool in worker_pools(spark) for process in pool]
    kill(idle)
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
