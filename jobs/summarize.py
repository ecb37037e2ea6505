"""spark-submit [spark options] jobs/summarize.py, with the arguments of `kpa summarize`."""

import sys

from kpa_spark.cli import main

if __name__ == "__main__":
    sys.exit(main(["summarize", *sys.argv[1:]]))
