"""The rules of docs/spec.md read into plain float64 NumPy, sharing nothing with the kernel.

Arrays are [run, arm]. An agent gives each arm's chance of being pulled, so that it can play games of its own and
also judge games that the kernel played.
"""

import numpy as np
from scipy.special import betaincinv, softmax

from tests.core import theory
from tests.core.theory import bisect, kl

TIE = 1e-12
FORMULAS = {
    "mean + c * sqrt(log(t) / n)": lambda a: a.q + a.given["params"]["c"] * np.sqrt(np.log(a.t) / a.n),
    "mean + sqrt(variance / n) + steps / (arms * t * n)": lambda a: (
        a.q + np.sqrt(a.variance / a.n) + a.steps / (a.arms * a.t * a.n)
    ),
    "mean + (normal() + gumbel() - uniform()) / n": lambda a: (
        a.q + (a.rng.normal(size=a.n.shape) + a.rng.gumbel(size=a.n.shape) - a.rng.random(a.n.shape)) / a.n
    ),
    "-n * kl(mean, best) - log(n) if 0 < mean < best or t > 30 else mean - (n >= 4)": lambda a: np.where(
        ((a.q > 0) & (a.q < a.best)) | (a.t > 30), -a.n * kl(a.q, a.best) - np.log(a.n), a.q - (a.n >= 4)
    ),
    "beta(1 + n * mean, 1 + n * (1 - mean))": lambda a: a.rng.beta(1 + a.total, 1 + a.n - a.total),
}


