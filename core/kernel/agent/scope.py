"""Where a policy's code stands: which games it counts for, and whether it may run more than once in a step.

Writes, draws and failures follow from that, so the toolkit's `when`, `span` and `Variable` are the ones here.
"""

import operator
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import reduce
from typing import TypeVar
from weakref import WeakKeyDictionary

from banditgrid.core.kernel.agent.operands import as_condition, as_value
from banditgrid.core.lanes import flow
from banditgrid.core.lanes.random import Holder
from banditgrid.core.lanes.values import I64, Kind, Operand, Value, of, where, writing

T = TypeVar("T")


@dataclass
class _Scope:
    masks: list[Value] = field(default_factory=list)
    loops: int = 0
    left_early: traceback.StackSummary | None = None


_scopes: WeakKeyDictionary[object, _Scope] = WeakKeyDictionary()


def _present() -> _Scope:
    return _scopes.setdefault(writing.get().builder.function, _Scope())


@contextmanager
def only(games: Value) -> Iterator[None]:
    """The body counts only for these games."""
    masks = _present().masks
    masks.append(games)
    try:
        yield
    finally:
        masks.pop()


@contextmanager
def repeated() -> Iterator[None]:
    """The body may run several times in a step."""
    scope = _present()
    scope.loops += 1
    try:
        yield
    finally:
        scope.loops -= 1


def repeats() -> bool:
    return _present().loops > 0


def mask() -> Value | None:
    """The games that the code counts for, or None for all."""
    masks = [games for games in _present().masks if games.lanes]
    return reduce(operator.and_, masks) if masks else None


def masked(condition: Value) -> Value:
    condition = as_condition(condition)
    return condition if (games := mask()) is None else condition & games


class Masked:
    """A number that changes only in the games that the code counts for."""

    def __init__(self, holder: Holder) -> None:
        self._holder = holder

    @property
    def value(self) -> Value:
        return self._holder.value

    @value.setter
    def value(self, value: Value) -> None:
        value = as_value(value)
        if (games := mask()) is not None:
            old = self.value
            value = where(games, value.to(old.kind), old)
        self._holder.value = value


class Variable(Masked):
    """A number for each game that a loop or a branch can change."""

    def __init__(self, initial: Operand) -> None:
        super().__init__(flow.Variable(as_value(initial).spread()))

    @classmethod
    def in_lanes(cls, initial: Operand, kind: Kind) -> "Variable":
        return cls(of(initial, kind))


def loop(indices: Iterable[T]) -> Iterator[T]:
    scope = _present()
    with repeated():
        for index in indices:
            try:
                yield index
            except GeneratorExit:
                if isinstance(index, Value):  # the loop's end will never be written
                    scope.left_early = traceback.extract_stack()
                raise


def left_early() -> traceback.StackSummary | None:
    """Where `break` or `return` has left a loop of the kernel."""
    return _present().left_early


@contextmanager
def when(condition: Value, *, likely: bool | None = None) -> Iterator[None]:
    """The kernel's `if`. The body runs if `condition` holds in any game, and counts only for those games."""
    with flow.when(as_condition(condition), likely=likely), only(condition):
        yield


def span(first: Operand, stop: Operand) -> Iterator[Value]:
    """The kernel's `range`. It goes on until the last game is through."""
    for index in loop(flow.span(first, stop)):
        with only(index < of(stop, I64)):
            yield index


@contextmanager
def repeat_while(condition: Callable[[], Value]) -> Iterator[None]:
    """The kernel's `while`. It goes on until the last game is through."""
    with repeated(), flow.repeat_while(lambda: masked(condition())), only(condition()):
        yield
