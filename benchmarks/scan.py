"""Epsilon-greedy as a jitted JAX scan: what a researcher with a GPU would write. It needs `jax[cuda]`.

It works in 32 bits and keeps the mean and the mean square of the four metrics at each recorded step.
"""

import time
from functools import partial
from itertools import product
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np


class Games(NamedTuple):
    cells: int
    runs: int
    steps: int
    points: int
    epsilon: float
    testbed: bool = False


@partial(jax.jit, static_argnames=("games", "shared", "unroll"))
def play(key, games: Games, shared: bool, unroll: int):
    """With `shared`, all cells read the same random numbers, as they do on banditgrid's CPU kernel."""
    arms, shape = 10 if games.testbed else 2, (games.cells, games.runs)
    drawn, numbers = (1, games.runs) if shared else shape, jnp.arange(arms)[:, None, None]
    key, own = jax.random.split(key)
    means = jax.random.normal(own, (arms, *shape)) if games.testbed else jax.random.uniform(own, (arms, games.cells, 1))
    best = means.max(0)

    def step(state, key):
        counts, sums, earned, regret, _, _ = state
        exploring, picking, paying = jax.random.split(key, 3)
        q, pick = sums / counts, jax.random.uniform(picking, drawn)
        arm = q.argmax(0) if games.testbed else jnp.where(q[0] == q[1], pick < 0.5, q[1] > q[0]).astype(jnp.int32)
        if games.epsilon:
            arm = jnp.where(jax.random.uniform(exploring, drawn) < games.epsilon, (pick * arms).astype(jnp.int32), arm)
        pulled = numbers == arm
        mean = jnp.where(pulled, means, 0).sum(0) if games.testbed else jnp.where(arm, means[1], means[0])
        if games.testbed:
            reward = mean + jax.random.normal(paying, drawn)
        else:
            reward = (jax.random.uniform(paying, drawn) < mean).astype(jnp.float32)
        optimal = (mean == best).astype(jnp.float32)
        return (counts + pulled, sums + pulled * reward, earned + reward, regret + best - mean, optimal, reward), None

    def recorded(state, key):
        state, _ = jax.lax.scan(step, state, jax.random.split(key, games.steps // games.points), unroll=unroll)
        return state, [(metric.mean(1), (metric * metric).mean(1)) for metric in state[2:]]

    start = jnp.ones((arms, *shape)), jnp.full((arms, *shape), 0.5), *[jnp.zeros(shape)] * 4
    return jax.lax.scan(recorded, start, jax.random.split(key, games.points))[1]


def rates(games: Games) -> tuple[float, float]:
    """Pulls a second, without compiling: of the plain scan, and of the best with shared draws and unrolled steps."""
    found = []
    for shared, unroll in [(False, 1), *product([games.cells > 1], {1, min(10, games.steps // games.points)})]:
        times = []
        for seed in range(3):
            start = time.perf_counter()
            jax.block_until_ready(play(jax.random.key(seed), games, shared, unroll))
            times.append(time.perf_counter() - start)
        found.append(np.prod(games[:3], dtype=float) / min(times[1:]))
    return found[0], max(found)
