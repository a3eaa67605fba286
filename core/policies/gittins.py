import math
from functools import lru_cache
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from banditgrid.core.toolkit import (
    LEVEL,
    U32,
    Agent,
    Amount,
    Arm,
    BetaPrior,
    Cost,
    Floats,
    Number,
    Precomputed,
    Value,
    floor,
    jit,
    of,
    sqrt,
    where,
)

_Prior = float | tuple[float, ...]
_COUNTS = [*range(32), *(32 * (64 / (64 - place)) ** 2 for place in range(64))]
_SIDE = len(_COUNTS) + 1


class Gittins(BetaPrior):
    """The highest Gittins index of Beta(a + wins, b + losses), to 1e-4 (Gittins, 1979).

    That is the best ratio of expected discounted wins to expected discounted pulls, over all rules for when to give
    the arm up. A table holds its excess over the mean: for each count of wins and of losses up to 32, and from there
    to infinity in even steps of 1 / sqrt(count), between which the excess is nearly straight.
    """

    policy: Literal["gittins"]
    horizon_discount: Annotated[Number, LEVEL] = Field(
        description="What the next step's reward is worth beside this one's."
    )

    solvable = True

    def precomputed(self, mirrored: bool) -> Precomputed:
        return Precomputed(_tables, _cost, [self.horizon_discount, *self.prior(mirrored)])

    def choose(self, agent: Agent) -> Value:
        @agent.keep
        def index(arm: Arm) -> Value:
            (row, down), (column, across) = _place(arm.total), _place(arm.n - arm.total)
            corner = (of(arm.index if self.lists() else 0, U32) * _SIDE + row) * _SIDE + column

            def along(start: Value) -> Value:
                left, right = (agent.precomputed(start + step).to(agent.kind) for step in (0, 1))
                return left + across * (right - left)

            (a, b), upper = self.posterior(agent, arm), along(corner)
            return a / (a + b) + (upper + down * (along(corner + _SIDE) - upper))

        return agent.highest(index)

    def nanoseconds(self, arms: Amount) -> Amount:
        return 2 + super().nanoseconds(arms)


def _place(count: Value) -> tuple[Value, Value]:
    """Among `_COUNTS`: the one at or below it, and the part of the way to the next."""
    place = where(count <= 32, count, 96 - 64 * sqrt(32 / count))
    return floor(place).to(U32), place - floor(place)


def _priors(a: _Prior, b: _Prior) -> list[tuple[float, float]]:
    return [(float(wins), float(losses)) for wins, losses in np.broadcast(a, b)]


def _depth(discount: float) -> int:
    return int(5 / (1 - discount)) + 5


def _cost(discount: float, a: _Prior, b: _Prior) -> Cost:
    priors = _priors(a, b)
    return Cost(8 * _SIDE**2 * len(priors), 1e-4 * _depth(discount) ** 1.5 * len(set(priors)))


def _tables(discount: float, a: _Prior, b: _Prior) -> Floats:
    table = lru_cache(None)(_table)
    return np.array([table(discount, *prior) for prior in _priors(a, b)])


def _table(discount: float, a: float, b: float) -> Floats:
    table = np.zeros((_SIDE, _SIDE))
    for row, wins in enumerate(_COUNTS):
        for column, losses in enumerate(_COUNTS):
            guess = max(0, table[row - 1, column] + table[row, column - 1] - table[row - 1, column - 1])
            table[row, column] = _excess(a + wins, b + losses, discount, _depth(discount), guess)
    return table


@jit("f8(f8, f8, f8, i8, f8)")
def _excess(a: float, b: float, discount: float, depth: int, guess: float) -> float:
    """Dinkelbach's method: find the best rule if each pull costs `index`, and take its ratio as the next one.

    After `depth` pulls, or once the wins are four deviations from breaking even, the arm is kept or left for good.
    """
    mean, forever = a / (a + b), 1 / (1 - discount)
    index, (wins, pulls) = mean + guess, np.empty((2, depth + 1))
    for _ in range(30):
        known = range(0)
        for made in range(depth - 1, -1, -1):
            even, reach = index * (a + b + made) - a, 3 + 2 * math.sqrt(min(a + b + made, depth))
            low, high = int(min(max(even - reach, 0), made)), int(min(max(even + reach, 0), made)) + 1
            for edge in (range(low, min(known.start, high + 1)), range(max(known.stop, low), high + 1)):
                for won in edge:
                    chance = (a + won) / (a + b + made + 1)
                    pulls[won] = forever * (chance > index)
                    wins[won] = chance * pulls[won]
            own_wins, own_pulls, unit = wins[low:], pulls[low:], 1 / (a + b + made)
            for place in range(high - low):
                chance = (a + low + place) * unit
                gain = chance + discount * (own_wins[place] + chance * (own_wins[place + 1] - own_wins[place]))
                time = 1 + discount * (own_pulls[place] + chance * (own_pulls[place + 1] - own_pulls[place]))
                going = (gain > index * time) | (made == 0)
                own_wins[place], own_pulls[place] = gain * going, time * going
            known = range(low, high)
        before, index = index, wins[0] / pulls[0]
        if abs(index - before) < 1e-5:
            break
    return index - mean
