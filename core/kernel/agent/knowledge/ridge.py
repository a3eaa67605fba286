"""A ridge regression for each arm, kept by Bierman's factored update (1977).

With A = ridge I + the sum of x x', it holds the inverse of A as U D U', where U is a unit triangle and D a diagonal.
D is only ever multiplied by numbers above 0, so no variance cancels, however collinear the features and long the game.

An arm's U lies in lines: line j is column j above the diagonal. The last line treats the reward as one more feature. It
has minus the coefficients, and its element of D is 0.

Going through U takes nearly all the time. With few arms, a strip pulls nearly all of them at each step, so an update
waits for the next prediction, and one pass does both. With many, each lane updates its own arm at once.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import NamedTuple

from banditgrid.core.kernel.agent.knowledge.context import AgentContext, Contexts
from banditgrid.core.kernel.agent.knowledge.estimates import Estimates, Score
from banditgrid.core.kernel.memory.columns import Index, PerArm, put
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.lanes.flow import Variable, add_local_area, span, when
from banditgrid.core.lanes.maths import fused, sqrt
from banditgrid.core.lanes.memory import Array
from banditgrid.core.lanes.target import LANES, target
from banditgrid.core.lanes.values import BOOL, I64, U32, Value, of, where
from banditgrid.core.planning.variants import MOST_UNROLLED

_NO_ARM = 2**31
_GROUP = 5  # as many as the registers hold


class Prediction(NamedTuple):
    mean: Score
    width: Score
    """sqrt(x' A⁻¹ x)"""


class _Group(NamedTuple):
    """Arms whose lines lie side by side, and are worked on together. The last group may have spare ones."""

    first: Value
    size: int
    numbers: Array

    def has(self, arm: Value) -> Value:
        return arm - self.first.to(U32) < self.size

    def element(self, line: Index, index: Index) -> Array:
        """With a row for each arm."""
        return self.numbers.after((_start(line) + index) * self.size)


def _start(line: Index) -> Index:
    return line * (line - 1) >> 1


def _below(stop: Index) -> Iterable[Index]:
    return range(stop) if isinstance(stop, int) else span(0, stop)


class Ridge:
    """It models rewards in the user's terms, and predicts them on the agent's scale."""

    def __init__(
        self, state: State, estimates: Estimates, contexts: Contexts, ridge: float | str, step: Callable[[], Value]
    ) -> None:
        self._state, self._estimates, self._contexts, self._ridge, self._step = state, estimates, contexts, ridge, step
        self._kind, lines = state.variant.kind, contexts.most + 1
        self._used = self._passed_over = False
        self._size = -(-arms // -(-arms // _GROUP)) if (arms := state.variant.arms) else _GROUP
        arms = -(-state.most_arms // self._size) * self._size
        self._numbers = state.rows(self._kind, arms * lines * (lines - 1) // 2)
        self._diagonals, self._products = (state.rows(self._kind, arms * lines) for _ in range(2))
        """By line and arm. The products are those of each line with the context of the latest pass."""
        self._weights, self._paces, self._gains = (state.rows(self._kind, lines) for _ in range(3))
        self._means, self._widths = (PerArm(state.rows(self._kind, arms + LANES), 0) for _ in range(2))
        self._arm = state.slot("arm to update", U32, _NO_ARM)
        self._multiplied = state.slot("step of the products", I64, in_lanes=False)
        self._backwards = state.slot("order of the groups", I64, in_lanes=False)
        self._waits = state.most_arms <= MOST_UNROLLED
        self._unrolled = state.variant.few_features and target().width == LANES  # other targets lack the registers

    def predict(self) -> Prediction:
        """For the present context."""
        context = self._asked()
        for group in self._groups():
            self._pass(group, context, self._unrolled)
            variances = [Variable.in_lanes(0, self._kind) for _ in range(group.size)]
            for line in _below(self._contexts.most if self._unrolled else context.size):
                products, diagonals = (self._line(rows, line) for rows in (self._products, self._diagonals))
                for arm, variance in enumerate(variances):
                    product = products[group.first + arm]
                    variance.value = fused(diagonals[group.first + arm] * product, product, variance.value)
            for arm, variance in enumerate(variances):
                product = self._line(self._products, context.size)[group.first + arm]
                self._means[group.first + arm] = self._estimates.scaled(-product)
                self._widths[group.first + arm] = sqrt(variance.value)
        self._multiplied.value = context.step
        return Prediction(lambda arm: arm[self._means], lambda arm: arm[self._widths])

    def means(self) -> Score:
        """The same means. Unless an update waits, they take only the last line."""
        context = self._asked()
        self._multiplied.value = context.step
        for group in self._groups():
            with when(~self._updated(group, context, self._unrolled)):
                self.outdate()
            for arm, product in enumerate(self._multiply(group, context.size, context)):
                self._means[group.first + arm] = self._estimates.scaled(-product)
        return lambda arm: arm[self._means]

    def add(self, arm: Value, context: AgentContext, reward: Value, only: Value) -> None:
        self._passed_over = not self._used  # a policy that only reads the context is spared the work
        if self._used:
            update = self._prepare if self._waits else self._update_by_lane
            update(arm.to(U32).spread(), context, self._estimates.unscaled(reward).to(self._kind), only)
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
                        put(
                            group.first + place,
                            {self._line(self._diagonals, line): where(line < size, prior, 0)},
                            lanes,
                        )
                        for index in span(0, line):
                            group.element(line, index).set_row_where(place, 0, lanes)

    def _asked(self) -> AgentContext:
        if self._passed_over:
            raise TypeError("a policy that needs the model must first ask for it in choose()")
        self._used = True
        return self._contexts.at(self._step())

    @property
    def _arms(self) -> Value:
        """With the spare ones."""
        return (self._state.arms + (self._size - 1)) // self._size * self._size

    def _line(self, rows: Callable[[], Array], line: Index) -> PerArm:
        return PerArm(lambda: rows().after(line * self._arms), self._state.variant.arms)

    def _groups(self) -> Iterator[_Group]:
        """Forwards and backwards by turns, so as to begin with those that are still in the cache."""
        self._backwards.value = backwards = self._backwards.value ^ 1
        for place in span(0, self._arms, self._size):
            first = where(backwards == 1, self._arms - self._size - place, place)
            yield _Group(first, self._size, self._numbers().after(first * _start(self._contexts.size + 1)))

    def _pass(self, group: _Group, context: AgentContext, unroll: bool = False) -> None:
        """Make any update that waits, and the products with `context`."""
        with when(~self._updated(group, context, unroll)):
            for line in span(0, context.size + 1):
                self._keep_products(group, line, self._multiply(group, line, context))

    def _keep_products(self, group: _Group, line: Index, products: list[Value]) -> None:
        for arm, product in enumerate(products):
            self._line(self._products, line)[group.first + arm] = product

    def _first_term(self, line: Index, context: AgentContext) -> Variable:
        """Of a line's product: the feature that meets the 1 on U's diagonal."""
        return Variable(where(context.size > line, context.rows.row(line), 0))

    def _multiply(self, group: _Group, line: Value, context: AgentContext) -> list[Value]:
        sums = [self._first_term(line, context) for _ in range(group.size)]
        for index in span(0, line):
            for arm, total in enumerate(sums):
                total.value = fused(group.element(line, index).row(arm), context.rows.row(index), total.value)
        return [total.value for total in sums]

    def _shrink(self, arm: Value, line: Value, product: Value, variance: Variable, only: Value) -> tuple[Value, Value]:
        """Update a line's element of D. With f its product, and a the `variance` of the reward given the lines before,
        this returns the line's weight D f and its pace -f / a, by which U is updated.
        """
        diagonals, before = self._line(self._diagonals, line), variance.value
        variance.value = fused(weight := (diagonal := diagonals[arm]) * product, product, before)
        put(arm, {diagonals: diagonal * (before / variance.value)}, only)
        return weight, -product / before

    def _prepare(self, arm: Value, context: AgentContext, reward: Value, only: Value) -> None:
        """Update D, and leave U's update waiting."""
        pulled, variance = where(only, arm, _NO_ARM), Variable.in_lanes(1, self._kind)
        with when(self._multiplied.value != context.step):
            for group in self._groups():
                with when(group.has(pulled) | group.has(self._arm.value)):
                    self._pass(group, context)
        for line in span(0, context.size + 1):
            product = self._line(self._products, line)[arm] + where(line < context.size, 0, reward)
            for rows, value in zip(
                (self._weights, self._paces), self._shrink(arm, line, product, variance, only), strict=True
            ):
                rows().set_row(line, value)
        self._arm.value = pulled

    def _updated(self, group: _Group, context: AgentContext, unroll: bool) -> Value:
        """Whether an update of U waited. If so it is made, and on the way the products with `context`."""
        if not self._waits:
            return of(False, BOOL)
        place, gains = self._arm.value - group.first.to(U32), self._gains()
        if unroll:
            add_local_area("gains", self._kind.size * LANES * (self._contexts.most + 1))  # which becomes registers
            gains = Array("gains", self._kind)
        with when(waited := group.has(self._arm.value).any()):
            self._arm.value = where(group.has(self._arm.value), _NO_ARM, self._arm.value)
            for line in _below(self._contexts.most + 1 if unroll else context.size + 1):
                weight, pace = (where(place < group.size, rows().row(line), 0) for rows in (self._weights, self._paces))
                sums = [self._first_term(line, context) for _ in range(group.size)]
                for index in _below(line):
                    rows, gain, feature = group.element(line, index), gains.row(index), context.rows.row(index)
                    olds = [rows.row(arm) for arm in range(group.size)]
                    own = reduce(lambda own, arm: where(place == arm, olds[arm], own), range(1, group.size), olds[0])
                    for arm, (old, total) in enumerate(zip(olds, sums, strict=True)):
                        if target().strip == LANES:  # where selects are masks, and cheaper than products
                            new = where(place == arm, fused(gain, pace, own), old)
                        else:
                            new = fused(gain, where(place == arm, pace, 0), old)
                        rows.set_row(arm, new)
                        total.value = fused(new, feature, total.value)
                    gains.set_row(index, fused(own, weight, gain))
                gains.set_row(line, weight)
                self._keep_products(group, line, [total.value for total in sums])
        return waited

    def _update_by_lane(self, arm: Value, context: AgentContext, reward: Value, only: Value) -> None:
        every, variance = _Group(of(0, I64), self._size, self._numbers()), Variable.in_lanes(1, self._kind)
        place = arm % self._size
        own, olds, gains = (arm - place) * of(_start(context.size + 1), U32) + place, self._weights(), self._gains()
        for line in span(0, context.size + 1):
            total = self._first_term(line, context)
            for index in span(0, line):
                olds.set_row(index, old := every.element(line, index).gather_rows(own))
                total.value = fused(old, context.rows.row(index), total.value)
            weight, pace = self._shrink(arm, line, total.value + where(line < context.size, 0, reward), variance, only)
            for index in span(0, line):
                old, gain = olds.row(index), gains.row(index)
                every.element(line, index).scatter_rows(own, fused(gain, pace, old), only)
                gains.set_row(index, fused(old, weight, gain))
            gains.set_row(line, weight)
