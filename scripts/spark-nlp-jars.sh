#!/usr/bin/env bash
# Fetches, into the folder $1, the jars that Spark NLP's rule-based annotators need on Spark 3.5,
# and prints their paths. The full set of dependencies adds neural runtimes that go unused here.
exec bash "$(dirname "$0")/maven-jars.sh" "$1" com.johnsnowlabs.nlp:spark-nlp_2.12:5.5.3 \
  com.typesafe:config:1.4.2 com.amazonaws:aws-java-sdk-{core,s3}:1.12.500
