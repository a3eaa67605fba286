"""Scalar forms of the policies that are more than a score, for plain.py. They use the kernel's own algorithms.

Each is called at every step with the last `pulled` arm and its `reward`. It sets up its rows of `memory` at step 1.
"""

import math
from functools import cache
from typing import Any

import numba
import numpy as np

from banditgrid.core.spec.register import policies

SHARE, GAMMA, HORIZON_DISCOUNT, DELTA, WINDOW, THRESHOLD, EVERY = 0.001, 0.1, 0.9, 1e-24, 64, 16, 10_000

inline = numba.njit(inline="always", error_model="numpy")
called = numba.njit(error_model="numpy", _nrt=True)
chooser = numba.njit(error_model="numpy", _nrt=False, forceinline=True)  # or it would count references to its rows


@cache
def table(policy: str, steps: int) -> Any:
    """The product's own, since only playing is timed."""
    settings = {"gittins": (HORIZON_DISCOUNT, 1.0, 1.0), "bayes_optimal": (float(steps), 1.0, 1.0)}
    if policy not in settings:
        return np.zeros(1)
    return policies()[policy].model_construct(horizon_discount=0).precomputed(False).entries(settings[policy])


@inline
def kl_bound(q: float, allowance: float) -> float:
    """Newton's method from Pinsker's bound, or from a bound that is below 1 where that one is not."""
    if q == 0 or q == 1:
        return 1.0 if q == 1 else 1 - np.exp(-allowance)
    level = allowance - q * np.log(q) - (1 - q) * np.log(1 - q)
    bound, move = min(q + np.sqrt(allowance / 2), 1 - np.exp(-level / (1 - q)), 1 - 1e-15), 1.0
    while move > 1e-5 * (1 - bound) + 1e-15:
        move = (-q * np.log(bound) - (1 - q) * np.log(1 - bound) - level) * bound * (1 - bound) / (bound - q)
        bound -= max(move, 0.0)
    return bound


@inline
def any_of(rng: Any, arms: Any, count: int) -> int:
    return arms[int(count * rng.random())] if count > 1 else arms[0]


@inline
def _highest(rng: Any, scores: Any, leaders: Any) -> int:
    highest, tied = -np.inf, 0
    for arm in range(len(leaders)):
        if scores[arm] >= highest:
            tied = tied + 1 if scores[arm] == highest else 1
            highest, leaders[tied - 1] = scores[arm], arm
    return any_of(rng, leaders, tied)


@inline
def _greatest(values: Any, sign: float = 1.0) -> float:
    found = -np.inf
    for index in range(len(values)):
        found = max(found, sign * values[index])
    return found


@inline
def _by_lot(rng: Any, weights: Any, total: float, size: int) -> int:
    left, arm = total * rng.random() - weights[0], 0
    while left >= 0 and arm < size - 1:
        arm += 1
        left -= weights[arm]
    return arm


@inline
def _entropy(p: float) -> float:
    return -p * np.log(p) - (1 - p) * np.log(1 - p) if 0 < p < 1 else 0.0


@inline
def _kl(p: float, q: float) -> float:
    return (p * np.log(p / q) if p > 0 else 0.0) + ((1 - p) * np.log((1 - p) / (1 - q)) if p < 1 else 0.0)


@chooser
def imed(rng, t, steps, q, n, totals, pulled, reward, memory, leaders, table):
    best, scores, entropies, log_n = _greatest(q), memory[0], memory[1], memory[2]
    log_win, log_loss, entropies[pulled], log_n[pulled] = (
        np.log(best),
        np.log(1 - best),
        _entropy(q[pulled]),
        np.log(n[pulled]),
    )
    for arm in range(len(q)):
        minus_kl = entropies[arm] + q[arm] * log_win + (1 - q[arm]) * log_loss if q[arm] < best else 0.0
        scores[arm] = n[arm] * minus_kl - log_n[arm] if n[arm] else np.inf
    return _highest(rng, scores, leaders)