class Agent:
    def __init__(self, given, runs, arms, steps, rng):
        self.given, self.arms, self.steps, self.rng = given, arms, steps, rng
        self.initial = np.zeros((runs, arms)) + given.get("initial", 0)
        self.n, self.total, self.squares, self.wins, self.preference = np.zeros((5, runs, arms))
        self.recent = self.initial.copy()
        self.seen, self.earned = np.zeros((2, runs))
        self.commitment = np.zeros((runs, arms))
        self.pending, self.remembered = [], []
        self.t = 1

    @property
    def q(self):
        if "step_size" in self.given and self.given["policy"] != "gradient":
            return self.recent
        weight = self.given.get("initial_weight", 0)
        return np.where(self.n > 0, (weight * self.initial + self.total) / (weight + self.n), self.initial)

    @property
    def best(self):
        return self.q.max(1, keepdims=True)

    @property
    def variance(self):
        return np.maximum(0, self.squares / self.n - (self.total / self.n) ** 2)

    @property
    def log_t(self):
        if "discount" in self.given:
            return np.log(1 + self.n.sum(1, keepdims=True))
        return np.log(min(self.t, self.given.get("window", self.t)))

    def chances(self):
        return getattr(self, self.given["policy"])()

    def highest(self, scores):
        tied = scores >= scores.max(1, keepdims=True) - TIE
        ties = self.given.get("ties", "random")
        if ties != "random":
            rank = tied.cumsum(1)
            tied &= rank == (1 if ties == "first" else rank[:, -1:])
        return tied / tied.sum(1, keepdims=True)

    def untried_first(self, scores):
        return self.highest(np.where(self.n > 0, scores, np.inf))

    def greedy(self):
        return self.highest(self.q)

    def epsilon_greedy(self):
        epsilon = self.given["epsilon"]
        match self.given.get("decay"):
            case {"schedule": "harmonic", "scale": scale}:
                epsilon *= scale / (scale + self.t - 1)
            case {"schedule": "exponential", "rate": rate}:
                epsilon *= rate ** (self.t - 1)
            case {"schedule": "linear", "until": until, "final": final}:
                epsilon = np.interp(self.t, [1, until], [epsilon, final])
        return epsilon / self.arms + (1 - epsilon) * self.greedy()

    def ucb(self):
        return self.untried_first(self.q + self.given.get("c", 2**0.5) * np.sqrt(self.log_t / self.n))

    def softmax(self):
        return softmax(self.q / self.given["temperature"], axis=1)

    def gradient(self):
        return softmax(self.preference, axis=1)

    def posterior(self):
        return self.given.get("a", 1) + self.wins, self.given.get("b", 1) + (self.n - self.wins)

    def thompson(self):
        return self.highest(self.rng.beta(*self.posterior()))

    def bayes_ucb(self):
        return self.highest(theory.once_each(lambda a, b: betaincinv(a, b, 1 - 1 / self.t), *self.posterior()))

    def gittins(self):
        return self.highest(theory.gittins_indices(self.given["horizon_discount"], *self.posterior()))

    def bayes_optimal(self):
        left = self.steps - self.n.sum(1)
        return self.highest(theory.once_each(theory.values_of_pulls, left, *np.hstack(self.posterior()).T))

    def top_two(self):
        leader, beta = self.thompson() > 0, self.given.get("beta", 0.5)
        q, n = self.q[leader][:, None], self.n[leader][:, None]
        pooled = (n * q + self.total) / (n + self.n)
        terms = np.where(self.q < q, n * kl(q, pooled) + self.n * kl(self.q, pooled), 0)
        chances = beta * leader + (1 - beta) * self.highest(np.where(leader, -np.inf, -terms))
        return np.where((self.n == 0).any(1, keepdims=True), self.highest(-self.n), chances)

    def track_and_stop(self):
        n, least = self.n.sum(1, keepdims=True), self.n.min(1, keepdims=True)
        starved = (least == 0) | (least <= np.sqrt(n) - self.arms / 2)
        lag = theory.once_each(lambda *q: theory.optimal_shares(np.transpose(q)), *self.q.T) - self.n / n
        return self.highest(np.where(starved, -self.n, lag.round(6)))

    def imed(self):
        return self.untried_first(-self.n * kl(self.q, self.best) - np.log(self.n))

    def ucb_v(self):
        return self.untried_first(self.q + np.sqrt(2 * self.variance * self.log_t / self.n) + 3 * self.log_t / self.n)

    def tsallis_inf(self):
        """The preferences are -L."""
        losses = -self.preference
        least = losses.min(1, keepdims=True)
        x = bisect(
            lambda x: (self.t / (losses - x) ** 2).sum(1, keepdims=True) < 1, least - self.arms * self.t, least, 28
        )
        weights = (losses - x) ** -2
        return weights / weights.sum(1, keepdims=True)

    def gaussian_thompson(self):
        prior, noise = self.given["prior_std"] ** -2.0, self.given["noise_std"] ** -2.0
        precision = prior + self.n * noise
        mean = (self.given["prior_mean"] * prior + self.total * noise) / precision
        return self.highest(self.rng.normal(mean, precision**-0.5))

    def kl_ucb(self):
        return self.untried_first(theory.once_each(lambda q, n: theory.kl_bound(q, self.log_t / n, 1), self.q, self.n))

    def ucb_tuned(self):
        spread = np.minimum(0.25, self.variance + np.sqrt(2 * self.log_t / self.n))
        return self.untried_first(self.q + np.sqrt(self.log_t / self.n * spread))

    def moss(self):
        return self.untried_first(self.q + np.sqrt(np.maximum(0, np.log(self.steps / (self.arms * self.n))) / self.n))

    def exp3(self):
        """The preferences are the logarithms of the weights."""
        return (1 - self.given["gamma"]) * softmax(self.preference, axis=1) + self.given["gamma"] / self.arms

    def explore_then_commit(self):
        ready = (self.n >= self.given["pulls"]).all(1) & ~self.commitment.any(1)
        self.commitment[ready] = self.greedy()[ready]
        in_turn = np.arange(self.arms) == (self.t - 1) % self.arms
        return np.where(self.commitment.any(1, keepdims=True), self.commitment, in_turn)

    def uniform(self):
        return np.full_like(self.n, 1 / self.arms)

    def index(self):
        return self.untried_first(FORMULAS[self.given["formula"]](self))

    def end_step(self, pulled, reward, chances, batch=1, delay=0):
        """Take in this step's pull (a mask of arms), and learn what is due."""
        self.commitment = np.where(self.commitment.any(1, keepdims=True), 1.0 * pulled, 0)
        won = self.rng.random(reward.shape) < reward
        self.pending.append((self.t, pulled.copy(), reward[:, None], won[:, None], chances))
        for sums in (self.n, self.total, self.wins):
            sums *= self.given.get("discount", 1)
        while self.t % batch == 0 and self.pending and self.t - self.pending[0][0] >= delay:
            self.remembered.append(self.pending.pop(0))
            self.learn(*self.remembered[-1][1:])
        self.t += 1
        while self.remembered and self.remembered[0][0] < self.t - self.given.get("window", self.t):
            self.count(-1, *self.remembered.pop(0)[1:4])

    def count(self, sign, pulled, reward, won):
        for sums, amount in ((self.n, 1), (self.total, reward), (self.squares, reward**2), (self.wins, won)):
            sums += sign * pulled * amount

    def learn(self, pulled, reward, won, chances):
        self.count(1, pulled, reward, won)
        step_size, counts = self.given.get("step_size", 0), pulled.any(1)
        self.recent += pulled * step_size * (reward - self.recent)
        self.seen += counts
        self.earned += counts * reward[:, 0]
        if self.given["policy"] == "gradient":
            baseline = self.earned / np.maximum(self.seen, 1) * self.given.get("baseline", True)
            self.preference += step_size * (counts * (reward[:, 0] - baseline))[:, None] * (pulled - chances)
        if self.given["policy"] == "exp3":
            bonus = np.e * self.given.get("share", 0) / self.arms * np.exp(self.preference).sum(1, keepdims=True)
            self.preference += pulled * self.given["gamma"] * reward / (chances * self.arms)
            self.preference = np.logaddexp(self.preference, np.log(counts[:, None] * bonus))
        if self.given["policy"] == "tsallis_inf":
            self.preference -= pulled * (1 - reward) / chances

    def forget(self, arms):
        for sums in (self.n, self.total, self.squares, self.wins):
            sums[arms] = 0
        self.recent[arms] = self.initial[arms]
        for _, pulled, *_ in self.pending + self.remembered:
            pulled &= ~arms
        into, back = (np.exp, np.log) if self.given["policy"] == "exp3" else (np.array, np.array)
        others = back((into(self.preference) * ~arms).sum(1, keepdims=True) / (self.arms - 1))
        self.preference = np.where(arms, others, self.preference)


