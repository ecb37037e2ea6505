#!/usr/bin/env bash
# Fetches the Maven artifacts $2... into the folder $1, and prints their paths with commas between.
set -euo pipefail
mkdir -p "$1"
folder=$(cd "$1" && pwd)
shift
jars=()
for artifact in "$@"; do
  IFS=: read -r _ name version <<<"$artifact"
  jars+=("$folder/$name-$version.jar")
  [ -f "$folder/$name-$version.jar" ] ||
    mvn --quiet --batch-mode dependency:copy -Dartifact="$artifact" -DoutputDirectory="$folder" >&2
done
IFS=,
echo "${jars[*]}"
