"""Every policy, family and world at 2 to 1,000 arms, and the awkward shapes, each beside a plain scalar loop."""

import os
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from banditgrid.core.lanes.compiler import host
from banditgrid.core.running.plan import Plan
from banditgrid.core.running.rounds import run_whole
from banditgrid.core.spec.family import families
from banditgrid.core.spec.model import validate
from benchmarks import plain, plain_choices
from benchmarks.measure import BLOCK, Report, SpecData, Timing, chosen, grow, prepared, seconds_of, time_kernel
from tests.core.support import METRICS

SECONDS = 0.35

AGENTS: dict[str, SpecData] = {
    "greedy": {},
    "epsilon_greedy": {"epsilon": plain.EPSILON},
    "ucb": {},
    "softmax": {"temperature": plain.TEMPERATURE},
    "gradient": {"step_size": plain.STEP_SIZE},
    "thompson": {},
    "gaussian_thompson": {"prior_mean": 0, "prior_std": 1, "noise_std": 1},
    "kl_ucb": {},
    "ucb_tuned": {},
    "moss": {},
    "exp3": {"gamma": plain.GAMMA},
    "explore_then_commit": {"pulls": plain.PULLS},
    "uniform": {},
    "index": {"formula": "mean + sqrt(2 * log(t) / n)"},
    **{policy: {} for policy in ("imed", "bayes_ucb", "ucb_v", "tsallis_inf", "bayes_optimal", "top_two")},
    **{policy: {} for policy in ("track_and_stop", "sequential_halving", "successive_rejects")},
    "gittins": {"horizon_discount": plain_choices.HORIZON_DISCOUNT},
    "lucb": {"delta": plain_choices.DELTA},
    "exp3_s": {"policy": "exp3", "gamma": plain_choices.GAMMA, "share": plain_choices.SHARE},
    "restarting_ucb": {
        "policy": "ucb",
        "restart": {"window": plain_choices.WINDOW, "threshold": plain_choices.THRESHOLD, "every": plain_choices.EVERY},
    },
}

# The arm that plain.REWARDS plays at a level.
ARMS: dict[str, Callable[[float], SpecData]] = {
    "bernoulli": lambda level: {"p": level},
    "binomial": lambda level: {"n": 50, "p": level},
    "gaussian": lambda level: {"mean": level, "std": 1},
    "exponential": lambda level: {"rate": 1 / level},
    "gamma": lambda level: {"shape": 2, "scale": level},
    "lognormal": lambda level: {"mu": float(np.log(level)), "sigma": 0.5},
    "poisson": lambda level: {"rate": 20 * level},
    "beta": lambda level: {"a": 4 * level, "b": 4 - 4 * level},
    "uniform": lambda level: {"low": 0, "high": 2 * level},
    "discrete": lambda level: {"values": [0, level, 5 * level], "weights": [0.5, 0.3, 0.2]},
    "constant": lambda level: {"value": level},
}

# The policy and the family that each world is timed with.
WORLDS = {
    "drift": ("epsilon_greedy", "testbed"),
    "changes": ("epsilon_greedy", "bernoulli"),
    "turnover": ("epsilon_greedy", "testbed"),
    "batch": ("epsilon_greedy", "bernoulli"),
    "delay": ("epsilon_greedy", "bernoulli"),
    "step_size": ("epsilon_greedy", "testbed"),
    "window": ("ucb", "bernoulli"),
    "discount": ("ucb", "bernoulli"),
}


