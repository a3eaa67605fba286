"""What the posteriors say: who is best, by how much, and whether the arms are alike."""

import math
from collections.abc import Callable, Iterator
from typing import TypeAlias

from banditgrid.core.kernel.memory.columns import Index, put
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.lanes.flow import Variable, when
from banditgrid.core.lanes.maths import maximum, minimum
from banditgrid.core.lanes.values import BOOL, F32, F64, U32, Value, of, where
from banditgrid.core.studies.trial.integrals.posteriors import Parameters, Posteriors
from banditgrid.core.studies.trial.integrals.quadrature import (
    NEGLIGIBLE,
    NODES,
    Curve,
    Members,
    Quadrature,
    mass_below,
    weighted,
)

Active: TypeAlias = Callable[[Index], Value]

_LEAST_FACTOR = 1e-12  # so that an arm's own factor can be divided out of the product again


class Beliefs:
    """Nothing is worked out again for the same parameters and arms, so a rule and a policy can share the work."""

    def __init__(self, state: State, kind: type[Posteriors], with_loss: bool = False) -> None:
        self._state, self._posteriors, self._with_loss, name = state, kind(state), with_loss, kind.__name__
        self._given = [state.per_arm(f"{name} parameter {index}", F64, -1) for index in range(2)]
        self._fitted, self._ranked = (state.per_arm(f"{name} {what}", U32) for what in ("fitted", "ranked"))
        self._chances, self._sums = state.per_arm(f"{name} best", F64, None), state.per_arm("integral", F32, None)
        self._highest = state.slot(f"{name} highest", F64, None)

    def _members(self, active: Active) -> Members:
        return lambda: ((arm, active(arm)) for arm in self._state.each_arm(unroll=False))

    def update(self, parameters: Parameters, active: Active) -> None:
        stale, (first, second) = Variable.in_lanes(False, BOOL), self._given
        for arm, present in self._members(active)():
            one, other = (parameter.to(F64) for parameter in parameters(arm))
            stale.value |= present & ((one != first[arm]) | (other != second[arm]) | (self._fitted[arm] == 0))
        with when(stale.value):
            for arm, present in self._members(active)():
                one, other = parameters(arm)
                put(arm, {first: one, second: other, self._fitted: present, self._ranked: 0}, stale.value)
            self._posteriors.fit(lambda arm: (first[arm], second[arm]), lambda arm: self._fitted[arm] != 0)

    def best(self, active: Active) -> Callable[[Index], Value]:
        """B, each active arm's chance of being the best of them. It means nothing in lanes that have none."""
        stale, count, members = Variable.in_lanes(False, BOOL), Variable.in_lanes(0, F64), self._members(active)
        for arm, present in members():
            stale.value |= present ^ (self._ranked[arm] != 0)
            count.value += present.to(F64)
        with when(needed := stale.value & (count.value > 0)):
            racing = needed if self._with_loss else needed & self._differ(members)
            total, moment = self._race(members, racing, with_moment=self._with_loss)
            self._highest.value = where(needed, moment, self._highest.value)
            for arm, present in members():
                chance = where(racing, self._sums[arm] / total, present.to(F64) / count.value)
                put(arm, {self._chances: chance, self._ranked: present}, needed)
        return lambda arm: self._chances[arm]

    def _differ(self, members: Members) -> Value:
        """Equal posteriors, as before the first rewards, need no integral."""
        found, latest = Variable.in_lanes(False, BOOL), [Variable.in_lanes(math.nan, F64) for _ in self._given]
        for arm, present in members():
            for before, given in zip(latest, self._given, strict=True):
                found.value |= present & given[arm].differs(before.value)
                before.value = where(present, given[arm], before.value)
        return found.value

    def loss(self, arm: Index) -> Value:
        """The expected highest mean less this arm's, among the arms that `best` was last given."""
        return self._highest.value - self._posteriors.mean[arm]

    def beats(self, arm: Index, other: Index, needed: Value) -> Value:
        """The chance that one arm's mean is above the other's."""
        total, _ = self._race(lambda: iter([(arm, needed), (other, needed)]), needed)
        return self._sums[arm] / total

    def _race(self, members: Members, needed: Value, with_moment: bool = False) -> tuple[Value, Value]:
        """Leaves each arm's B in `_sums`. Gives their sum, which is all but 1, and the expected highest mean."""
        curve, posteriors = Curve(self._state, self._posteriors), self._posteriors
        level, moment = Variable.in_lanes(-1e300, F64), Variable.in_lanes(0, F64)
        for arm, present in members():
            curve.below[arm], self._sums[arm] = 1, 0
            level.value = where(present, maximum(posteriors.mean[arm], level.value), level.value)
        quadrature = Quadrature(curve.top(members), needed)
        with quadrature.panels(lambda y: curve.reach(members, y)) as (nodes, log_width):
            panel, going = curve.panel(nodes, log_width), quadrature.going.value
            masses = self._add(quadrature, curve, members, lambda arm, present: curve.advance(arm, present, panel))
            if with_moment:  # around the highest mean, so that errors are in proportion to the posteriors' widths
                heights = [posteriors.value(point) - level.value for point in panel.points]
                moment.value += where(going, weighted(heights, masses), 0)
        return self._total(members), level.value + moment.value

    def _add(
        self,
        quadrature: Quadrature,
        curve: Curve,
        members: Members,
        advance: Callable[[Index, Value], tuple[list[Value], list[Value]]],
    ) -> list[Value]:
        """Add each arm's masses times the others' factors to its sum. Gives what each node added over all arms."""
        ratios = [self._state.per_arm(f"ratio {node}", F32, None) for node in range(NODES)]
        products, sums = ([Variable.in_lanes(start, F32) for _ in ratios] for start in (1, 0))
        going, left = quadrature.going.value, Variable.in_lanes(1, F32)
        for arm, present in members():
            masses, factors = advance(arm, present & going)
            for ratio, product, total, mass, factor in zip(ratios, products, sums, masses, factors, strict=True):
                bounded = where(present, maximum(factor, _LEAST_FACTOR), 1)
                ratio[arm] = mass / bounded
                product.value *= bounded
                total.value += ratio[arm]
            left.value *= curve.below[arm]
        for arm, _ in members():
            added = weighted([ratio[arm] for ratio in ratios], [product.value for product in products])
            self._sums[arm] += where(going, added, 0)
        quadrature.going.value &= left.value > NEGLIGIBLE
        return [total.value * product.value for total, product in zip(sums, products, strict=True)]

    def _total(self, members: Members) -> Value:
        total = Variable.in_lanes(0, F64)
        for arm, _ in members():
            total.value += self._sums[arm]
        return total.value

    def _pairs(self, gap: Value, above: Members, beneath: Members, needed: Value) -> tuple[Curve, Curve, Quadrature]:
        """The start of a pass on which some arms' means are `gap` above those of others."""
        upper, lower = (Curve(self._state, self._posteriors, side, gap) for side in (1, -1))
        quadrature = Quadrature(upper.top(above), needed)
        start, _ = lower.place(quadrature.y.value)
        for arm, _ in above():
            upper.below[arm], self._sums[arm] = 1, 0
        for arm, present in beneath():
            lower.below[arm] = mass_below(self._state, self._posteriors, arm, start, present & quadrature.going.value)
        return upper, lower, quadrature

    def leads_by_less(self, arm: Index, other: Index, difference: Value, needed: Value) -> Value:
        """The chance that one arm's mean less the other's is below `difference`, which all lanes share."""
        ahead = difference >= 0
        first, second = (where(ahead, of(one, U32), of(two, U32)) for one, two in ((arm, other), (other, arm)))

        def only(index: Value) -> Members:
            def one() -> Iterator[tuple[Index, Value]]:
                yield index, needed

            return one

        upper, lower, quadrature = self._pairs(abs(difference), only(first), only(second), needed)
        leads = Variable.in_lanes(0, F32)
        with quadrature.panels(lambda y: maximum(upper.reach(only(first), y), lower.reach(only(second), y))) as nodes:
            masses, _ = upper.advance(first, quadrature.going.value, upper.panel(*nodes))
            _, factors = lower.advance(second, quadrature.going.value, lower.panel(*nodes))
            leads.value += where(quadrature.going.value, weighted(masses, factors), 0)
            quadrature.going.value &= upper.below[first] * lower.below[second] > NEGLIGIBLE
        return _probability(where(ahead, 1 - leads.value, leads.value))

    def alike(self, difference: Value, active: Active, needed: Value) -> Value:
        """The chance that all active arms' means lie within `difference`: one is highest, and the rest just below."""
        members = self._members(active)
        upper, lower, quadrature = self._pairs(difference, members, members, needed)
        with quadrature.panels(lambda y: maximum(upper.reach(members, y), lower.reach(members, y))) as nodes:
            panels = upper.panel(*nodes), lower.panel(*nodes)

            def advance(arm: Index, present: Value) -> tuple[list[Value], list[Value]]:
                (masses, high), (_, low) = (
                    upper.advance(arm, present, panels[0]),
                    lower.advance(arm, present, panels[1]),
                )
                return masses, [one - other for one, other in zip(high, low, strict=True)]

            self._add(quadrature, upper, members, advance)
        under = Variable.in_lanes(1, F32)  # where the axis has ended, all are between 0 and `difference`
        for arm, _ in members():
            under.value *= upper.below[arm]
        return _probability(self._total(members) + under.value)


BeliefsOf: TypeAlias = Callable[[type[Posteriors]], Beliefs]
"""Gives the one that a kernel has for a kind of posterior."""


def _probability(estimate: Value) -> Value:
    return minimum(maximum(estimate.to(F64), 0), 1)
