"""Which compiled form of the game plays a cell.

Whatever decides a bit of the result (the precision, the width, and whether there are two arms) follows from the
cell's own numbers, never from the rest of the grid.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from banditgrid.core.lanes.values import F32, F64, Kind
from banditgrid.core.planning.blanks import Blanks
from banditgrid.core.planning.grid import Grid
from banditgrid.core.planning.lineup import Lineup, Payoffs
from banditgrid.core.planning.priors import prior_of
from banditgrid.core.spec.domains import PROBABILITY, Bools, Ints, leaves
from banditgrid.core.spec.family import stacked
from banditgrid.core.spec.model import Spec
from banditgrid.core.version import ENGINE_VERSION

MOST_UNROLLED = 12
"""Up to here, selecting among all arms is quicker than gathering from one."""

WIDEST = 128
"""The most runs in a block."""

_LONGEST_IN_32_BITS = 2**16 - 1
_WIDEST_RANGE = 2**11
# From so many arms, and so many standard errors between them, following the leader is quicker than searching for it.
_SETTLING_ARMS, _SETTLING_ERRORS = 7, 20


class Variant(NamedTuple):
    agent: int
    """The first of those that differ only in their numbers."""
    kind: Kind
    """The precision of the agent's own numbers. True means, rewards and statistics always have 64 bits."""
    arms: int
    """Their number if it is compiled in, or else 0."""
    averaging: bool = False
    """Q is a plain average of rewards that are sure not to be whole numbers."""
    settling: bool = False
    """Those averages have 32 bits, and their arms lie so far apart that the highest seldom changes."""
    fractions: bool = False
    """Two arms pay 0 or 1, and each Q is a weighted guess's fraction of 16-bit numbers."""
    few_features: bool = False
    """All cells have the same small number of them, which can be compiled in."""
    engine: int = ENGINE_VERSION
    watched: bool = False
    """Writes down every step of its first lane, for a replay."""


