"""The process from which a local session forks its Python workers.

It imports the heavy libraries once, where Spark's own would leave that to every worker. It must
start no thread and touch no GPU, since neither survives a fork.
"""

import gc
from importlib import import_module

_HEAVY = ("kpa_spark.models.encoder", "kpa_spark.models.cross_encoder", "kpa_spark.pipeline")

if __name__ == "__main__":
    gc.disable()
    daemon = import_module("pyspark.daemon")
    for name in _HEAVY:
        import_module(name)
    # The collector would write to every object, and so make each worker copy them all.
    gc.freeze()
    gc.enable()
    daemon.manager()
