"""The arms of a block of games: what they pay, and how they change."""

from collections.abc import Iterator
from contextlib import contextmanager

from banditgrid.core.kernel.memory.block import common_state, fail_where, lasting_stream, stream_for
from banditgrid.core.kernel.memory.columns import Index, PerArm, put
from banditgrid.core.kernel.memory.features import Features
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.kernel.memory.tape import Tape, Taped
from banditgrid.core.kernel.shape import Shape
from banditgrid.core.kernel.world.arms import Arms
from banditgrid.core.kernel.world.gaps import Gaps, OneGap
from banditgrid.core.kernel.world.linear import DrawnContext, Weights
from banditgrid.core.kernel.world.templates import Templates
from banditgrid.core.lanes.flow import Variable, repeat_while, when
from banditgrid.core.lanes.maths import below, threshold
from banditgrid.core.lanes.random import Stream
from banditgrid.core.lanes.sample import Sample
from banditgrid.core.lanes.values import F64, I64, U32, Operand, Value, intrinsic, of
from banditgrid.core.planning.naming import control_of
from banditgrid.core.planning.patterns import Pattern
from banditgrid.core.spec.family import families


class World:
    def __init__(self, state: State, tape: Tape, shape: Shape) -> None:
        bandit, lineup, patterns, [self._agent] = shape.spec.bandit, shape.lineup, shape.patterns, shape.spec.agents
        self._state, self._tape, self._bandit, self._lineup = state, tape, bandit, lineup
        self.features = Features(state, lineup.features, shape.most_features)
        self._context = DrawnContext(state, self.features, bandit.context) if bandit.context else None
        self._templates = Templates(state, lineup, patterns, Weights(state, self.features))
        by_chance = bandit.drift or bandit.turnover is not None or any(pattern.drawn for pattern in patterns)
        self._arms = Arms(state, tape, lineup, patterns, alike=not (by_chance or lineup.varying))
        self.means = self._arms.means
        self._epoch = state.slot("epoch", I64, None, in_lanes=False)
        self._template = state.per_arm("template", U32, None) if bandit.turnover is not None else None
        self._drifted = state.per_arm("drifted", F64, None) if bandit.drift and lineup.varying else None
        gaps = OneGap if state.variant.arms == 2 else Gaps
        self.gaps: Gaps = gaps(state, lambda arm: self.merit(self.means[arm]), self._arms.rounding)

    def start(self) -> None:
        self._epoch.value = of(0, I64)
        self._set_out()
        if self._bandit.drift:
            lasting_stream(self._state, "drift").words = stream_for("drift").words
        if self._context:
            self._context.start()

    @property
    def control(self) -> Value:
        return self._state.numbers.read(control_of(self._bandit, self._lineup), "control").to(U32)

    def pay(self, arm: Index, step: Value) -> Value:
        """The noise follows the step, so it is the same whichever agent pulls."""
        return self._arms.pay(arm, step)

    def paid(self, arm: Index, n: Value, stream: Stream) -> Sample:
        """The rewards of n pulls, for an arm that all lanes share."""
        return self._arms.paid(arm, n, stream)

    def merit(self, mean: Value) -> Value:
        """The higher the better, also if rewards are losses."""
        return mean if self._bandit.sign > 0 else -mean

    def measured(self) -> dict[str, Value]:
        """Its own outcomes of the present step."""
        return {}

    @property
    def next_change(self) -> Value:
        """The first step of the next arms, which may never come."""
        return self._templates.first_step(self._epoch.value + 1)

    def change(self, step: Value) -> None:
        if self._bandit.changes:
            with when(step == self.next_change, likely=False):
                self._epoch.value += 1
                self._set_out()

    def advance(self, t: Value) -> None:
        """Draw the context, and set the parameters that depend on it or on t. Call it after `change`."""
        if self._context:
            self._context.draw()
        if not self._lineup.varying:
            return
        epoch = self._epoch.value
        if self._lineup.timed:
            with common_state():
                self._work_out(t, epoch)
        for arm, template, pattern in self._each_varying(epoch):
            parameters = self._templates.given(template, pattern) | self._templates.linear(template, pattern, arm)
            parameters |= {name: self._kept("drawn", name)[arm] for name in pattern.drawn}
            with common_state():
                parameters |= {name: self._kept("timed", name)[arm] for name in pattern.timed}
            if self._drifted and pattern.family is families()["gaussian"]:
                parameters["mean"] += self._drifted[arm]
            for wrong, cause in self._faults(pattern, parameters):
                fail_where(self._state, wrong, cause, t)
            self._arms.set(arm, pattern, parameters)
        self.gaps.update()

    def drift(self) -> None:
        if self._bandit.drift:
            std, lasting = self._state.numbers.read(self._bandit.drift.std), lasting_stream(self._state, "drift")
            stream = Stream.of(lasting.words)
            for arm in self._state.each_arm(unroll=False):
                self._arms.drift(arm, distance := std * stream.normal())
                if self._drifted:
                    self._drifted[arm] += distance
            lasting.words = stream.words
            self.gaps.update()

    @contextmanager
    def turnover(self, step: Value) -> Iterator[tuple[Value, Value]]:
        """Draw some lanes' arms afresh. The body runs only then, with the arm and those lanes."""
        assert self._template and self._bandit.turnover is not None
        random = Taped(self._tape, "turnover", step)
        with when(hit := random.chance(threshold(self._state.numbers.read(self._bandit.turnover)))):
            arms, waiting = below(self._state.arms, random.word()), Variable(hit)
            stream = stream_for("newcomer", step) if self._templates.any_drawn else _idle_stream()
            templates = self._template[arms]
            with repeat_while(lambda: waiting.value):
                template = templates.lane(intrinsic("ctpop", (flags := waiting.value.flags()) ^ (flags - 1)) - 1)
                with stream.only(lanes := waiting.value & (templates == template)):
                    self._make(arms, template.to(I64), stream, lanes)
                waiting.value &= ~lanes
            self.gaps.update()
            yield arms, hit

    def _work_out(self, t: Value, epoch: Value) -> None:
        """The arithmetic in t, unless another strip has just done it."""
        known_t, known_epoch = (self._state.slot(f"known {name}", F64, in_lanes=False) for name in ("t", "epoch"))
        with when((known_t.value != t) | (known_epoch.value != epoch)):
            known_t.value, known_epoch.value = t, epoch
            for arm, template, pattern in self._each_varying(epoch):
                for name, value in self._templates.timed(template, pattern, t).items():
                    self._kept("timed", name)[arm] = value

    def _faults(self, pattern: Pattern, parameters: dict[str, Value]) -> Iterator[tuple[Value, str]]:
        """What planning cannot rule out for parameters that depend on t."""
        yield from pattern.family.faults_in_time(parameters)
        for name in (name for name in pattern.family.ends if name in pattern.timed):
            for ends in self._agent.reward_ranges():
                low, high = map(self._state.numbers.read, ends)
                needs = f"needs rewards {'between 0 and 1' if ends == (0, 1) else 'within its range'}"
                cause = f"the agent {self._agent.name!r} {needs}, but an arm's {name} is outside"
                yield (parameters[name] < low) | (parameters[name] > high), cause

    def _each_arm(self, epoch: Value) -> Iterator[tuple[Value, Value]]:
        """With its template."""
        arm = Variable(of(0, I64))
        for template in self._templates.each_of(epoch):
            yield arm.value, template
            arm.value += 1

    def _each_varying(self, epoch: Value) -> Iterator[tuple[Value, Value, Pattern]]:
        """The arms that depend on t or on the context."""
        for arm, template in self._each_arm(epoch):
            for pattern in self._templates.branches(template):
                if pattern.varies:
                    yield arm, template, pattern

    def _set_out(self) -> None:
        stream = stream_for("arms", self._epoch.value) if self._templates.any_drawn else _idle_stream()
        for arm, template in self._each_arm(self._epoch.value):
            self._make(arm, template, stream, None)
        self.gaps.update()

    def _make(self, arm: Value, template: Value, stream: Stream, only: Value | None) -> None:
        fresh: dict[PerArm | None, Operand] = {self._template: template, self._drifted: 0}
        put(arm, {column: value for column, value in fresh.items() if column}, only)
        self._templates.draw(template, stream)
        for pattern in self._templates.branches(template):
            drawn = self._templates.drawn(pattern)
            self._templates.draw_weights(template, pattern, arm, stream, only)
            if pattern.varies:
                put(arm, {self._kept("drawn", name): value for name, value in drawn.items()}, only)
            else:
                self._arms.set(arm, pattern, self._templates.given(template, pattern) | drawn, only)

    def _kept(self, source: str, name: str) -> PerArm:
        """A parameter of an arm that varies from step to step."""
        return self._state.per_arm(f"{source} {name}", F64, None)


def _idle_stream() -> Stream:
    return Stream.of([of(0, U32).spread()] * 4)
