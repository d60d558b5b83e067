"""The tensors of a safetensors file. They are mapped and not read, so they cost no time and programs share them."""

import json
from pathlib import Path

import numpy as np

# numpy has no bfloat16, so that comes as its bits.
_TYPES = {"F32": "<f4", "BF16": "<u2", "I64": "<i8"}


def mapped_tensors(path: Path) -> dict[str, np.ndarray]:
    content = np.asarray(np.memmap(path, mode="r"))
    data_start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    index, data = json.loads(content[8:data_start].tobytes()), content[data_start:]
    index.pop("__metadata__", None)
    return {
        name: data[slice(*entry["data_offsets"])].view(_TYPES[entry["dtype"]]).reshape(entry["shape"])
        for name, entry in index.items()
    }