class Variants:
    def __init__(self, spec: Spec, grid: Grid, lineup: Lineup, arms: Ints, features: Ints, lengths: Ints) -> None:
        self._spec, self._grid, self._lineup, self.arms = spec, grid, lineup, arms
        self._features, self._lengths = features, lengths
        self.unrolled: Bools = (arms == 2) | (arms.min() == arms.max() <= MOST_UNROLLED)
        self._few_features = bool(0 < features.min() == features.max() <= MOST_UNROLLED)

    @cached_property
    def widths(self) -> Ints:
        """The runs in a block. Many arms or features crowd the cache, and long games are better spread over cores."""
        for_steps = np.select([self._lengths <= 2**16, self._lengths <= 2**20], [WIDEST, 64], 32)
        for_arms: Ints = np.select([self.arms <= 32, self.arms <= 64, self.arms <= 512], [WIDEST, 64, 32], 16)
        models = self.arms * self._features**2
        for_models = np.select([models <= 2**7, models <= 2**8, models <= 2**9], [WIDEST, 64, 32], 16)
        return np.asarray(np.minimum(np.minimum(for_arms, for_steps), for_models))

    @cached_property
    def blanks(self) -> Blanks:
        return Blanks(self._spec, self._grid)

    @cached_property
    def _first_alike(self) -> Ints:
        """A long ring would slow down the agents that need only a short one, so rings must be within a factor of 16."""
        firsts: dict[object, int] = {}
        keys = ((self.blanks.key(agent), self.ring(agent).bit_length() // 4) for agent in range(len(self._spec.agents)))
        return np.array([firsts.setdefault(key, agent) for agent, key in enumerate(keys)])

    @property
    def shapes(self) -> int:
        """How many of the agents differ in more than their numbers."""
        return len(set(self._first_alike.tolist()))

    def agents_like(self, first: int) -> Ints:
        return np.flatnonzero(self._first_alike == first)

    def among(self, cells: Ints) -> list[tuple[Variant, Ints]]:
        """The variants that `cells` need, each with its places among them. Games of each length are listed apart."""
        agents = self._first_alike[self._grid.agent_of(cells)]
        lengths = np.unique(self._lengths[cells], return_inverse=True)[1]
        codes = (agents * len(cells) + lengths) * 1024 + self.widths[cells]
        ways = self._averaging, self._settling, self.fractions
        for flag in (self.narrow[cells], *(way[cells] for way in ways), self.arms[cells] == 2):
            codes = 2 * codes + flag
        found, order = [], codes.argsort(kind="stable")
        for places in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
            cell = cells[places[0]]
            arms = int(self.arms[cell]) if self.unrolled[cell] else 0
            kind = F32 if self.narrow[cell] else F64
            averaging, settling, fractions = (bool(way[cell]) for way in ways)
            flags = averaging, settling, fractions, self._few_features
            found.append((Variant(int(agents[places[0]]), kind, arms, *flags, self._spec.engine), places))
        return found

    @cached_property
    def _averaging(self) -> Bools:
        if self._spec.looks:
            return np.zeros(self._grid.cells, bool)
        # Only its noise can have earned a Gaussian or uniform arm 32 bits.
        found = np.where(self.narrow, self._lineup.can_be_noisy, self._lineup.continuous)
        for agent, policy in enumerate(self._spec.agents):
            learning, cells = policy.learning(), self._grid.cells_of(agent)
            plain = learning.step_size is None and learning.window is None and learning.discount is None
            found[cells] &= plain & (self._grid.lookup(cells)(learning.initial_weight) == 0)
        return found

    @cached_property
    def _settling(self) -> Bools:
        found: Bools = (
            self._averaging & self.narrow & self.unrolled & (self.arms >= _SETTLING_ARMS) & self._lineup.still
        )
        if found.any():
            with np.errstate(all="ignore"):  # in the cells that have no noise
                gap = self._lineup.spread_of_means(self._grid.lookup()) / self.arms
            found &= gap * np.sqrt(self._lengths) >= _SETTLING_ERRORS
        return found

    @cached_property
    def fractions(self) -> Bools:
        """Where `Fractions` fit their words. Version 1 compared their rounded quotients."""
        found: Bools = self.narrow & (self.arms == 2) & (self._lineup.binary and self._spec.engine > 1)
        for agent, policy in enumerate(self._spec.agents):
            if found[cells := self._grid.cells_of(agent)].any():
                learning = policy.learning_in(self._spec.bandit.sign < 0, binary=True)
                totals, weight, scale = prior_of(learning, self._grid.lookup(cells))
                steps, half = self._lengths[cells, None], scale // 2
                upper = abs(totals - half * weight / scale) + (scale - half) * steps
                fits = np.maximum(upper, np.maximum(weight / scale + steps, half)) < 2**15
                whole = (totals % 1 == 0) & (weight % scale == 0)
                found[cells] &= (fits & whole & (totals >= 0) & (weight > 0)).all(1)
        return found

    def ring(self, agent: int) -> int:
        """How many past pulls an agent's games keep, for late feedback or a window."""
        spec, lookup = self._spec, self._grid.lookup(self._grid.cells_of(agent))
        batch, delay, steps = lookup(spec.feedback.batch), lookup(spec.feedback.delay), lookup(spec.steps)
        window = lookup(spec.agents[agent].learning().window or 0)
        pending = np.where((batch > steps) | (delay >= steps), 1, batch + delay)
        needed = np.maximum(pending, np.where(window >= steps, 1, window + 1))
        return _power_of_two(int(np.max(np.minimum(needed, steps), initial=1)))

    def restart_ring(self, agent: int) -> int:
        """How many of each arm's past rewards an agent keeps, to detect a change."""
        if not (restart := self._spec.agents[agent].common("restart")):
            return 0
        lookup = self._grid.lookup(self._grid.cells_of(agent))
        window = lookup(restart.window)
        return _power_of_two(int(np.max(np.where(window > lookup(self._spec.steps), 1, window))))

    @cached_property
    def narrow(self) -> Bools:
        """The cells whose agent loses nothing by keeping its numbers in 32 bits."""
        spec, grid = self._spec, self._grid
        if self._lengths.min() > _LONGEST_IN_32_BITS or spec.looks:
            return np.zeros(grid.cells, bool)
        lookup = grid.lookup()
        payoffs = self._lineup.payoffs(lookup)
        if spec.bandit.drift:
            wander = 6 * lookup(spec.bandit.drift.std) * np.sqrt(self._lengths)
            payoffs = payoffs._replace(size=payoffs.size + wander)
        spread = [np.broadcast_to(fact, grid.cells) for fact in payoffs]
        return np.concatenate(
            [
                self._narrow_for(agent, cells, Payoffs(*(fact[cells] for fact in spread)))
                for agent, cells in enumerate(map(grid.cells_of, range(len(spec.agents))))
            ]
        )

    def _narrow_for(self, agent: int, cells: Ints, payoffs: Payoffs) -> Bools:
        policy, steps, lookup = self._spec.agents[agent], self._lengths[cells], self._grid.lookup(cells)
        learning = policy.learning()
        possible = learning.discount is None and not policy.common("range")
        fits = (steps <= _LONGEST_IN_32_BITS) & possible & policy.fits_32_bits(lookup)

        # No parameter, such as the size of a bonus, may vanish beside another or beside the rewards.
        least, greatest = np.ones(len(cells)), np.maximum(payoffs.size, 1)
        for number in {leaf.number for leaf in leaves(policy) if not leaf.domain.whole and leaf.domain != PROBABILITY}:
            size = np.abs(lookup(number))
            least, greatest = np.where(size > 0, np.minimum(least, size), least), np.maximum(greatest, size)
        fits &= greatest <= _WIDEST_RANGE * least
        if learning.ridge is not None:
            # A ridge model's rounding errors grow with the steps, and with the features' size beside the ridge.
            largest = np.maximum(self._lineup.largest_feature(lookup), learning.intercept)
            fits &= (largest >= 2**-10) & (
                largest * np.maximum(steps, 2**10) <= 2**20 * np.sqrt(lookup(learning.ridge))
            )
        guesses = stacked(lookup, set(learning.initial) if isinstance(learning.initial, list) else [learning.initial])
        fits &= (np.rint(guesses * 1e4) / 1e4 == guesses).all(1) & (abs(guesses) <= 100).all(1)

        # Whole sums are exact up to 2^24. Noisy ones round far below their noise.
        prior = prior_of(learning, lookup)
        scale, given = prior.scale[:, 0], np.maximum(abs(prior.totals), prior.weight).max(1)
        whole = payoffs.whole & (prior.totals % 1 == 0).all(1) & (prior.weight[:, 0] % 1 == 0)
        exact = whole & (given + scale * np.maximum(payoffs.size, 1) * steps <= 2**24)
        summed = np.maximum(steps, 2**8 if policy.contextual else 2**12)
        noisy = (payoffs.noise >= 1e-3) & (payoffs.size * summed <= 2**18 * payoffs.noise)
        noisy &= np.maximum(given / scale, abs(guesses).max(1)) <= 2**10 * payoffs.noise
        return np.asarray(fits & (exact & (learning.step_size is None) | noisy & (learning.window is None)))


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()
