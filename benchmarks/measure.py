"""Timing and printing, shared by the benchmark's sections."""

import time
from argparse import Namespace
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any, NamedTuple, cast

from banditgrid import examples
from banditgrid.core.drivers.control import Control
from banditgrid.core.running.chunks import first_round
from banditgrid.core.running.plan import Plan
from banditgrid.core.running.rounds import conclude, play, run_whole
from banditgrid.core.spec.documents.parse import parse
from banditgrid.core.spec.limits import Limits
from banditgrid.core.spec.model import validate

SpecData = dict[str, Any]

AVX2 = {"NUMBA_CPU_NAME": "x86-64-v3", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
BLOCK = 128  # runs; the most that a kernel plays together


class Timing(NamedTuple):
    pulls: int
    seconds: float

    @property
    def rate(self) -> float:
        return self.pulls / self.seconds


def run_section(name: str, options: Namespace) -> None:
    """Not in __main__.py, which a spawned process does not import."""
    import_module(f"benchmarks.{name}").main(options)


def example(name: str) -> SpecData:
    return cast(SpecData, parse(examples.text(name).encode(), Limits(), syntax="yaml"))


def seconds_of(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def prepared(spec: SpecData) -> Plan:
    """A plan whose kernel is ready, since one run of its first cell has been played."""
    plan = Plan(validate(spec))
    chunk = first_round(plan)._replace(stop=1, stop_run=1)
    conclude(plan, chunk, [play(plan, chunk, 1, Control())])
    return plan


def time_kernel(spec: SpecData, threads: int = 1) -> Timing:
    """A spec played in this process, from its plan to its tables, with no store and no compiling."""
    plan = prepared(spec)
    return Timing(plan.pulls, seconds_of(lambda: run_whole(plan, threads)))


def grow(measure: Callable[[int], Timing], size: int, seconds: float) -> tuple[int, Timing]:
    """Raise `size` by whole multiples until `measure(size)` takes about `seconds`."""
    timing = min((measure(size) for _ in range(2 if seconds else 1)), key=lambda one: one.seconds)  # or a stall ends it
    while timing.seconds < 0.6 * seconds:
        size *= max(2, min(100, round(seconds / timing.seconds)))
        timing = measure(size)
    return size, timing


def sustained_rate(spec: SpecData, seconds: float) -> float:
    """The kernel's pulls per second on one core, with enough runs to last about `seconds`."""
    return grow(lambda runs: time_kernel(spec | {"runs": runs}), 4 * BLOCK, seconds)[1].rate


def chosen(name: str, words: Iterable[str]) -> bool:
    """Whether a case's name holds any of the words; no words choose every case."""
    return any(word.lower() in name.lower() for word in words or [""])


class Report:
    """A Markdown table, printed a row at a time."""

    def __init__(self, title: str, *headings: str) -> None:
        self.widths = [36, *(max(7, len(heading)) for heading in headings[1:])]
        print(f"\n## {title}\n")
        self.row(*headings)
        self.row("-" * self.widths[0], *("-" * (width - 1) + ":" for width in self.widths[1:]))

    def row(self, name: str, *cells: str | float) -> None:
        texts = [cell if isinstance(cell, str) else _three_digits(cell) for cell in cells]
        padded = [text.rjust(width) for text, width in zip(texts, self.widths[1:], strict=True)]
        print("|", " | ".join([name.ljust(self.widths[0]), *padded]), "|", flush=True)


def _three_digits(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"
