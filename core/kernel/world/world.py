"""The arms of a block of games: what they pay, how far each is from the best, and how they change."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from banditgrid.core.kernel.memory.block import lasting_stream, stream_for
from banditgrid.core.kernel.memory.state import Index, PerArm, Slot, State, put
from banditgrid.core.kernel.memory.tape import Tape, Taped
from banditgrid.core.kernel.world.templates import Templates
from banditgrid.core.lanes.flow import Variable, repeat_while, when
from banditgrid.core.lanes.maths import below, maximum, threshold
from banditgrid.core.lanes.random import Stream
from banditgrid.core.lanes.sample import Sample, Tally
from banditgrid.core.lanes.values import F64, I64, U32, Kind, Operand, Value, intrinsic, of, where
from banditgrid.core.planning.lineup import Lineup
from banditgrid.core.planning.patterns import Pattern
from banditgrid.core.spec.family import Family, families
from banditgrid.core.spec.model import Bandit

_ROUNDING = 2.0**-51  # means that differ by no more than their own rounding errors are equal


class World:
    def __init__(self, state: State, tape: Tape, bandit: Bandit, lineup: Lineup, patterns: list[Pattern]) -> None:
        self._state, self._tape, self._bandit, self._families = state, tape, bandit, lineup.families
        self._templates = Templates(state, lineup, patterns)
        self._terms: dict[type[Family], list[PerArm | Slot]] = {}
        self.means = state.per_arm("mean", F64, None)
        self._best = state.slot("best", F64, None)
        self._epoch = state.slot("epoch", I64, None, in_lanes=False)
        self._family = state.per_arm("family", U32, None) if len(self._families) > 1 else None
        self._template = state.per_arm("template", U32, None) if bandit.turnover is not None else None
        self._rounding = state.per_arm("rounding", F64, None) if any(f.rounds for f in self._families) else None
        self._gaps = state.per_arm("gap", F64, None) if self._rounding or state.variant.arms == 2 else None

    def start(self) -> None:
        self._epoch.value = of(0, I64)
        self._set_out()
        if self._bandit.drift:
            lasting_stream(self._state, "drift").words = stream_for("drift").words

    def pay(self, arm: Index, step: Value) -> Value:
        """The noise follows the step, so it is the same whichever agent pulls."""
        if self._family is None:
            return self._sample(self._families[0], arm, Taped(self._tape, "reward", step))
        code, reward = self._family[arm], Variable.in_lanes(0, F64)
        for index, family in enumerate(self._families):
            with when(own := code == index):
                sample = self._sample(family, arm, Taped(self._tape, "reward", step, own))
                reward.value = where(own, sample, reward.value)
        return reward.value

    def paid(self, arm: Index, n: Value, stream: Stream) -> Sample:
        """The rewards of n pulls, for an arm that all lanes share."""
        if self._family is None:
            return self._families[0].summed(stream, n, self.means[arm], *self._terms_of(self._families[0], arm))
        code, tally = self._family[arm], Tally()
        for index, family in enumerate(self._families):
            with when(code == index):
                tally.add(family.summed(stream, n, self.means[arm], *self._terms_of(family, arm)))
        return tally.sample

    def gap(self, arm: Index) -> Value:
        return self._gaps[arm] if self._gaps else self._best.value - self.means[arm]

    @property
    def next_change(self) -> Value:
        """The first step of the next arms, which may never come."""
        return self._templates.first_step(self._epoch.value + 1)

    def change(self, step: Value) -> None:
        if self._bandit.changes:
            with when(step == self.next_change, likely=False):
                self._epoch.value += 1
                self._set_out()

    def drift(self) -> None:
        if self._bandit.drift:
            std, lasting = self._state.numbers.read(self._bandit.drift.std), lasting_stream(self._state, "drift")
            stream, gaussian = Stream.of(lasting.words), self._families.index(families()["gaussian"])
            for arm in self._state.each_arm(unroll=False):
                moved = self.means[arm] + std * stream.normal()
                put(arm, {self.means: moved}, self._family[arm] == gaussian if self._family else None)
            lasting.words = stream.words
            self._rank()

    @contextmanager
    def turnover(self, step: Value) -> Iterator[tuple[Value, Value]]:
        """Draw some lanes' arms afresh. The body runs only then, with the arm and those lanes."""
        assert self._template and self._bandit.turnover is not None
        random = Taped(self._tape, "turnover", step)
        with when(hit := random.chance(threshold(self._state.numbers.read(self._bandit.turnover)))):
            arms, waiting = below(self._state.arms, random.word()), Variable(hit)
            stream = stream_for("newcomer", step) if self._templates.drawn else _idle_stream()
            templates = self._template[arms]
            with repeat_while(lambda: waiting.value):
                template = templates.lane(intrinsic("ctpop", (flags := waiting.value.flags()) ^ (flags - 1)) - 1)
                with stream.only(lanes := waiting.value & (templates == template)):
                    self._make(arms, template.to(I64), stream, lanes)
                waiting.value &= ~lanes
            self._rank()
            yield arms, hit

    def _set_out(self) -> None:
        stream = stream_for("arms", self._epoch.value) if self._templates.drawn else _idle_stream()
        arm = Variable(of(0, I64))
        for template in self._templates.each_of(self._epoch.value):
            self._make(arm.value, template, stream, None)
            arm.value += 1
        self._rank()

    def _make(self, arm: Value, template: Value, stream: Stream, only: Value | None) -> None:
        for family, made in self._templates.make(template, stream):
            if family not in self._terms:
                self._terms[family] = list(self._term_storage(made.terms))
            values: dict[PerArm | None, Operand] = {
                self.means: made.mean,
                self._template: template,
                self._family: self._families.index(family),
                self._rounding: 0 if made.rounding is None else made.rounding * _ROUNDING,
            }
            for storage, term in zip(self._terms[family], made.terms, strict=True):
                if isinstance(storage, Slot):
                    storage.value = term
                else:
                    values[storage] = term
            put(arm, {column: value for column, value in values.items() if column}, only)

    def _term_storage(self, terms: tuple[Value, ...]) -> Iterator[PerArm | Slot]:
        """Families share their arrays, since an arm has only one family at a time."""
        used: Counter[Kind] = Counter()
        for term in terms:
            used[term.kind] += 1
            name = f"term {term.kind.name} {used[term.kind]}"
            yield (
                self._state.per_arm(name, term.kind, None)
                if term.lanes
                else self._state.slot(name, term.kind, None, False)
            )

    def _sample(self, family: type[Family], arm: Index, random: Taped) -> Value:
        mean = self.means[arm]
        if family.only_mean and not (self._gaps or self._state.variant.arms):  # the gap gathers the mean in any case
            terms = family.distribution(mean).terms
        else:
            terms = self._terms_of(family, arm)
        return family.sample(random, mean, *terms).spread()

    def _terms_of(self, family: type[Family], arm: Index) -> tuple[Value, ...]:
        return tuple(storage.value if isinstance(storage, Slot) else storage[arm] for storage in self._terms[family])

    def _rank(self) -> None:
        best, error = Variable.in_lanes(-math.inf, F64), Variable.in_lanes(0, F64)
        for arm in self._state.each_arm(unroll=False):
            if self._rounding:
                error.value = where(self.means[arm] > best.value, self._rounding[arm], error.value)
            best.value = maximum(self.means[arm], best.value)
        self._best.value = best.value
        if self._gaps:
            for arm in self._state.each_arm(unroll=False):
                gap = best.value - self.means[arm]
                self._gaps[arm] = where(gap <= error.value + self._rounding[arm], 0, gap) if self._rounding else gap


def _idle_stream() -> Stream:
    return Stream.of([of(0, U32).spread()] * 4)
