"""A ridge regression for each arm, kept by Bierman's factored update (1977).

With A = ridge I + the sum of x x', it holds the inverse of A as U D U', where U is a unit triangle and D a diagonal.
D is only ever multiplied by numbers above 0, so no variance cancels, however collinear the features and long the game.

An arm's numbers lie in lines. Line j has column j of U above the diagonal, and then D's element. The last line treats
the reward as one more feature: it has minus the coefficients, and 0 for D.

Going through the numbers takes nearly all the time. So an update waits for the next prediction, and one pass does both.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from banditgrid.core.kernel.agent.knowledge.context import AgentContext, Contexts
from banditgrid.core.kernel.agent.knowledge.estimates import Estimates, Score
from banditgrid.core.kernel.memory.state import PerArm, State, selected
from banditgrid.core.lanes.flow import Variable, span, when
from banditgrid.core.lanes.maths import fused, sqrt
from banditgrid.core.lanes.memory import Array
from banditgrid.core.lanes.target import LANES, target
from banditgrid.core.lanes.values import F32, I64, U32, Operand, Value, of, where

_NO_ARM = 2**31


class Prediction(NamedTuple):
    mean: Score
    width: Score
    """sqrt(x' A⁻¹ x)"""


class _Group(NamedTuple):
    """Arms whose numbers lie side by side, and are worked on together. The last group may have spare ones."""

    first: Value
    size: int
    numbers: Array
    products: Array
    """Of each line with the context of the latest pass."""

    def has(self, arm: Value) -> Value:
        return arm - self.first.to(U32) < self.size

    def read(self, rows: Array, place: Operand) -> list[Value]:
        return [rows.row(of(place, I64) * self.size + arm) for arm in range(self.size)]

    def of(self, arm: Value, rows: Array, place: Operand) -> Value:
        return selected(arm - self.first.to(U32), self.size, self.read(rows, place).__getitem__)

    def write(self, rows: Array, place: Operand, values: list[Value]) -> None:
        for arm, value in enumerate(values):
            rows.set_row(of(place, I64) * self.size + arm, value)


def _start(line: Value) -> Value:
    return line * (line + 1) >> 1


class Ridge:
    """It models rewards in the user's terms, and predicts them on the agent's scale."""

    def __init__(
        self, state: State, estimates: Estimates, contexts: Contexts, ridge: float | str, step: Callable[[], Value]
    ) -> None:
        self._step = step
        self._state, self._estimates, self._contexts, self._ridge = state, estimates, contexts, ridge
        self._kind, lines = state.variant.kind, contexts.most + 1
        self._used = self._passed_over = False
        most = 12 if self._kind == F32 and target().width == LANES else 5  # that the registers can hold
        self._size = -(-arms // -(-arms // most)) if (arms := state.variant.arms) else 4
        arms = -(-state.most_arms // self._size) * self._size
        self._numbers = state.rows(self._kind, arms * lines * (lines + 1) // 2)
        self._products = state.rows(self._kind, arms * lines)
        self._weights, self._paces, self._gains = (state.rows(self._kind, lines) for _ in range(3))
        self._means, self._widths = (PerArm(state.rows(self._kind, arms + LANES), 0) for _ in range(2))
        self._arm = state.slot("arm to update", U32, _NO_ARM)
        self._multiplied = state.slot("step of the products", I64, in_lanes=False)

    def predict(self) -> Prediction:
        """For the present context."""
        context = self._asked()
        for group in self._groups():
            self._pass(group, context)
            variances = [Variable.in_lanes(0, self._kind) for _ in range(group.size)]
            for line in span(0, context.size):
                pairs = group.read(group.products, line), group.read(group.numbers, _start(line) + line)
                for variance, product, diagonal in zip(variances, *pairs, strict=True):
                    variance.value = fused(diagonal * product, product, variance.value)
            for arm, product in enumerate(group.read(group.products, context.size)):
                self._means[group.first + arm] = self._estimates.scaled(-product)
                self._widths[group.first + arm] = sqrt(variances[arm].value)
        self._multiplied.value = context.step
        return Prediction(lambda arm: arm[self._means], lambda arm: arm[self._widths])

    def means(self) -> Score:
        """The same means. It passes over the groups that need no update, which saves time with many arms or a log."""
        context = self._asked()
        self._multiplied.value = context.step
        for group in self._groups():
            with when(waits := group.has(self._arm.value).any()):
                self._update(group, context)
            with when(~waits):
                self.outdate()
            for arm, product in enumerate(self._multiply(group, context.size, context)):
                self._means[group.first + arm] = self._estimates.scaled(-product)
        return lambda arm: arm[self._means]

    def add(self, arm: Value, context: AgentContext, reward: Value, only: Value) -> None:
        self._passed_over = not self._used  # a policy that only reads the context is spared the work
        if self._used:
            arm = where(only, arm.to(U32), _NO_ARM).spread()
            with when(self._multiplied.value != context.step):
                for group in self._groups():
                    with when(group.has(arm) | group.has(self._arm.value)):
                        self._pass(group, context)
            for group in self._groups():
                with when(group.has(arm)):
                    self._prepare(group, arm, self._estimates.unscaled(reward).to(self._kind))
            self._arm.value = arm
            self.outdate()

    def outdate(self) -> None:
        """The products are no longer those of any context."""
        self._multiplied.value = of(0, I64)

    def forget(self, arm: Value | None, only: Value) -> None:
        """Start an arm afresh, or all arms."""
        if not self._used:
            return
        size, prior = self._contexts.size, 1 / self._state.numbers.read(self._ridge, "ridge")
        self._arm.value = where(only if arm is None else only & (self._arm.value == arm), _NO_ARM, self._arm.value)
        for group in self._groups():
            for place in span(0, group.size):
                with when(lanes := only if arm is None else only & (arm == (group.first + place).to(U32))):
                    for line in span(0, size + 1):
                        for index in span(0, line + 1):
                            fresh = where((index == line) & (line < size), prior, 0)
                            group.numbers.set_row_where((_start(line) + index) * group.size + place, fresh, lanes)

    def _asked(self) -> AgentContext:
        if self._passed_over:
            raise TypeError("a policy that needs the model must first ask for it in choose()")
        self._used = True
        return self._contexts.at(self._step())

    def _groups(self) -> Iterator[_Group]:
        lines = self._contexts.size + 1
        for first in span(0, self._state.arms, self._size):
            numbers, products = self._numbers().after(first * _start(lines)), self._products().after(first * lines)
            yield _Group(first, self._size, numbers, products)

    def _pass(self, group: _Group, context: AgentContext) -> None:
        """Make any update that waits, and the products with `context`."""
        waits = group.has(self._arm.value).any()
        with when(waits):
            self._update(group, context)
        with when(~waits):
            for line in span(0, context.size + 1):
                group.write(group.products, line, self._multiply(group, line, context))

    def _sums(self, group: _Group, line: Value, context: AgentContext) -> list[Variable]:
        """They start with the feature that meets the 1 on U's diagonal."""
        return [Variable(where(line < context.size, context.rows.row(line), 0)) for _ in range(group.size)]

    def _multiply(self, group: _Group, line: Value, context: AgentContext) -> list[Value]:
        sums = self._sums(group, line, context)
        for index in span(0, line):
            for total, number in zip(sums, group.read(group.numbers, _start(line) + index), strict=True):
                total.value = fused(number, context.rows.row(index), total.value)
        return [total.value for total in sums]

    def _prepare(self, group: _Group, arm: Value, reward: Value) -> None:
        """Update D, and leave two numbers for each line of U. With f its product, and a the variance of the reward
        given the lines before: its weight is D f, and its pace -f / a.
        """
        size, place, variance = self._contexts.size, arm - group.first.to(U32), Variable.in_lanes(1, self._kind)
        for line in span(0, size + 1):
            product = group.of(arm, group.products, line) + where(line < size, 0, reward)
            diagonal, before = group.of(arm, group.numbers, _start(line) + line), variance.value
            variance.value = fused(weight := diagonal * product, product, before)
            self._weights().set_row_where(line, weight, group.has(arm))
            self._paces().set_row_where(line, -product / before, group.has(arm))
            shrunk = diagonal * (before / variance.value)
            for one in range(group.size):
                group.numbers.set_row_where((_start(line) + line) * group.size + one, shrunk, place == one)

    def _update(self, group: _Group, context: AgentContext) -> None:
        """Update U, and on the way make the products with `context`. Arms that were not pulled have a pace of 0."""
        place, gains = self._arm.value - group.first.to(U32), self._gains()
        self._arm.value = where(group.has(self._arm.value), _NO_ARM, self._arm.value)

        def renew(arm: int) -> Value:
            """Returns the old number. One arm is finished before the next, or they would not fit the registers."""
            old = group.numbers.row(row := (_start(line) + index) * group.size + arm)
            group.numbers.set_row(row, new := fused(gain, paces[arm], old))
            sums[arm].value = fused(new, feature, sums[arm].value)
            return old

        for line in span(0, self._contexts.size + 1):
            weight, pace = (where(place < group.size, rows().row(line), 0) for rows in (self._weights, self._paces))
            paces = [where(place == arm, pace, 0) for arm in range(group.size)]
            sums = self._sums(group, line, context)
            for index in span(0, line):
                gain, feature = gains.row(index), context.rows.row(index)
                gains.set_row(index, fused(selected(place, group.size, renew), weight, gain))
            gains.set_row(line, weight)
            group.write(group.products, line, [total.value for total in sums])
