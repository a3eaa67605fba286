"""The routines of one kernel, and what a driver must know to play them.

For a block of runs, a driver calls "seed" and "start", then "fill" and "play" for each stretch of turns, and last
"finish". Cells that play the same runs can share what "seed" and "fill" make.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NamedTuple

from llvmlite import ir

from banditgrid.core.kernel.memory.block import Arguments, each_strip
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.kernel.memory.tape import Tape
from banditgrid.core.kernel.recorder import Recorder
from banditgrid.core.kernel.shape import Shape
from banditgrid.core.lanes.flow import parameters_of, readable, routine
from banditgrid.core.lanes.target import target
from banditgrid.core.lanes.values import F64
from banditgrid.core.spec.domains import Ints


class Schedule(NamedTuple):
    """A turn is one pass of a study's loop, such as a step or a look. They are numbered from 1."""

    turns: int
    points: Ints
    """Those that are recorded."""


class Program:
    """It is written for the present target."""

    def __init__(self, shape: Shape, write: Callable[["Program"], None]) -> None:
        self.module, self.shape = ir.Module(), shape
        self.state = State(shape.variant, shape.lineup.epochs[0].arms, shape.most_arms)
        self.tape = Tape()
        self.recorder = Recorder(self.state, shape)
        write(self)
        with self.routine("seed"), each_strip():
            self.tape.seed()
        with self.routine("fill"), each_strip():
            self.tape.fill()
        if not target().gpu:  # which has too few registers to keep what this lets LLVM hoist
            readable(
                self.module, "play", Arguments._fields.index("numbers"), F64.size * self.state.numbers.tables_start
            )

    def routine(self, name: str) -> AbstractContextManager[None]:
        return routine(self.module, name, *parameters_of(Arguments))
