"""The processor that routines are written for. It chooses instructions, and changes no result."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import NamedTuple

LANES = 16
"""The most runs in a strip: one AVX-512 register of 32-bit numbers."""

_AMD_BEFORE_ZEN_5 = "bdver", "btver", "znver1", "znver2", "znver3", "znver4"


class Target(NamedTuple):
    """In LLVM's terms."""

    triple: str = ""
    cpu: str = ""
    features: str = ""
    model: str = ""
    """The processor that will run the code, where `cpu` names only a level, such as x86-64-v3."""

    @property
    def gpu(self) -> bool:
        return self.triple.startswith("nvptx")

    @property
    def arm(self) -> bool:
        return self.triple.startswith(("aarch64", "arm64"))

    @property
    def strip(self) -> int:
        """The runs that share their memory, where a row has an element for each. A step must fit the registers."""
        return LANES if self.gpu or self.has("avx512f") or not self.triple else LANES // 2

    @property
    def width(self) -> int:
        """The lanes that a value holds. On a GPU each lane is a thread, which takes its own branches."""
        return 1 if self.gpu else self.strip

    @property
    def masks_stores(self) -> bool:
        """NEON has no masked store, and before Zen 5, AMD's processors take tens of cycles for AVX2's."""
        return self.gpu or self.has("avx512f") or (self.has("avx2") and not self._is(*_AMD_BEFORE_ZEN_5))

    @property
    def gathers(self) -> bool:
        """Whether one instruction gathers or scatters sooner than one for each lane. AMD's do not."""
        return self.has("avx512f") and not self._is("znver")

    @property
    def most_selected(self) -> int:
        """The most rows from which selects pick each lane's element sooner than a load for each lane."""
        return LANES if self.strip == LANES else 6

    def has(self, feature: str) -> bool:
        return f"+{feature}" in _split(self.features)

    def _is(self, *models: str) -> bool:
        return (self.model or self.cpu).startswith(models)


@cache
def _split(features: str) -> frozenset[str]:
    """A host has some 150, and tracing asks at every value."""
    return frozenset(features.split(","))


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