def draw_means(entry, shape, rng):
    match entry.get("p", entry.get("mean")):
        case {"family": "uniform", "low": low, "high": high}:
            return rng.uniform(low, high, shape)
        case {"family": "gaussian", "mean": mean, "std": std}:
            return rng.normal(mean, std, shape)
        case None:
            return np.zeros(shape) + np.divide(entry["a"], np.add(entry["a"], entry["b"]))
        case means:
            return np.zeros(shape) + means


def draw_rewards(entry, means, pulled, rng):
    if entry["family"] == "bernoulli":
        return 1.0 * (rng.random(len(means)) < means[pulled])
    if entry["family"] == "beta":
        return rng.beta(pulled @ entry["a"], pulled @ entry["b"])
    return rng.normal(means[pulled], entry["std"])


@np.errstate(all="ignore")
def play(spec, runs, arms):
    """Each metric as [step, run], for one agent and one entry of Bernoulli, Gaussian or beta arms."""
    rng, bandit, steps = np.random.default_rng(1), spec["bandit"], spec["steps"]
    agent = Agent(spec["agents"][0], runs, arms, steps, rng)
    entries = {1: bandit["arms"][0]} | {change["at"]: change["arms"][0] for change in bandit.get("changes", [])}
    gaps, rewards = np.zeros((2, steps, runs))
    for step in range(1, steps + 1):
        if step in entries:
            entry = entries[step]
            means = draw_means(entry, (runs, arms), rng)
        chances = agent.chances()
        pulled = np.arange(arms) == (chances.cumsum(1)[:, :-1] <= rng.random((runs, 1))).sum(1, keepdims=True)
        gaps[step - 1], rewards[step - 1] = means.max(1) - means[pulled], draw_rewards(entry, means, pulled, rng)
        agent.end_step(pulled, rewards[step - 1], chances, **spec.get("feedback", {}))
        if "drift" in bandit:
            means += rng.normal(0, bandit["drift"]["std"], means.shape)
        if "turnover" in bandit:
            new = (np.arange(arms) == rng.integers(arms, size=(runs, 1))) & (rng.random((runs, 1)) < bandit["turnover"])
            means = np.where(new, draw_means(entry, means.shape, rng), means)
            agent.forget(new)
    return metrics(gaps, rewards)


def metrics(gaps, rewards):
    """From each pull's distance to the best mean and its reward, both [step, run]."""
    average = rewards.cumsum(0) / np.arange(1, len(rewards) + 1)[:, None]
    return {"optimal": 1.0 * (gaps <= TIE), "reward": rewards, "average_reward": average, "regret": gaps.cumsum(0)}


@np.errstate(all="ignore")
def follow(spec, pulls, rewards):
    """Each arm's chance before every step of given games, and its Q and N after it, all [run, step, arm]."""
    (runs, steps), arms = pulls.shape, pulls.max() + 1
    agent, seen = Agent(spec["agents"][0], runs, arms, steps, np.random.default_rng(1)), []
    for pull, reward in zip(pulls.T, rewards.T, strict=True):
        chances = agent.chances()
        agent.end_step(np.arange(arms) == pull[:, None], reward, chances, **spec.get("feedback", {}))
        seen.append((chances, agent.q.copy(), agent.n.copy()))
    return np.array(seen).transpose(1, 2, 0, 3)


@np.errstate(all="ignore")
def enumerate_games(spec):
    """Each metric's exact mean by step, from every sequence of pulls and outcomes of two Bernoulli arms."""
    steps, means = spec["steps"], np.array(spec["bandit"]["arms"][0]["p"], dtype=float)
    pulls, wins = np.divmod(np.indices([4] * steps).reshape(steps, -1).T, 2)
    chances = np.take_along_axis(follow(spec, pulls, 1.0 * wins)[0], pulls[..., None], 2)[..., 0]
    weights = np.prod(chances * np.where(wins, means[pulls], 1 - means[pulls]), axis=1)
    return {name: values @ weights for name, values in metrics((means.max() - means[pulls]).T, 1.0 * wins.T).items()}
