#!/usr/bin/env bash
# Makes sure that there is a Java for Spark: the one that is there, the system's, or conda-forge's.
set -euo pipefail
own="$PWD/.venv/jdk"

usable() {
  local major
  major=$("$1" -version 2>&1 | sed -n 's/.*version "\([0-9]*\).*/\1/p') || return 1
  [ "${major:-0}" -ge 17 ] && [ "$major" -le 21 ]
}
found() { usable "${JAVA_HOME:+$JAVA_HOME/bin/}java" || usable "$own/lib/jvm/bin/java"; }
has() { command -v "$1" >/dev/null; }
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi; }

found && exit 0
echo "Spark needs Java 17 or 21. Installing one."

if has apt-get; then
  package=openjdk-17-jre-headless
  as_root apt-get update -qq || true
  apt-cache show "$package" >/dev/null 2>&1 || package=openjdk-21-jre-headless
  line="sudo apt-get install $package"
  as_root apt-get install -y -qq "$package" || true
elif has dnf; then
  line="sudo dnf install java-21-openjdk-headless"
  as_root dnf install -y java-21-openjdk-headless || true
elif has brew; then
  line="brew install --cask temurin@17"
  $line || true
else
  line="conda create -y -p $own -c conda-forge openjdk=17"
fi
found && exit 0

for conda in micromamba mamba conda; do
  if has "$conda"; then
    "$conda" create -y -q -p "$own" -c conda-forge --override-channels openjdk=17 || true
    found && exit 0
  fi
done

echo "Could not install Java. Run this line, see that JAVA_HOME names no other Java, and try again:" >&2
echo "  $line" >&2
exit 1
