"""The first GPU, through NVIDIA's driver: its memory, its code, and launches. Each host thread has its own stream."""

import math
import time
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from cuda.bindings import driver as cuda
from numpy.typing import DTypeLike, NDArray

from banditgrid.core.drivers.control import Control
from banditgrid.core.errors import DeviceError, OutOfDeviceMemory

_STREAM = cuda.CUstream(cuda.CU_STREAM_PER_THREAD)
_POLL_SECONDS = 2e-4


def _checked(function: Callable[..., Any], *arguments: Any) -> Any:
    status, *results = function(*arguments)
    if status != cuda.CUresult.CUDA_SUCCESS:
        kind = OutOfDeviceMemory if status == cuda.CUresult.CUDA_ERROR_OUT_OF_MEMORY else DeviceError
        raise kind(f"the GPU's driver answered {function.__name__} with {status.name}")
    return results[0] if len(results) == 1 else results


class Buffer:
    """An array in the card's memory, which is freed with this object. Its elements have 8 bytes."""

    def __init__(self, card: "Card", *shape: int) -> None:
        self._card, self.shape, self.size = card, shape, math.prod(shape)
        self.address = int(card.call(cuda.cuMemAllocAsync, 8 * max(1, self.size), _STREAM))
        card.release_with(self, cuda.cuMemFreeAsync, self.address, _STREAM)

    def zeroed(self) -> "Buffer":
        self._card.call(cuda.cuMemsetD8Async, self.address, 0, 8 * self.size, _STREAM)
        return self

    def read(self, *shape: int, kind: DTypeLike = np.float64) -> NDArray[Any]:
        """Its first elements, once this thread's launches have ended."""
        found = np.empty(shape or self.shape, kind)
        if found.size:
            self._card.call(cuda.cuMemcpyDtoHAsync, found.ctypes.data, self.address, found.nbytes, _STREAM)
        self._card.call(cuda.cuStreamSynchronize, _STREAM)
        return found


class Code:
    """Loaded PTX."""

    def __init__(self, card: "Card", ptx: bytes) -> None:
        self._card, self._module = card, card.call(cuda.cuModuleLoadData, ptx + b"\0")
        card.release_with(self, cuda.cuModuleUnload, self._module)

    def launch(self, name: str, blocks: int, threads: int, arguments: tuple[int, ...]) -> None:
        function = self._card.call(cuda.cuModuleGetFunction, self._module, name.encode())
        words = np.array([argument % 2**64 for argument in arguments], np.uint64)
        pointers = words.ctypes.data + 8 * np.arange(len(words))
        self._card.call(cuda.cuLaunchKernel, function, blocks, 1, 1, threads, 1, 1, 0, _STREAM, pointers.ctypes.data, 0)


class Card:
    """Raises DeviceError, as all here may."""

    def __init__(self) -> None:
        try:
            _checked(cuda.cuInit, 0)
        except RuntimeError:
            raise DeviceError("NVIDIA's driver is not installed") from None
        device = _checked(cuda.cuDeviceGet, 0)
        self.name: str = _checked(cuda.cuDeviceGetName, 100, device).partition(b"\0")[0].decode()
        self._context = _checked(cuda.cuDevicePrimaryCtxRetain, device)
        self._pool = self.call(cuda.cuDeviceGetDefaultMemPool, device)
        self._side_stream = self.call(cuda.cuStreamCreate, cuda.CUstream_flags.CU_STREAM_NON_BLOCKING)

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        _checked(cuda.cuCtxSetCurrent, self._context)
        return _checked(function, *arguments)

    def release_with(self, owner: object, function: Callable[..., Any], *arguments: Any) -> None:
        def release() -> None:
            cuda.cuCtxSetCurrent(self._context)  # unchecked: after an error of the driver's, all is released anyway
            function(*arguments)

        weakref.finalize(owner, release).atexit = False

    def free_bytes(self) -> int:
        return int(self.call(cuda.cuMemGetInfo)[0])

    def keep(self, size: int) -> None:
        """Hold on to so many freed bytes, since asking the system for them again takes longer than most launches."""
        threshold = cuda.CUmemPool_attribute.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD
        self.call(cuda.cuMemPoolSetAttribute, self._pool, threshold, cuda.cuuint64_t(size))
        self.call(cuda.cuMemPoolTrimTo, self._pool, size)

    def upload(self, array: NDArray[Any]) -> Buffer:
        buffer, array = Buffer(self, *array.shape), np.ascontiguousarray(array)
        if array.size:
            self.call(cuda.cuMemcpyHtoDAsync, buffer.address, array.ctypes.data, array.nbytes, _STREAM)
        return buffer

    def wait(self, control: Control, flag: Buffer) -> None:
        """Until this thread's launches have ended. If the work is stopped meanwhile, `flag` tells them."""
        while cuda.cuStreamQuery(_STREAM)[0] == cuda.CUresult.CUDA_ERROR_NOT_READY:
            if control.flag[0]:
                self.call(cuda.cuMemcpyHtoDAsync, flag.address, control.flag.ctypes.data, 8, self._side_stream)
                self.call(cuda.cuStreamSynchronize, self._side_stream)
            time.sleep(_POLL_SECONDS)
        self.call(cuda.cuStreamSynchronize, _STREAM)