@called
def _beta_quantile(log_tail: float, z: float, a: float, b: float) -> float:
    """As log odds, of a lower tail: Halley's method on a continued fraction, from Abramowitz and Stegun's 26.5.22."""
    scale, skew = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b), (z * z - 3) / 6
    first, second = 1 / (2 * a - 1), 1 / (2 * b - 1)
    mean = (first + second) / 2
    y = np.log(a / b) - 2 * (z * np.sqrt(mean + skew * mean * mean) - (second - first) * (skew + 5 / 6 - 2 / 3 * mean))
    move = np.inf
    while abs(move) > 1e-3 * min(1, np.sqrt(1 / a + 1 / b)):
        x = 1 / (1 + np.exp(-y))
        density, mirrored = np.exp(a * np.log(x) + b * np.log(1 - x) - scale), x * (a + b + 2) > a + 1
        p, r, w = (b, a, 1 - x) if mirrored else (a, b, x)
        value = top = bottom = 1 / (1 - (p + r) * w / (p + 1))
        m, before = 0, 0.0
        while abs(value - before) > 1e-11 * value:
            m += 1
            part = w / ((p + 2 * m - 1) * (p + 2 * m) * (p + 2 * m + 1))
            even, odd = m * (r - m) * (p + 2 * m + 1) * part, (p + m) * (p + r + m) * (1 - p - 2 * m) * part
            top, bottom = even * top + value, even * bottom + 1
            unit = 1 / (bottom + odd)
            before, value, top, bottom = value, (odd * value + top) * unit, top * unit, bottom * unit
        below = 1 - density * value / p if mirrored else density * value / p
        excess, slope = np.log(below) - log_tail, density / below
        move = excess / (slope * min(2, max(0.5, 1 - 0.5 * excess * ((a - (a + b) * x) / slope - 1))))
        y -= move
    return y


@chooser
def bayes_ucb(rng, t, steps, q, n, totals, pulled, reward, memory, leaders, table):
    log_tail = -np.log(t)
    x = np.sqrt(-2 * log_tail)
    z = x - (2.30753 + 0.27061 * x) / (1 + x * (0.99229 + 0.04481 * x))
    for arm in range(len(q)):
        memory[0, arm] = -_beta_quantile(log_tail, z, 1 + n[arm] - totals[arm], 1 + totals[arm]) if t > 1 else 0.0
    return _highest(rng, memory[0], leaders)


@chooser
def tsallis_inf(rng, t, steps, q, n, totals, pulled, reward, memory, leaders, table):
    size, losses, weights = len(q), memory[0], memory[1]
    if t == 1:
        losses[:], memory[2, 0] = 0, 1
    else:
        losses[pulled] += (1 - reward) * memory[2, 1] / weights[pulled]
    least, scale, offset, move, total = -_greatest(losses[:size], -1.0), 1 / np.sqrt(t), memory[2, 0], 1.0, 0.0
    while abs(move) > 1e-2:
        squares = cubes = 0.0
        for arm in range(size):
            inverse = 1 / ((losses[arm] - least) * scale + offset)
            squares, cubes = squares + inverse**2, cubes + inverse**3
        move = squares * (np.sqrt(squares) - 1) / cubes
        offset += move
    for arm in range(size):
        weights[arm] = 1 / ((losses[arm] - least) * scale + offset) ** 2
        total += weights[arm]
    memory[2, 0], memory[2, 1] = offset, total
    return _by_lot(rng, weights, total, size)


@chooser
def exp3_s(rng, t, steps, q, n, totals, pulled, reward, memory, leaders, table):
    size, weights, total = len(q), memory[0], memory[1, 0]
    if t == 1:
        weights[:], total = 1, 1.0 * size
    else:
        if reward > 0:
            weights[pulled] *= np.exp(GAMMA * reward / ((1 - GAMMA) * size * weights[pulled] / total + GAMMA))
        unit, total = 1 / total, 0.0
        for arm in range(size):
            weights[arm] = weights[arm] * unit + np.e * SHARE / size
            total += weights[arm]
    memory[1, 0] = total
    return int(size * rng.random()) if rng.random() < GAMMA else _by_lot(rng, weights, total, size)


@inline
def _place(count: float) -> tuple[int, float]:
    place = count if count <= 32 else 96 - 64 * np.sqrt(32 / count)
    return int(place), place - int(place)


@chooser
def gittins(rng, t, steps, q, n, totals, pulled, reward, memory, leaders, table):
    if t == 1:
        memory[0] = 0.5 + table[0]
    else:
        (row, down), (column, across) = _place(totals[pulled]), _place(n[pulled] - totals[pulled])
        at = 97 * row + column
        upper = table[at] + across * (table[at + 1] - table[at])
        lower = table[at + 97] + across * (table[at + 98] - table[at + 97])
        memory[0, pulled] = (1 + totals[pulled]) / (2 + n[pulled]) + upper + down * (lower - upper)
    return _highest(rng, memory[0], leaders)


