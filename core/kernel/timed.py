"""Numbers that depend on t. Only the shape of their arithmetic is compiled: its numbers are read, like all others."""

from collections.abc import Iterator

from banditgrid.core.kernel.memory.block import fail_where
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.lanes.maths import maximum
from banditgrid.core.lanes.values import F64, Value, where
from banditgrid.core.spec.domains import Domain
from banditgrid.core.spec.formulas.arithmetic import evaluated, shape_of, uses_t
from banditgrid.core.spec.formulas.formula import Term
from banditgrid.core.spec.formulas.functions import IN_KERNELS
from banditgrid.core.spec.literals import shown


def number_at(state: State, number: float | str, t: Value, domain: Domain, what: str) -> Value:
    """Any number of the spec, at `t`. If it leaves its domain there, the experiment fails and names it as `what`."""
    if not (isinstance(number, str) and uses_t(number)):
        return state.numbers.read(number)
    shape, given = shape_of(number)
    value, outside = worked_out(shape, map(state.numbers.read, given), t, domain)
    fail_where(state, outside, out_of_range(what, number, domain), t)
    return value


def worked_out(shape: Term, given: Iterator[Value], t: Value, domain: Domain) -> tuple[Value, Value]:
    """The value of a shape with its `given` numbers, and whether that is outside `domain`."""
    value = evaluated(shape, lambda name: t.to(F64) if name == "t" else next(given), IN_KERNELS)
    inside = (value > domain.low if domain.open else value >= domain.low) & (value <= domain.high)
    inside &= abs(value) <= domain.largest
    if domain.whole:
        inside &= IN_KERNELS.floor(value) == value
    # A decay may pass below the sizes that we compute with.
    usable = maximum(value, domain.smallest) if domain.open else where(abs(value) < domain.smallest, 0, value)
    return where(inside, usable, 1), ~inside  # the step goes on, so a bad value must not reach a sampler


def out_of_range(what: str, number: str, domain: Domain) -> str:
    bound = f" of a size up to {shown(domain.largest)}" if domain.high > domain.largest else ""
    return f"{what}, {shown(number)}, is not {domain.description}{bound}"
