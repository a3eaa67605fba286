"""The stopping rules. Each may drop arms, and gives a verdict."""

import math
from collections.abc import Callable

from banditgrid.core.kernel.agent.knowledge.posterior import from_samples
from banditgrid.core.kernel.decision import Verdict
from banditgrid.core.kernel.glr import Average, glr_verdict
from banditgrid.core.kernel.memory.columns import Index
from banditgrid.core.lanes.flow import Variable, repeat_while, when
from banditgrid.core.lanes.maths import log, log1p, maximum, minimum, sqrt
from banditgrid.core.lanes.values import BOOL, F64, U32, Value, of, where
from banditgrid.core.spec.trial import GlrStop, PosteriorStop, Stop, ZTestStop
from banditgrid.core.studies.trial.integrals.beliefs import Beliefs, BeliefsOf
from banditgrid.core.studies.trial.integrals.posteriors import Betas, Normals, Parameters
from banditgrid.core.studies.trial.look import Look
from banditgrid.core.studies.trial.timetable import Timetable

_TUNING = 5000


def _margin(threshold: Value) -> Value:
    """Few rewards give probabilities such as exactly 0.95, which an error in the sixth digit must not put past it."""
    return minimum(4e-6, 1e-3 * minimum(threshold, 1 - threshold))


def _above(probability: Value, threshold: Value) -> Value:
    return probability > threshold + _margin(threshold)


def _below(probability: Value, threshold: Value) -> Value:
    return probability < threshold - _margin(threshold)


def _never() -> Value:
    return of(False, BOOL).spread()


class Judge:
    def __init__(self, stop: Stop | None, timetable: Timetable, beliefs: BeliefsOf, binary: bool) -> None:
        self._stop, self._timetable, self._beliefs, self._binary = stop, timetable, beliefs, binary

    def verdict(self, look: Look) -> Verdict:
        match stop := self._stop:
            case PosteriorStop():
                kind, shapes = (Betas, beta_shapes) if self._binary else (Normals, normal_shapes)
                rule = against_control if stop.against_control else against_all
                return rule(look, stop, self._beliefs(kind), *shapes(look))
            case ZTestStop(bounds="always_valid"):
                return z_test(look, stop, always_valid(look, stop))
            case ZTestStop():
                bound = self._timetable.z_bound(stop, look.number)
                return z_test(look, stop, lambda _: bound)
            case GlrStop():
                _, won = glr_verdict(
                    look.arms, lambda arm: Average((own := look.known(arm)).n, own.mean), look.read(stop, "delta")
                )
                return Verdict(won, won, look.leader())
        return Verdict(_never(), _never(), look.leader())


def beta_shapes(look: Look) -> tuple[Parameters, Value]:
    """The posteriors' parameters, and the lanes in which they are defined."""
    return lambda arm: (1 + (own := look.known(arm)).total, 1 + (own.n - own.total)), of(True, BOOL)


def normal_shapes(look: Look) -> tuple[Parameters, Value]:
    posterior, spread = from_samples(look.arms, look.known)
    return posterior, spread & ~look.any(lambda arm: look.active(arm) & (look.known(arm).n == 0))


def against_all(look: Look, stop: PosteriorStop, beliefs: Beliefs, shapes: Parameters, defined: Value) -> Verdict:
    def active(arm: Index) -> Value:
        return look.active(arm) & defined

    beliefs.update(shapes, active)
    again = Variable.in_lanes(True, BOOL)
    with repeat_while(lambda: again.value):
        best, top = beliefs.best(active), Variable.in_lanes(0, F64)
        again.value = _never()
        if stop.inferiority is not None:
            for arm in look.arms():
                top.value = where(active(arm), maximum(best(arm), top.value), top.value)
            for arm in look.arms():  # the leaders stay, even if so many arms are alike that all are below it
                inferior = active(arm) & _below(best(arm), minimum(look.read(stop, "inferiority"), top.value))
                look.drop(arm, inferior)
                again.value |= inferior
    leader, chance = look.highest(best, active)
    judged = look.going & defined
    won = look.total(look.active) == 1
    if stop.superiority is not None:
        won |= judged & _above(chance, look.read(stop, "superiority"))
    if stop.loss is not None:
        won |= judged & (beliefs.loss(leader) < look.read(stop, "loss"))
    stops = won
    if alike := stop.equivalence:
        needed = judged & ~won
        stops |= needed & _above(
            beliefs.alike(look.read(alike, "difference"), active, needed), look.read(alike, "probability")
        )
    return Verdict(stops, won, where(defined, leader, look.leader()))


def against_control(look: Look, stop: PosteriorStop, beliefs: Beliefs, shapes: Parameters, defined: Value) -> Verdict:
    def judged(arm: Index) -> Value:
        return look.challenger(arm) & defined

    beliefs.update(shapes, lambda arm: look.active(arm) & defined)
    chances, control = look.state.per_arm("beats the control", F64), look.control
    won, choice = _never(), control
    if stop.superiority is not None or stop.inferiority is not None:
        for arm in look.arms():
            with when(judged(arm)):
                chances[arm] = beliefs.beats(arm, control, judged(arm))
    if stop.superiority is not None:
        leader, chance = look.highest(chances.__getitem__, judged)
        won = _above(chance, look.read(stop, "superiority"))
        choice = where(won, leader, control)
    for arm in look.arms():
        if stop.inferiority is not None:
            look.drop(arm, judged(arm) & ~won & _below(chances[arm], look.read(stop, "inferiority")))
        if futility := stop.futility:
            with when(needed := judged(arm) & ~won):
                chance = beliefs.leads_by_less(arm, control, look.read(futility, "difference"), needed)
                look.drop(arm, needed & _above(chance, look.read(futility, "probability")))
    return Verdict(won | ~look.any(look.challenger), won, choice)


def always_valid(look: Look, stop: ZTestStop) -> Callable[[Value], Value]:
    """The bound for a pair with n rewards, from a normal mixture that is tightest near n = `tuning`."""
    evidence = -2 * log(look.read(stop, "alpha") / (look.state.arms - 1).to(F64))
    rate = (evidence + log1p(evidence)) / look.read(stop, "tuning", _TUNING)
    return lambda n: sqrt((1 + 1 / (rate * n)) * (log1p(rate * n) + evidence))


def z_test(look: Look, stop: ZTestStop, bound_for: Callable[[Value], Value]) -> Verdict:
    scores, futile = look.state.per_arm("z", F64), look.state.slot("futile", U32)
    control = look.known(look.control)
    for arm in look.arms():
        own = look.known(arm)
        variance, bound = own.squared_error + control.squared_error, bound_for(own.n + control.n)
        z = (own.mean - control.mean) / sqrt(variance)
        tested = look.challenger(arm) & (own.n > 1) & (control.n > 1) & (variance > 0)
        scores[arm] = where(tested & (z > bound), z, -math.inf)
        inferior = tested & (z < -bound) if stop.sides == 2 else _never()
        look.drop(arm, inferior)
        if stop.futility is not None:
            hopeless = tested & ~inferior & ~(z > bound) & (z < look.read(stop, "futility")) & ~look.last
            look.drop(arm, hopeless)
            futile.value |= hopeless.to(U32)
    leader, z = look.highest(scores.__getitem__, look.challenger)
    beaten, alone = z > -math.inf, ~look.any(look.challenger)
    return Verdict(beaten | alone, beaten | alone & (futile.value == 0), where(beaten, leader, look.control))