@chooser
def bayes_optimal(rng, t, steps, q, n, totals, pulled, reward, memory, leaders, table):
    own = int(n[0])
    entry = int(table[(t - 1) * t * (t + 1) // 6 + own * (own + 1) // 2 + int(totals[0])])
    return 1 if totals[1] >= entry >> 16 else 0 if totals[1] < entry & 0xFFFF else int(2 * rng.random())


@chooser
def top_two(rng, t, steps, q, n, totals, pulled, reward, memory, leaders, table):
    size, scores = len(q), memory[0]
    for arm in range(size):
        scores[arm] = -n[arm] if t <= size else rng.beta(1 + totals[arm], 1 + n[arm] - totals[arm])
    leader = _highest(rng, scores, leaders)
    if t <= size or rng.random() < 0.5:
        return leader
    for arm in range(size):
        pooled = (totals[leader] + totals[arm]) / (n[leader] + n[arm])
        scores[arm] = -n[leader] * _kl(q[leader], pooled) - n[arm] * _kl(q[arm], pooled) if q[arm] < q[leader] else 0.0
    scores[leader] = -np.inf
    return _highest(rng, scores, leaders)


@chooser
def track_and_stop(rng, t, steps, q, n, totals, pulled, reward, memory, leaders, table):
    size, best, (scores, part, evidence, lever, entropies) = (
        len(q),
        _greatest(q),
        (memory[0], memory[1], memory[2], memory[3], memory[4]),
    )
    entropies[pulled] = _entropy(q[pulled])
    if -_greatest(n, -1.0) <= max(np.sqrt(t - 1) - size / 2, 0):
        for arm in range(size):
            scores[arm] = -n[arm]
        return _highest(rng, scores, leaders)
    tied, hardest, squares, best_entropy, total = 0, 0.0, 0.0, _entropy(best), 0.0
    for arm in range(size):
        middle = (best + q[arm]) / 2
        part[arm] = middle * (1 - middle) / (best - q[arm]) ** 2 if q[arm] < best else 0.0
        tied, hardest, squares = tied + (q[arm] == best), max(hardest, part[arm]), squares + part[arm] ** 2
    for arm in range(size):
        part[arm] *= 1 / (hardest + np.sqrt(squares)) if tied == 1 else 0.0
    for _ in range(4 if tied == 1 else 0):
        ratios = weighted = pulls = 0.0
        for arm in range(size):
            if q[arm] < best:
                s, gap = part[arm], best - q[arm]
                m = best - s * gap
                log_loss, log_odds = np.log(1 - m), np.log(m / (1 - m))
                u, v = -best_entropy - log_loss - best * log_odds, -entropies[arm] - log_loss - q[arm] * log_odds
                evidence[arm], lever[arm] = u + v * s / (1 - s), (1 - s) ** 2 / v
                pull = lever[arm] * gap * gap * (s * v + (1 - s) * u) / (m * (1 - m) * v * v)
                ratios, weighted, pulls = ratios + u / v, weighted + pull * evidence[arm], pulls + pull
        level = (weighted + 2 * (np.sqrt(ratios) - ratios)) / pulls
        for arm in range(size):
            part[arm] = min(max(part[arm] + (level - evidence[arm]) * lever[arm], 0.1 * part[arm]), 1 - 1 / np.e)
    for arm in range(size):
        part[arm] = part[arm] / (1 - part[arm]) if q[arm] < best else 1.0
        total += part[arm]
    for arm in range(size):
        scores[arm] = part[arm] / total * (t - 1) - n[arm]
    return _highest(rng, scores, leaders)


@chooser
def lucb(rng, t, steps, q, n, totals, pulled, reward, memory, leaders, table):
    """At this `DELTA` no game is long enough to stop."""
    size, bounds = len(q), memory[0]
    if t <= size or (t - size) % 2 == 0:
        return t - 1 if t <= size else int(memory[1, 0])
    leader, level = _highest(rng, q, leaders), np.log((np.log(t - 1) + 1) / DELTA)
    for arm in range(size):
        bounds[arm] = kl_bound(q[arm], level / n[arm]) if arm != leader else -np.inf
        if bounds[arm] > 1 - 1e-12:  # too near 1 to tell apart, so by -ln(1 - bound)
            bounds[arm] = (
                np.inf
                if q[arm] == 1
                else (level / n[arm] - q[arm] * np.log(max(q[arm], 1e-300))) / (1 - q[arm]) - np.log(1 - q[arm])
            )
    rival = _highest(rng, bounds, leaders)
    memory[1, 0], memory[1, 1] = rival, bounds[rival] < q[leader] and n[leader] * _kl(q[leader], bounds[rival]) >= level
    return leader


@inline
def _next_survivor(survivors: Any, notes: Any) -> int:
    """`notes` are their number, whose turn it is, and the step at which the phase ends."""
    turn = notes[1] if notes[1] < notes[0] else 0.0
    notes[1] = turn + 1
    return int(survivors[int(turn)])


@chooser
def sequential_halving(rng, t, steps, q, n, totals, pulled, reward, memory, leaders, table):
    notes = memory[2]
    if t == 1 or (t > notes[2] and notes[0] > 1):
        _halve(rng, t, steps, totals, memory)
    return _next_survivor(memory[0], notes)


@called
def _halve(rng: Any, t: int, steps: int, totals: Any, memory: Any) -> None:
    size, survivors, earlier, notes = len(totals), memory[0], memory[1], memory[2]
    if t == 1:
        count, survivors[:size] = size, np.arange(size)
    else:
        arms = survivors[: int(notes[0])].astype(np.int64)
        order, count = np.argsort(earlier[arms] - totals[arms] + 0.5 * rng.random(len(arms))), (len(arms) + 1) // 2
        survivors[:count] = np.sort(arms[order[:count]])
    earlier[:size] = totals
    notes[0], notes[1], notes[2] = count, 0, t - 1 + count * (steps // (count * np.ceil(np.log2(size))))


@chooser
def successive_rejects(rng, t, steps, q, n, totals, pulled, reward, memory, leaders, table):
    size, survivors, scores, notes = len(q), memory[0], memory[1], memory[2]
    if t == 1:
        harmonic = -0.5
        for arm in range(size):
            survivors[arm], harmonic = arm, harmonic + 1 / (arm + 1)
        notes[0], notes[1], notes[3], notes[4] = size, 0, 0, (steps - size) / harmonic
        notes[2] = size * np.ceil(notes[4] / size)
    while t > notes[2] and notes[0] > 1:
        count = int(notes[0])
        for place in range(count):
            scores[place] = -q[int(survivors[place])]
        for place in range(_highest(rng, scores, leaders[:count]), count - 1):
            survivors[place] = survivors[place + 1]
        notes[0], notes[1], notes[3] = count - 1, 0, notes[3] + np.ceil(notes[4] / count)
        notes[2] = notes[3] + notes[0] * np.ceil(notes[4] / notes[0])
    return _next_survivor(survivors, notes)


@chooser
def restarting_ucb(rng, t, steps, q, n, totals, pulled, reward, memory, leaders, table):
    """The bits of a row's number are an arm's last rewards, up to 32 in each of two rows."""
    size, scores, own_n, own_totals, older, newer = len(q), memory[0], memory[1], memory[2], memory[3], memory[4]
    fresh = t == 1
    if not fresh:
        own_n[pulled], own_totals[pulled] = own_n[pulled] + 1, own_totals[pulled] + reward
        first, second = int(older[pulled]), int(newer[pulled])
        first, second = (2 * first + (second >> 31)) & 0xFFFFFFFF, (2 * second + int(reward)) & 0xFFFFFFFF
        older[pulled], newer[pulled] = first, second
        fresh = own_n[pulled] >= WINDOW and abs(_ones(first) - _ones(second)) > THRESHOLD
    if fresh:
        memory[:], memory[5, 0] = 0, t - 1
    age = t - int(memory[5, 0])
    if (age - 1) % EVERY < size:
        return (age - 1) % EVERY
    clock = np.log(age)
    for arm in range(size):
        scores[arm] = own_totals[arm] / own_n[arm] + np.sqrt(2 * clock / own_n[arm])
    return _highest(rng, scores, leaders)


@inline
def _ones(bits: int) -> int:
    bits -= (bits >> 1) & 0x55555555
    bits = (bits & 0x33333333) + ((bits >> 2) & 0x33333333)
    return (((bits + (bits >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24) & 0xFF


_ALL = (imed, bayes_ucb, tsallis_inf, exp3_s, gittins, bayes_optimal, top_two, track_and_stop, lucb)
CHOICES = {one.__name__: one for one in (*_ALL, sequential_halving, successive_rejects, restarting_ucb)}
