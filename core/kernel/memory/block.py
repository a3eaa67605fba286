"""What the driver hands to every routine of a kernel.

A block of runs is played together. It is made of strips, each of 8 or 16 runs with their own state and tape.
"""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

from banditgrid.core.kernel.memory.state import State
from banditgrid.core.lanes import threads
from banditgrid.core.lanes.flow import Address, argument, shifted, times, when
from banditgrid.core.lanes.maths import maximum, minimum
from banditgrid.core.lanes.memory import Array
from banditgrid.core.lanes.random import Stream, hashed
from banditgrid.core.lanes.target import target
from banditgrid.core.lanes.values import BOOL, F64, I64, U32, Operand, Value, intrinsic, lane_numbers, of, where


class Arguments(NamedTuple):
    numbers: Address
    tables: Address
    state: Address
    bulk: Address
    tape: Address
    points: Address
    """The turns that are recorded, and then 0."""
    moments: Address
    values: Address
    totals: Address
    """These three are the outputs, as `Layout` describes them."""
    stop: Address
    """Not 0 once the work is cancelled, after which nothing reads its outputs."""
    seed: int
    first_run: int
    runs: int
    first_step: int
    stop_step: int
    recording: int
    """0 promises that none of these turns is recorded."""
    state_stride: int
    bulk_stride: int
    tape_stride: int
    """Bytes from one strip to the next."""
    values_stride: int
    """Bytes from one series to the next."""


TOTALS = Array("totals", F64)
FAULT = 0
_FAULT_CODES = 2**20


@contextmanager
def each_strip() -> Iterator[Value]:
    """In here, the routine's arguments are those of one strip, and "before" is the block's runs before it."""
    size = target().strip
    strips = (argument("runs") + (size - 1)) // size
    with nullcontext((threads.thread() // size).to(I64)) if target().gpu else times(strips) as strip:
        areas, run = {area: strip * argument(f"{area}_stride") for area in ("state", "bulk", "tape")}, strip * size
        with shifted(**areas, values=run * F64.size, before=run, runs=-run):
            yield strip


@contextmanager
def common_state() -> Iterator[None]:
    """Within `each_strip`, for keeping what all strips would work out alike. On a GPU, each has its own anyway."""
    back = of(0, I64) if target().gpu else -(argument("before") // target().strip)
    with shifted(**{area: back * argument(f"{area}_stride") for area in ("state", "bulk")}):
        yield


def counted() -> Value:
    """The lanes that hold a run. The last strips may have spare ones, which play the block's first run again."""
    return lane_numbers() < maximum(argument("runs"), 0).to(U32)


def how_many(condition: Value) -> Value:
    """The strip's runs in which `condition` holds, on a CPU."""
    return intrinsic("ctpop", condition.flags() & ((of(1, I64) << minimum(argument("runs"), target().strip)) - 1))


def add_to_total(place: Operand, value: Value) -> None:
    """Add the strip's runs, which have whole numbers or conditions. All strips of a block must come here."""
    if not target().gpu:
        TOTALS[place] += how_many(value) if value.kind == BOOL else where(counted(), value.to(F64), 0).sum()
        return
    total = threads.sum_among(target().strip, where(counted(), value.to(F64), 0))
    with when((lane_numbers() == 0) & (total != 0)):
        threads.add_atomically(TOTALS, place, total)


def stream_for(purpose: str, step: Operand = 0, number: Operand = 0) -> Stream:
    run = argument("first_run") + where(counted(), argument("before") + lane_numbers().to(I64), 0)
    return Stream.of(hashed(argument("seed"), run, purpose, step, number))


def lasting_stream(state: State, purpose: str) -> Stream:
    """A stream that goes on from call to call, once its words are set from `stream_for`."""
    return Stream([state.slot(name, U32, None) for name in stream_slots(purpose)])


def stream_slots(purpose: str) -> list[str]:
    return [f"{purpose} word {index}" for index in range(4)]


def fail_where(state: State, condition: Value, message: str, step: Operand = 0) -> None:
    """End the experiment if `condition` holds in any run. The error names any `step` given, which may be a half."""
    fail_with(condition, state.fault(message), step)


def fail_with(condition: Value, code: Operand, step: Operand = 0) -> None:
    """The same for a code from `State.fault`. One number holds all, so that threads that race leave a whole report."""
    with when(condition, likely=False), when(TOTALS[FAULT] == 0):
        TOTALS[FAULT] = of(step, F64) * (2 * _FAULT_CODES) + of(code, F64)


def describe_fault(report: float, messages: list[str]) -> str:
    halves, code = divmod(int(report), _FAULT_CODES)
    return messages[code - 1] + (f" at step {halves / 2:.12g}" if halves else "")
