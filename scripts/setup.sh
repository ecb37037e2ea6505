#!/usr/bin/env bash
# Makes .venv, with `kpa` and `spark-submit` in .venv/bin. Set PYTHON to choose the interpreter.
set -euo pipefail
cd "$(dirname "$0")/.."

if [ ! -x .venv/bin/uv ]; then
  python=""
  for candidate in ${PYTHON:-python3 python3.13 python3.12 python3.11}; do
    if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      python=$candidate
      break
    fi
  done
  if [ -z "$python" ] || ! "$python" -m venv .venv; then
    echo "kpa-spark needs Python 3.11 or later with venv. For example, run:" >&2
    echo "  sudo apt-get install python3 python3-venv" >&2
    exit 1
  fi
  .venv/bin/python -m pip install --quiet --constraint constraints.txt uv
fi
bash scripts/find-java.sh

echo "Installing into .venv. The first time, this downloads about 3 GB."
.venv/bin/uv pip install --quiet --compile-bytecode --python .venv/bin/python \
  --constraint constraints.txt --editable '.[spark-nlp,llm,plot,review,bench,notebooks,dev]'

# PySpark's own spark-submit only works once the environment is activated. This one always does.
rm -f .venv/bin/spark-submit
cat > .venv/bin/spark-submit <<'SCRIPT'
#!/usr/bin/env bash
bin=$(cd "$(dirname "$0")" && pwd)
export PATH="$bin:$PATH"
[ ! -d "$bin/../jdk/lib/jvm" ] || export JAVA_HOME="$bin/../jdk/lib/jvm"
export SPARK_HOME="${SPARK_HOME:-$("$bin/python" "$bin/find_spark_home.py")}"
exec "$SPARK_HOME/bin/spark-submit" "$@"
SCRIPT
chmod +x .venv/bin/spark-submit

echo "Preparing Java to start fast."
.venv/bin/python scripts/archive_classes.py ||
  echo "That failed, so kpa will take some seconds longer to start." >&2