@dataclass(frozen=True)
class Case:
    name: str
    arms: int = 2
    policy: str = "epsilon_greedy"
    family: str = "bernoulli"
    world: str = ""
    shape: SpecData = field(default_factory=dict)  # top-level keys of the spec; `runs` among them fixes the size

    @property
    def kind(self) -> tuple[str, str, str]:
        return self.policy, self.family, self.world

    @property
    def levels(self) -> np.ndarray:
        return np.round(np.arange(1, self.arms + 1) / (self.arms + 1), 4)

    def spec(self, runs: int) -> SpecData:
        steps = max(1000, 3 * self.arms)  # long enough to get past trying each arm
        steps = {"bayes_optimal": 200, "sequential_halving": max(1000, 10 * self.arms)}.get(self.policy, steps)
        if self.family == "testbed":
            standard = {"family": "gaussian", "mean": 0, "std": 1}
            arms = [standard | {"mean": standard, "count": self.arms}]
        else:
            arms = [{"family": self.family, **ARMS[self.family](level)} for level in self.levels.tolist()]

        def of_world(**options: object) -> SpecData:
            return {key: value for key, value in options.items() if key == self.world}

        changes = [{"at": steps // 2, "arms": arms[::-1]}]
        memory = of_world(step_size=plain.STEP_SIZE, window=plain.WINDOW, discount=plain.DISCOUNT)
        return {
            "seed": 1,
            "runs": runs,
            "steps": steps,
            "bandit": {"arms": arms, **of_world(drift={"std": plain.DRIFT}, changes=changes, turnover=plain.TURNOVER)},
            "feedback": of_world(batch=plain.BATCH, delay=plain.DELAY),
            "agents": [{"policy": self.policy, **AGENTS[self.policy], **memory}],
        } | self.shape


def cases(every_step: bool) -> Iterator[Case]:
    record = {"record": {"every": 1} if every_step else {"points": 10}}
    kinds = [(f"policy {policy}", policy, "bernoulli", "") for policy in AGENTS]
    kinds += [(f"family {family}", "epsilon_greedy", family, "") for family in [*families(), "testbed"]]
    kinds += [(f"world {world}", policy, family, world) for world, (policy, family) in WORLDS.items()]
    for name, *kind in kinds:
        sizes = [2] if name == "policy bayes_optimal" else [2, 10, 100, 1000]
        if name != "family bernoulli":  # which is "policy epsilon_greedy"
            yield from (Case(f"{name}, {arms} arms", arms, *kind, record) for arms in sizes)

    def pairs(side: int) -> SpecData:
        axis = {"min": 0.001, "max": 0.999, "count": side}
        arms = [{"family": "bernoulli", "p": ["$left", "$right"]}]
        return {"grid": {"left": axis, "right": axis}, "bandit": {"arms": arms}}

    every = {"record": {"every": 1}}
    yield Case("shape 10^6 cells of 32 runs", shape=pairs(1000) | {"runs": 32, "steps": 100})
    yield Case("shape one cell of 10^8 runs", shape={"runs": 10**8, "steps": 20})
    yield Case("shape 10 runs of 10^7 steps", shape={"runs": 10, "steps": 10**7})
    yield Case("shape 1 run of 10^7 steps", shape={"runs": 1, "steps": 10**7})
    yield Case("shape every step, 900 cells", shape=pairs(30) | every | {"runs": 1000, "steps": 1000})
    yield Case("shape every step, 32 long runs", shape=every | {"runs": 32, "steps": 10**6})


def time_plain(case: Case, plan: Plan, seconds: float) -> tuple[Timing, plain.Results]:
    """As much of the same work as fills the time: some cells of a grid, or else some runs."""
    by_cells, found = plan.cells > 1 or plan.runs <= 32, []

    def measure(size: int) -> Timing:
        cells, runs = (size, plan.runs) if by_cells else (1, size)
        sample = np.random.default_rng(0).integers(plan.cells, size=cells)
        swept = [plan.grid.column(axis, sample) for axis in plan.grid.axes]
        levels = np.column_stack(swept) if swept else np.tile(case.levels, (cells, 1))
        taken = seconds_of(lambda: found.append(plain.simulate(*case.kind, levels, runs, plan.recorded.of(0))))
        return Timing(cells * runs * int(plan.lengths[0]), taken)

    plain.simulate(*case.kind, case.levels[None].copy(), 1, np.array([1]))  # compiles
    return grow(measure, 1, seconds)[1], found[-1]


def agree(plan: Plan, results: plain.Results, plain_runs: int) -> bool:
    """Whether the two play the same game, as far as the plain loop's runs can tell."""
    if plan.cells > 1 or plan.runs <= 32 or plain_runs < 100:
        return True
    runs = min(plan.runs, 4096)
    summary = run_whole(Plan(plan.spec.model_copy(update={"runs": runs})))["summary"]
    theirs = dict(zip(METRICS, results.means[0, -1], strict=True)) | {"identified": results.identified[0]}
    errors = dict(zip(METRICS, results.errors[0, -1], strict=True)) | {"identified": 0.5 / plain_runs**0.5}
    return all(
        abs(summary[name][0] - theirs[name]) <= 6 * np.hypot(summary[f"{name}_se"][0], errors[name]) + 1e-9
        for name in ("average_reward", "regret", "identified")
    )


def main(options: Namespace) -> None:
    with tempfile.TemporaryDirectory() as empty:
        os.environ["BANDITGRID_CACHE"] = empty  # so that every kernel's compiling is timed
        compare(options)


def compare(options: Namespace) -> None:
    report = Report(
        "Width, in million pulls a second on one core",
        *("case", "kernel", "plain", "ratio", "target", "estimate / truth", "compile s"),
    )
    seconds, missed, estimates, differing = 0.05 if options.quick else SECONDS, [], [], []
    selection = [case for case in cases(options.every_step) if chosen(case.name, options.only)]
    for case in selection[:3] if options.quick and not options.only else selection:
        first, again = (seconds_of(partial(prepared, case.spec(BLOCK))) for _ in range(2))
        runs, timing = grow(
            lambda runs, case=case: time_kernel(case.spec(runs)), BLOCK, 0 if "runs" in case.shape else seconds
        )
        plan = Plan(validate(case.spec(runs)))
        yardstick, results = time_plain(case, plan, seconds)
        ratio, target = timing.rate / yardstick.rate, 1 if plan.runs < 32 else 4 if host().has("avx512f") else 2.5
        rates = timing.rate / 1e6, yardstick.rate / 1e6
        estimates.append(plan.work / timing.seconds)
        report.row(case.name, *rates, ratio, target, estimates[-1], f"{max(0, first - again):.1f}")
        if ratio < target:
            missed.append((ratio, case.name))
        if not agree(plan, results, yardstick.pulls // int(plan.lengths[0])):
            differing.append(case.name)
    print("\nBelow target:", "; ".join(f"{name} ({ratio:.2g})" for ratio, name in sorted(missed)) or "none")
    print(f"Estimates within a factor of two: {sum(0.5 <= each <= 2 for each in estimates)} of {len(estimates)}")
    assert not differing, f"the plain loop's results are not the kernel's in: {'; '.join(differing)}"
