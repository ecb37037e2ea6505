"""What `kpa doctor` checks. Each check gives a verdict, and what it found or how to fix it."""

import os
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator

from kpa_spark.errors import EXTRAS, GPU_FIX, InputError, has_extra, install_command
from kpa_spark.models.folder import open_model, shipped_names
from kpa_spark.models.runtime.hub import BUNDLE_VARIABLE, MEGABYTES, local_base
from kpa_spark.spark.session import JAVA_FIX, find_java, spark_session

OK, NOTE, FAILS = "ok", "note", "FAILS"
Finding = tuple[str, str]

_JAVAS = range(17, 22)
_DEFAULT_MODELS = ("encoder", "form", "roberta", "writer")


def findings() -> Iterator[tuple[str, Finding]]:
    yield "Java", (found := java())
    yield "Spark", spark() if found[0] != FAILS else (NOTE, "Not tried, since it needs Java.")
    yield "GPU", gpu()
    yield "Models", models()
    for extra in (extra for extra in EXTRAS if not has_extra(extra)):
        yield "Extra", (NOTE, f"{extra} is optional, and not installed: {install_command(extra)}")


def java() -> Finding:
    try:
        said = subprocess.run([program := find_java(), "-version"], capture_output=True, text=True)
    except InputError as error:
        return FAILS, str(error)
    except OSError as error:
        return FAILS, f"Cannot run {error.filename}: {error.strerror}. Correct or unset JAVA_HOME."
    version = re.search(r'version "((\d+)[^"]*)', said.stderr)
    if not version or int(version[2]) < _JAVAS.start:
        found = f"is version {version[1]}" if version else "does not tell its version"
        return FAILS, f"{program} {found}, and Spark needs 17 or 21. {JAVA_FIX}"
    if int(version[2]) not in _JAVAS:
        return NOTE, f"{version[1]} at {program}. If Spark fails, set JAVA_HOME to Java 17 or 21."
    return OK, f"{version[1]} at {program}"


def spark() -> Finding:
    """A task shows that Spark's workers find this package, pandas and Arrow."""

    def work(batches: Iterable) -> Iterator:
        import kpa_spark  # noqa: F401

        yield from batches

    try:
        with spark_session() as session:
            session.range(1, numPartitions=1).mapInPandas(work, "id long").collect()
            return OK, f"{session.version} ran a Python task on {session.sparkContext.master}"
    except InputError as error:
        return FAILS, str(error)
    except Exception as error:  # Any fault of Java's or a worker's is what this looks for.
        said = re.findall(r".*(?:Exception|Error).*", str(error)) or [str(error)]
        fix = f"Set PYSPARK_PYTHON={sys.executable}, and unset SPARK_HOME if it is another Spark's."
        return FAILS, f"A Python task failed: {said[-1].strip()[:300]} {fix}"


def gpu() -> Finding:
    import torch

    from kpa_spark.models.runtime.device import choose_device, has_unusable_gpu

    if torch.cuda.is_available():
        return OK, f"{torch.cuda.get_device_name()}, with torch {torch.__version__}"
    if has_unusable_gpu():
        return NOTE, f"There is one, but torch {torch.__version__} cannot use it. {GPU_FIX}"
    return OK, f"None, so the CPU works, in {choose_device().precision} or int8"


def models() -> Finding:
    try:
        bases = {name: open_model(name).base for name in shipped_names()}
    except InputError as error:
        return FAILS, f"{error} Install kpa-spark again."
    missing = {bases[name]: name for name in _DEFAULT_MODELS if not local_base(bases[name])}
    if not missing:
        return OK, "Those of a default run are at hand. `kpa models` lists the others."
    lacks = f"{', '.join(missing)} ({sum(map(MEGABYTES.__getitem__, missing)):,} MB)"
    bundling = f"`kpa models bundle {' '.join(missing.values())} --out DIR`"
    if bundle := os.environ.get(BUNDLE_VARIABLE):
        return FAILS, f"The bundle {bundle} lacks {lacks}. Add them with {bundling}."
    if fault := _hub_fault(next(iter(missing))):
        fix = (
            f"On a machine that can, run {bundling}, copy DIR here, and set {BUNDLE_VARIABLE}=DIR."
        )
        return FAILS, f"Cannot download {lacks}: {fault} {fix}"
    return NOTE, f"The first run will download {lacks}."


def _hub_fault(base: str) -> str | None:
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    try:
        get_hf_file_metadata(hf_hub_url(base, "config.json"))
    except Exception as error:  # The hub's client raises its HTTP library's errors too.
        return f"{str(error).strip().partition(chr(10))[0].rstrip('.')}."
    return None
