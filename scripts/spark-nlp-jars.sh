#!/usr/bin/env bash
# Fetches, into the folder $1, the jars that Spark NLP's rule-based annotators need on Spark 3.5,
# and prints their paths. The full set of dependencies adds neural runtimes that go unused here.
set -euo pipefail
mkdir -p "$1"
folder=$(cd "$1" && pwd)
for artifact in com.johnsnowlabs.nlp:spark-nlp_2.12:5.5.3 com.typesafe:config:1.4.2 \
  com.amazonaws:aws-java-sdk-{core,s3}:1.12.500; do
  IFS=: read -r _ name version <<<"$artifact"
  [ -f "$folder/$name-$version.jar" ] ||
    mvn --quiet --batch-mode dependency:copy -Dartifact="$artifact" -DoutputDirectory="$folder" >&2
done
jars=("$folder"/*.jar)
IFS=,
echo "${jars[*]}"
