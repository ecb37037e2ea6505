#!/usr/bin/env bash
# Makes .venv, with `kpa` and `spark-submit` in .venv/bin. Set PYTHON to choose the interpreter.
# The argument names the extras to add, with commas between them.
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

install() {
  .venv/bin/uv pip install --quiet --compile-bytecode --python .venv/bin/python \
    --constraint constraints.txt "$@"
}

# On Linux, the usual torch brings CUDA's libraries. KPA_TORCH=cuda takes it even without a GPU.
if [ "$(uname)" = Linux ] && ! compgen -G '.venv/lib/*/site-packages/torch' >/dev/null; then
  if [ "${KPA_TORCH:-}" = cuda ] || compgen -G '/dev/nvidia[0-9]*' >/dev/null || command -v nvidia-smi >/dev/null; then
    echo "Taking torch with CUDA, a download of about 3 GB."
  elif UV_HTTP_RETRIES=1 install --torch-backend cpu torch 2>/dev/null; then
    echo "There is no GPU, so torch's CPU build was installed."
  else
    echo "torch's CPU build cannot be reached. Taking the one with CUDA, a download of about 3 GB."
  fi
fi
echo "Installing kpa-spark${1:+ with $1} into .venv."
install --editable ".${1:+[$1]}"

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

if [ ! .venv/spark-classes.jsa -nt constraints.txt ]; then
  echo "Preparing Java to start fast."
  .venv/bin/python scripts/archive_classes.py ||
    echo "That failed, so kpa will take some seconds longer to start." >&2
fi
