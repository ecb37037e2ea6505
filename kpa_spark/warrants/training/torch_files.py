"""The tensors of a file that `torch.save` wrote, read without running any code in it."""

import pickle
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import torch

_MAGIC = 0x1950A86A20F9469CFC6C


def read_tensors(path: Path) -> dict[str, torch.Tensor]:
    """Torch's own safe loader refuses the format of before 2020, which CoVe's file has."""
    if zipfile.is_zipfile(path):
        return torch.load(path, map_location="cpu", weights_only=True)
    with path.open("rb") as file:
        if _Layout(file).load() != _MAGIC:
            raise ValueError("not a file of torch's")
        _version, _system, views, keys = (_Layout(file).load() for _ in range(4))
        stored = {}
        for key in keys:
            size = int.from_bytes(file.read(8), "little")
            if 4 * size > path.stat().st_size:
                raise ValueError("a tensor is larger than its file")
            stored[key] = torch.from_numpy(np.frombuffer(file.read(4 * size), "<f4").copy())
    return {
        name: stored[view.key].as_strided(view.shape, view.strides, view.offset)
        for name, view in views.items()
    }


class _View(NamedTuple):
    key: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Layout(pickle.Unpickler):
    """Reads where each float32 tensor lies. The file can call nothing but these stand-ins."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, encoding="latin1")

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if module in ("torch", "torch.cuda") and name == "FloatStorage":
            return name
        if module == "torch._utils" and name in ("_rebuild_tensor", "_rebuild_tensor_v2"):
            return lambda at, offset, shape, strides, *_: _View(
                at[0], at[1] + offset, shape, strides
            )
        raise pickle.UnpicklingError(f"{module}.{name} is no float32 tensor")

    def persistent_load(self, reference: Any) -> tuple[str, int]:
        """The key of a block of numbers, and where in it the part that is meant starts."""
        _, _, key, _, _, part = reference
        return key, part[1] if part else 0
