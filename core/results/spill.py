"""Arrays too large to hold, such as curves of ten million steps.

They are mapped from temporary files. Whoever goes through one by `slabs` keeps only a slab of it in memory.
"""

import math
import mmap
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any
from weakref import WeakSet

import numpy as np
from numpy.lib.format import read_array_header_1_0, read_magic, write_array_header_1_0
from numpy.typing import DTypeLike, NDArray

SLAB = 2**16
_LONGEST_SERIES = 2**20  # so that a spec that leaves out `record` needs no file
_MOST_NUMBERS = 2**24

_mappings: WeakSet[mmap.mmap] = WeakSet()
_lock = threading.Lock()


def zeros(shape: Sequence[int], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """In a file if it is large, or if a row of it is long."""
    if math.prod(shape) <= _MOST_NUMBERS and max(shape[1:], default=0) <= _LONGEST_SERIES:
        return np.zeros(shape, dtype)
    size, block = math.prod(shape) * np.dtype(dtype).itemsize, bytes(2**20)
    with tempfile.TemporaryFile() as file:
        for _ in range(0, size, len(block)):  # a full disk is an error here, but a crash in a write to a mapping
            file.write(block)
        file.flush()
        mapping = mmap.mmap(file.fileno(), size)
    with _lock:
        _mappings.add(mapping)
    return np.frombuffer(mapping, dtype).reshape(shape)


def slabs(length: int, size: int = SLAB) -> Iterator[slice]:
    """Slices up to `length`. After each, the pages of all mapped arrays go back to the system."""
    for start in range(0, length, size):
        yield slice(start, min(start + size, length))
        if sys.platform != "win32":  # which takes them back unasked
            with _lock:
                for mapping in _mappings:
                    mapping.madvise(mmap.MADV_DONTNEED)


def by_slabs(function: Callable[..., Sequence[NDArray[Any]]], *arrays: NDArray[Any]) -> Sequence[NDArray[Any]]:
    """An elementwise function of arrays that broadcast to the first one's [cell, series]."""
    shape = arrays[0].shape
    if shape[1] <= SLAB:
        return function(*arrays)
    found: list[NDArray[Any]] = []
    for slab in slabs(shape[1]):
        parts = function(*(array[:, slab] if array.shape[1] > 1 else array for array in arrays))
        found = found or [zeros(shape) for _ in parts]
        for array, part in zip(found, parts, strict=True):
            array[:, slab] = part
    return found


def scattered(cells: int, places: Sequence[NDArray[np.int64]], pieces: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """An array of so many cells, from pieces that each have their rising places in it."""
    if len(pieces[0]) == cells:
        return pieces[0]
    whole = zeros((cells, *pieces[0].shape[1:]))
    for slab in slabs(whole.shape[-1]):
        for at, piece in zip(places, pieces, strict=True):
            whole[at, ..., slab] = piece[..., slab]
    return whole


def in_order(array: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """Views that go through all its elements."""
    if array.size <= SLAB:
        yield array
    elif (row := array[0].size) <= SLAB:
        yield from (array[slab] for slab in slabs(len(array), SLAB // row))
    else:
        yield from (view for part in array for view in in_order(part))


def save(stream: IO[bytes], array: NDArray[Any]) -> None:
    """As `numpy.save` does."""
    write_array_header_1_0(stream, {"descr": array.dtype.str, "fortran_order": False, "shape": array.shape})
    for view in in_order(array):
        stream.write(view.tobytes())


def load(stream: IO[bytes]) -> NDArray[Any]:
    read_magic(stream)
    shape, _, dtype = read_array_header_1_0(stream)
    array = zeros(shape, dtype)
    for view in in_order(array):
        view[...] = np.frombuffer(stream.read(view.nbytes), dtype).reshape(view.shape)
    return array
