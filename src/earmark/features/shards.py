"""Features in the store: safetensors shards of up to 128 clips, and an index of them.

The index goes by audio hash, so labels play no part and a new clip costs only its own features.
"""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save

from earmark import files
from earmark.trust.store import Store

MAX_CLIPS = 128
MAX_BYTES = 32 * 2**20


def feature_hash(array: NDArray[Any]) -> str:
    """The hash in a sample's leaf: of the type and shape on one line, then the values."""
    return files.sha256(f"{array.dtype} {array.shape[0]} {array.shape[1]}\n".encode(), array.data)


@dataclass(frozen=True)
class Shard:
    sha256: str
    offset: int  # of the first clip's values in the file
    dtype: str
    shape: list[int]  # of one clip
    audio: list[str]  # each clip's key: its file's hash, followed by its times if it is a segment
    features: list[str]
    darkest: list[float]
    brightest: list[float]


def write(store: Store | None, by_audio: Mapping[str, NDArray[Any]]) -> list[Shard]:
    """One shard for each shape among the arrays. With no store they are only described."""
    by_shape: dict[tuple[int, ...], list[str]] = defaultdict(list)
    for audio, array in by_audio.items():
        by_shape[array.shape].append(audio)
    shards = []
    for shape, audios in by_shape.items():
        stack = np.stack([by_audio[audio] for audio in audios])
        data = save({"features": stack}, {"earmark": "shard 1"})
        darkest, brightest = _extremes(stack.reshape(len(stack), -1))
        shards.append(
            Shard(
                sha256=store.put(data) if store else files.sha256(data),
                offset=len(data) - stack.nbytes,
                dtype=str(stack.dtype),
                shape=list(shape),
                audio=audios,
                features=[feature_hash(array) for array in stack],
                darkest=darkest.tolist(),
                brightest=brightest.tolist(),
            )
        )
    return shards


def _extremes(rows: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each row's least and greatest value."""
    if rows.dtype == np.float16:
        # NumPy is slow to compare these. Both are among the extremes of the bits as integers.
        signed, unsigned = rows.view(np.int16), rows.view(np.uint16)
        found = signed.min(1), signed.max(1), unsigned.min(1), unsigned.max(1)
        rows = np.stack([each.view(np.float16) for each in found], 1)
    return rows.min(1), rows.max(1)


def dump_index(shards: Sequence[Shard]) -> bytes:
    """The shards' index, as JSON."""
    return files.compact({"version": 1, "shards": [vars(shard) for shard in shards]})


def load_index(data: bytes) -> list[Shard]:
    """The reverse of `dump_index`."""
    return [Shard(**shard) for shard in json.loads(data)["shards"]]
