"""Where a model runs, in which precision and on how many threads."""

import ctypes
import os
import platform
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch

from kpa_spark.errors import GPU_FIX, InputError


@dataclass(frozen=True)
class Device:
    name: str = "cpu"
    dtype: torch.dtype = torch.float32
    # Matrix products in int8, and the rest in `dtype`.
    int8: bool = False

    @property
    def precision(self) -> str:
        """As the manifest names it."""
        return "int8" if self.int8 else str(self.dtype).removeprefix("torch.")

    @property
    def token_budget(self) -> int:
        """Tokens per batch: enough to fill a GPU, few enough to stay in a CPU's cache."""
        return 2048 if self.name == "cpu" else 32768


def choose_device(gpu: str | None = None, precision: str = "auto") -> Device:
    """The GPU at address `gpu`, or the CPU, in the fastest precision that it is built for."""
    if gpu is None:
        # oneDNN keeps a kernel for each of 1,024 shapes, and nearly every batch has a new one.
        for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
            os.environ.setdefault(name, "64")
        half = precision == "half" or (precision != "full" and bf16_is_fast())
        return Device("cpu", torch.bfloat16 if half else torch.float32)
    if precision == "int8":
        raise InputError("--precision int8 is for CPUs. Drop it, or pass --device cpu.")
    if not torch.cuda.is_available():
        raise InputError(f"A GPU was asked for, but torch finds no CUDA device. {GPU_FIX}")
    # cuDNN's attention builds a graph for each new shape, and nearly every batch has one.
    torch.backends.cuda.enable_cudnn_sdp(False)
    index = cuda_index(gpu, os.environ.get("CUDA_VISIBLE_DEVICES"))
    return Device(f"cuda:{index}", torch.float32 if precision == "full" else torch.float16)


def has_unusable_gpu() -> bool:
    """torch counts GPUs by asking the driver, so it sees them even where that is too old."""
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    is_present = torch.cuda.device_count() or any(Path("/dev").glob("nvidia[0-9]*"))
    return bool(is_present) and not is_hidden and not torch.cuda.is_available()


def cuda_index(address: str, visible: str | None) -> int:
    """Spark's address counts the host's GPUs; torch counts only the visible ones."""
    listed = [entry.strip() for entry in (visible or "").split(",")]
    if address in listed:
        return listed.index(address)
    if not address.isdigit():
        raise InputError(
            f"Spark assigned the GPU {address!r}, which CUDA_VISIBLE_DEVICES does not list. "
            "Make the discovery script print GPU indices."
        )
    return int(address)


def cpu_has_bf16() -> bool:
    """Without these instructions bf16 is emulated, several times slower than fp32."""
    return _cpu_has("avx512_bf16") or _cpu_has("amx_tile")


def bf16_is_fast() -> bool:
    """Intel's bf16 instructions run at half the pace of fp32, unless there is AMX."""
    return cpu_has_bf16() and (_cpu_has("amx_tile") or not _is_intel())


def suits_int8(kind: str, width: int, device: Device) -> bool:
    """Whether int8 is worth its error, for an encoder or cross-encoder of this width."""
    if kind == "encoder":
        # Its products are small, so it gains over fp32 but not over a fast bf16.
        return device == Device() and _cpu_has("avx2")
    # Narrower models gain little, and what wider ones lose has not been measured.
    return device.name == "cpu" and _cpu_has("avx2") and width == 768


def _cpu_has(feature: str) -> bool:
    return getattr(torch.cpu, f"_is_{feature}_supported", lambda: False)()


@cache
def _is_intel() -> bool:
    linux = Path("/proc/cpuinfo")
    return "GenuineIntel" in (linux.read_text() if linux.exists() else platform.processor())


def limit_threads(count: int) -> None:
    os.environ["RAYON_NUM_THREADS"] = str(count)
    os.environ["TOKENIZERS_PARALLELISM"] = str(count > 1).lower()
    torch.set_num_threads(count)


def keep_freed_memory() -> None:
    """glibc gives large blocks back at once, so each step would fault their pages in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt, trim_threshold, mmap_max = ctypes.CDLL(None).mallopt, -1, -4
        mallopt(trim_threshold, 2**31 - 1)
        mallopt(mmap_max, 0)
