"""What every policy must do, whoever wrote it. Each check plays a few small games, with no store."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from banditgrid.core.errors import SimulationError, SpecError
from banditgrid.core.results.tables import Rows, take
from banditgrid.core.running.devices import Devices
from banditgrid.core.running.plan import Plan
from banditgrid.core.running.rounds import run_whole
from banditgrid.core.spec.limits import Limits
from banditgrid.core.spec.model import validate

Tables = dict[str, Rows]

_SIGMAS = 4.5  # a right value lies further out once in 150,000 tries, and every game is seeded
_CONTEXT = {"size": 2, "family": "gaussian", "mean": 0, "std": 1}
_RUNS = 20_000
_UNDEFINED_AT_TIMES = ("lift_bias", "bias", "coverage")  # they count only some runs


class Broken(Exception):
    """A policy has failed a check."""


class CheckResult(NamedTuple):
    check: str
    fault: str | None
    """None if the policy has passed."""


class Candidate(NamedTuple):
    agent: Mapping[str, Any]
    """An entry of a spec's `agents`."""
    devices: Devices

    def plan(self, **keys: Any) -> Plan:
        usual = {"seed": 7, "runs": _RUNS, "steps": 42, "agents": [self.agent]}
        bandit = keys.pop("bandit", None) or self.coins(0.2, 0.5, 0.7)
        if validate(usual | keys | {"bandit": bandit}).agents[0].contextual:
            bandit = bandit | {"context": _CONTEXT}
        return Plan(validate(usual | keys | {"bandit": bandit}), Limits())

    def takes(self, arms: int, **keys: Any) -> bool:
        """A policy may refuse some numbers of arms or of steps."""
        try:
            self.plan(bandit=_coins(*[0.5] * arms), **keys)
        except SpecError:
            return False
        return True

    def coins(self, *three: float | str) -> dict[str, Any]:
        return _coins(*(three if self.takes(3) else three[::2]))

    def play(self, threads: int = 1, seconds: float = 1.5, **keys: Any) -> Tables:
        """With each row's cell in place of its number."""
        plan = self.plan(**keys)
        tables = run_whole(plan, threads, seconds, self.devices.gpu_for(plan, plan.runs))
        return {name: rows | {"row": rows["row"] // plan.tables[name].rows_per_cell} for name, rows in tables.items()}

    def verdicts(self) -> list[CheckResult]:
        """Raises SpecError if it cannot play at all."""
        self.plan()
        return [CheckResult(str(check.__doc__), self._fault(check)) for check in CHECKS]

    def _fault(self, check: Callable[["Candidate"], None]) -> str | None:
        try:
            check(self)
        except (Broken, SimulationError, SpecError) as error:
            return str(error)
        return None


def same_bits(candidate: Candidate) -> None:
    """Threads and chunks change no bit"""
    one, several = candidate.play(runs=3001), candidate.play(3, 1e-4, runs=3001)
    _require_equal(one, several, "on one thread and on three")


def any_order(candidate: Candidate) -> None:
    """The order of the arms does not matter"""
    ahead, reverse = candidate.play(), candidate.play(bandit=candidate.coins(0.7, 0.5, 0.2), seed=8)
    # Arms in turn start with the first, so only whole turns are alike, and regret covers only those.
    in_turn = candidate.agent["policy"] == "explore_then_commit" or "size" in ahead["summary"]
    for metric in ["regret"] if in_turn else ["optimal", "reward", "average_reward", "regret"]:
        first, second = (tables["summary"][metric][0] for tables in (ahead, reverse))
        error = np.hypot(ahead["summary"][f"{metric}_se"][0], reverse["summary"][f"{metric}_se"][0])
        _require(
            abs(first - second) <= _SIGMAS * error + 1e-9,
            f"{metric} is {first:.4g}, but {second:.4g} with the arms reversed (standard error {error:.2g})",
        )
    gaps = np.abs(ahead["arms"]["share"] - reverse["arms"]["share"][::-1])
    _require(gaps.max() <= _SIGMAS * 0.5 / (_RUNS / 2) ** 0.5, f"an arm's share moves by {gaps.max():.3g}")


def long_games(candidate: Candidate) -> None:
    """Long games stay finite, and regret never falls"""
    grid = {"x": [0.2, 0, 0], "y": [0.5, 1, 0], "z": [0.7, 1, 0]}
    if not candidate.takes(3):
        del grid["y"]
    steps = 70_000 if candidate.takes(len(grid), steps=70_000) else 100
    bandit, record = candidate.coins("$x", "$y", "$z"), {"points": 200, "scale": "log"}
    tables = candidate.play(bandit=bandit, runs=16, steps=steps, record=record, grid=grid, zip=[list(grid)])
    _require_sound(tables)


def any_world(candidate: Candidate) -> None:
    """Changes, turnover and late feedback work alike on any number of arms"""
    arms = [{"family": "bernoulli", "p": {"family": "uniform", "low": 0, "high": 1}, "count": "$count"}]
    bandit = {"arms": arms, "changes": [{"at": 25, "arms": arms}], "turnover": 0.1}
    keys: dict[str, Any] = {"bandit": bandit, "feedback": {"batch": 4, "delay": 3}, "runs": 300}
    counts = [count for count in (3, 1, 7, 40) if candidate.takes(count)] or [2]
    # A grid with one number of arms has it compiled in, and one with several does not.
    several = candidate.play(2, 1e-3, grid={"count": counts}, **keys)
    _require_sound(several)
    first = {name: take(rows, rows["row"] == 0) for name, rows in several.items()}
    _require_equal(candidate.play(grid={"count": counts[:1]}, **keys), first, "alone and in a grid")


CHECKS = [same_bits, any_order, long_games, any_world]


def _coins(*chances: float | str) -> dict[str, Any]:
    return {"arms": [{"family": "bernoulli", "p": list(chances)}]}


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise Broken(fault)


def _require_equal(first: Tables, second: Tables, how: str) -> None:
    for name, rows in first.items():
        for column in rows.keys() - {"row"}:
            same = np.array_equal(rows[column], second[name][column], equal_nan=True)
            _require(same, f"{column} in {name} differs {how}")


def _require_sound(tables: Tables) -> None:
    for name, rows in tables.items():
        for column, values in rows.items():
            _require(
                column.startswith(_UNDEFINED_AT_TIMES) or np.isfinite(values).all(), f"{column} in {name} is not finite"
            )
    regret = tables["curves"]["regret"].reshape(len(tables["summary"]["row"]), -1)
    _require((np.diff(regret, prepend=0) >= 0).all(), "regret falls")
    _require(np.isclose(tables["arms"]["share"].sum(), len(regret)), "the arms' shares do not add up to 1")
