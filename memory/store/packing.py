"""Vectors as they are stored: one signed byte for each dimension."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating]
Ints: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]


def normalised(vectors: Floats) -> Floats:
    """Scale each vector to length 1. A zero vector stays zero."""
    lengths = np.sqrt(np.vecdot(vectors, vectors))[..., None]
    scaled: Floats = vectors * (1 / np.maximum(lengths, 1e-9))
    return scaled


def pack_rows(vectors: Floats) -> list[bytes]:
    """Keep each vector's direction in a quarter of the space."""
    scales = 127 / np.maximum(np.abs(vectors).max(axis=1, keepdims=True).astype(np.float64), 1e-9)
    return [row.tobytes() for row in np.rint(vectors * scales.astype(vectors.dtype)).astype(np.int8)]


def unpack(blobs: Sequence[bytes]) -> Floats:
    """Read one or more packed vectors as rows of length 1."""
    return rows_of(b"".join(blobs), len(blobs))


def rows_of(packed: bytes, count: int) -> Floats:
    """Do the same for vectors that are laid end to end."""
    return normalised(np.frombuffer(packed, np.int8).reshape(count, -1).astype(np.float32))


def cosines(packed: bytes, vector: Floats) -> Floats:
    """Compare packed vectors, laid end to end, with a vector of length 1."""
    rows = np.frombuffer(packed, np.int8).reshape(-1, len(vector)).astype(np.float32)
    compared: Floats = rows @ vector / np.sqrt(np.maximum(np.vecdot(rows, rows), 1))
    return compared
