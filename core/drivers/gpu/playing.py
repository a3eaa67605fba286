"""The GPU's loop around a program's routines. A block of threads plays a block of runs, from start to finish."""

from typing import NamedTuple

from banditgrid.core.kernel.memory.block import FAULT, Arguments
from banditgrid.core.kernel.memory.columns import Slot
from banditgrid.core.kernel.program import Program
from banditgrid.core.lanes import threads
from banditgrid.core.lanes.flow import Address, Variable, add_local_area, argument, repeat_while, shifted, times, when
from banditgrid.core.lanes.maths import minimum
from banditgrid.core.lanes.memory import Array
from banditgrid.core.lanes.values import F64, I64, LANES, U32, Operand, Value, of, where, writing

_TURNS_PER_POLL = 64


class Launch(NamedTuple):
    numbers: Address
    """[cell, number]"""
    bulk: Address
    """[block of threads, strip, byte]"""
    points: Address
    moments: Address
    """[block of runs, cell, order, moment]"""
    values: Address
    totals: Address
    stop: Address
    seed: int
    first_run: int
    runs: int
    turns: int
    cells: int
    tables_start: int
    number_count: int
    bulk_bytes: int
    moment_count: int
    series: int
    padded_runs: int
    total_count: int


def write_games(program: Program) -> None:
    """Each thread has its own state and a tape of one turn, and so both can lie in registers."""
    with threads.kernel(program.module, "games", Launch):
        add_local_area("state", program.state.bytes["state"])
        add_local_area("tape", program.tape.bytes)
        cells, runs, width = argument("cells"), argument("runs"), threads.block_size().to(I64)
        for item in threads.each_of_block(cells * ((runs + width - 1) // width)):
            # Neighbours play different cells, or they would all add to the same totals.
            block = (item.to(U32) // cells.to(U32)).to(I64)
            cell, first = item - block * cells, block * width
            with shifted(
                numbers=8 * cell * argument("number_count"),
                bulk=threads.block() * (width // LANES) * argument("bulk_bytes"),
                moments=24 * item * argument("moment_count"),
                values=8 * (cell * argument("series") * argument("padded_runs") + first),
                totals=8 * cell * argument("total_count"),
                first_run=first,
                runs=minimum(width, runs - first) - runs,
            ):
                _play_block(program.recorder.resting)
            threads.barrier()  # the next block's sums use the same shared memory


def _play_block(resting: Slot | None) -> None:
    _poll()
    _run("seed", 1)
    _run("start", 1)
    done, point, polled = (Variable(of(0, I64)) for _ in range(3))
    with repeat_while(lambda: done.value < argument("turns")):
        recorded = Array("points", I64)[point.value]
        _play_unrecorded(done, recorded - 1, resting)
        _turn(recorded, recording=True)
        done.value, point.value = recorded, point.value + 1
        with when(recorded - polled.value >= _TURNS_PER_POLL):
            polled.value = recorded
            _poll()
    _run("finish", argument("turns"))


def _play_unrecorded(done: Variable, last: Value, resting: Slot | None) -> None:
    """Threads do not meet in these turns, so one whose run has stopped can pass over the rest."""
    with repeat_while(lambda: done.value < last):
        count = minimum(last - done.value, _TURNS_PER_POLL)
        with times(count) as index:
            _turn(done.value + index + 1, recording=False)
        done.value += count
        if resting:
            done.value = where(resting.value != 0, last, done.value)
        with when(done.value < last):
            _poll()


def _turn(turn: Value, recording: bool) -> None:
    turn &= 2**62 - 1  # no change, but LLVM now sees that a loop from it to the next runs once
    _run("fill", turn)
    _run("play", turn, recording)


def _run(routine: str, turn: Operand, recording: bool = False) -> None:
    given = writing.get().arguments | {
        "tables": Array("numbers", F64).address(argument("tables_start")),
        "first_step": of(turn, I64),
        "stop_step": of(turn, I64) + 1,
        "recording": of(recording, I64),
        "state_stride": of(0, I64),
        "bulk_stride": argument("bulk_bytes"),
        "tape_stride": of(0, I64),
        "values_stride": 8 * argument("padded_runs"),
    }
    threads.inline(routine, tuple(given[field] for field in Arguments._fields))


def _poll() -> None:
    threads.leave_if_set(Array("stop", I64))
    threads.leave_if_set(Array("totals", I64, 8 * FAULT))
