#!/usr/bin/env bash
# Spark's GPU discovery script. It prints {"name": "gpu", "addresses": ["0", "1"]}.
set -euo pipefail
indices=$(nvidia-smi --query-gpu=index --format=csv,noheader)
if [ -z "$indices" ]; then
  echo "nvidia-smi lists no GPU on $(hostname). Use conf/cpu-cluster.properties there." >&2
  exit 1
fi
addresses=$(sed 's/^ *\(.*\)$/"\1"/' <<<"$indices" | paste -sd, -)
echo "{\"name\": \"gpu\", \"addresses\": [$addresses]}"
