#!/usr/bin/env bash
# Writes dist/environment.tar.gz and dist/models.tar.gz, for spark-submit's --archives.
# The environment links to this machine's Python, which executors must have at the same path.
# Spark unpacks a plain .tar with Java code that refuses such links, so they are compressed.
set -euo pipefail
cd "$(dirname "$0")/.."
mkdir -p dist
work=$(mktemp -d dist/pack.XXXXXX)
trap 'rm -rf "$work"' EXIT

.venv/bin/uv venv --quiet --relocatable --python .venv/bin/python "$work/environment"
.venv/bin/uv pip install --quiet --python "$work/environment/bin/python" --constraint constraints.txt .
# Executors use the cluster's own PySpark.
.venv/bin/uv pip uninstall --quiet --python "$work/environment/bin/python" pyspark py4j
tar -C "$work/environment" -cf - . | gzip -1 >dist/environment.tar.gz

# MODELS names some of them, as in: make pack MODELS="encoder roberta form"
# shellcheck disable=SC2086
.venv/bin/kpa models bundle ${MODELS:-} --out "$work/models" >/dev/null
tar -C "$work/models" -cf - . | gzip -1 >dist/models.tar.gz
ls -lh dist/environment.tar.gz dist/models.tar.gz
