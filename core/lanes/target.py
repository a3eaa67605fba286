"""The processor that routines are written for. It chooses instructions, and changes no result."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

LANES = 16
"""The most runs in a strip: one AVX-512 register of 32-bit numbers."""


class Target(NamedTuple):
    """The first three are in LLVM's terms."""

    triple: str = ""
    cpu: str = ""
    features: str = ""
    strip: int = LANES
    """The runs that share their memory, where a row has an element for each."""
    masked_stores: bool = True
    """Whether writing some lanes of a row is quicker than blending it and writing all."""

    @property
    def gpu(self) -> bool:
        return self.triple.startswith("nvptx")

    @property
    def arm(self) -> bool:
        return self.triple.startswith(("aarch64", "arm64"))

    @property
    def width(self) -> int:
        """The lanes that a value holds. On a GPU each lane is a thread, which takes its own branches."""
        return 1 if self.gpu else self.strip

    def has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")


NVIDIA = Target("nvptx64-nvidia-cuda", "sm_75", "+ptx63")
"""Turing. The driver translates its PTX for any later card."""

_ANY_CPU = Target()
_target = ContextVar("target", default=_ANY_CPU)


def target() -> Target:
    return _target.get()


@contextmanager
def writing_for(chosen: Target) -> Iterator[None]:
    token = _target.set(chosen)
    try:
        yield
    finally:
        _target.reset(token)
