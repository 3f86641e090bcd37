"""Maps a safetensors file into memory. The format's own library would copy a vocabulary table of 384 MB."""

import json
import math
import mmap
from pathlib import Path

import numpy as np

from hindsight_core.model.search import Vector


def map_tensors(path: Path) -> dict[str, Vector]:
    """The file's float32 tensors, read-only. Only the pages that are used are ever read."""
    with path.open("rb") as file:
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    start = 8 + int.from_bytes(content[:8], "little")
    return {
        name: np.frombuffer(content, "<f4", math.prod(entry["shape"]), start + entry["data_offsets"][0]).reshape(
            entry["shape"]
        )
        for name, entry in json.loads(content[8:start]).items()
        if entry.get("dtype") == "F32"
    }
