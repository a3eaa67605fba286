"""What plays programs on one kind of processor."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from cachetools import LRUCache

from banditgrid.core.drivers.control import Control
from banditgrid.core.kernel.layout import Layout
from banditgrid.core.kernel.memory.numbers import Filled, InMemory, Numbers, Placed
from banditgrid.core.kernel.program import Program, Schedule
from banditgrid.core.kernel.shape import Shape
from banditgrid.core.lanes.target import Target, writing_for
from banditgrid.core.results.sketch import Sketch
from banditgrid.core.spec.domains import Floats, Ints

KEPT_KERNELS = 64
_CHARACTERS_PER_KERNEL = 2**18  # a vast spec counts as several, for the numbers that it holds

Values = TypeVar("Values")
"""[cell, series, run], in the processor's own memory."""


class Job(NamedTuple):
    """Runs of cells that share a program."""

    seed: int
    runs: range
    width: int
    """Runs in a block."""
    schedule: Schedule
    layout: Layout
    numbers: Filled
    varying: Floats
    """[cell, number]"""
    held: list[Placed]
    """The tables whose addresses are among those."""
    work: Floats
    """What a run of each cell adds to the progress."""
    control: Control


class Kernel(Protocol):
    def play(self, job: Job, values: Any, first: int) -> tuple[Floats, Floats]:
        """The cells' moments and totals. Their values go into `values`, from its cell `first` on."""


class Built(NamedTuple):
    kernel: Kernel
    numbers: Numbers
    faults: list[str]
    weight: int


class Driver(ABC, Generic[Values]):
    name: str
    target: Target

    @cached_property
    def kernels(self) -> LRUCache[Shape, Built]:
        """The latest, of any experiment."""
        return LRUCache(KEPT_KERNELS, lambda built: built.weight)

    def built(self, shape: Shape, write: Callable[[Program], None], control: Control) -> Built:
        """For one thread at a time. Raises Stopped."""
        if shape not in self.kernels:
            control.check()
            with control.compiling():
                with writing_for(self.target):
                    program = Program(shape, write)
                control.check()
                kernel = self.compile(program)
            weight = min(KEPT_KERNELS, 1 + sum(map(len, shape.key[1:])) // _CHARACTERS_PER_KERNEL)
            self.kernels[shape] = Built(kernel, program.state.numbers, [*program.state.faults], weight)
        return self.kernels[shape]

    def tasks_at_once(self, threads: int) -> int:
        return threads

    def place(self, table: Floats) -> Placed:
        """Where its kernels can read it."""
        return InMemory(table)

    def share(self, records: Floats) -> Placed:
        """The same for a table of a user's, which may take gigabytes and is asked for by every task."""
        return self.place(records)

    def shrink(self) -> bool:
        """Make tasks take less memory from now on, if that can be done."""
        return False

    @abstractmethod
    def compile(self, program: Program) -> Kernel: ...

    @abstractmethod
    def task_size(
        self, layout: Layout, cells: int, runs: int, width: int, numbers: int, threads: int
    ) -> tuple[int, int]:
        """The cells and the runs, a power of two, to play at once. Each cell has so many swept `numbers`."""

    @abstractmethod
    def values(self, cells: int, series: int, runs: int) -> Values:
        """Zeros."""

    @abstractmethod
    def moments(self, values: Values, series: slice, runs: int, baselines: Ints) -> Floats:
        """[cell, order, series], of each cell's values less its baseline's. A baseline of -1 is none."""

    @abstractmethod
    def sketch(self, values: Values, series: slice, runs: int, cells: Ints) -> Sketch: ...

    @abstractmethod
    def fetch(self, values: Values, series: slice, runs: int, cells: Ints) -> Floats:
        """A copy of the values themselves, [cell, series, run]."""
