# Specs whose results the release 0.1.0 fixed. Each agent of each is a kernel to compile, so each holds many features.
# To add one, write its results with that release: see write.py.

two_coins:
  seed: 1
  runs: 333
  steps: 40
  grid: {left: [0.3, 0.5, 0.9], epsilon: [0, 0.1]}
  bandit: &two_coins {arms: [{family: bernoulli, p: [$left, 0.5]}]}
  agents:
    - &greedy {policy: greedy, initial: 0.7, initial_weight: 1}
    - &explorer {policy: epsilon_greedy, epsilon: $epsilon}
    - {policy: thompson}
    - {policy: kl_ucb, ties: last}
  compare: {baseline: thompson}
  record: {every: 7}

split:
  seed: 2
  runs: 4500
  steps: 30
  grid: {left: [0.3, 0.9], epsilon: [0.05, 0.2]}
  bandit: *two_coins
  agents: [*greedy, *explorer]
  record: {steps: [1, 11]}

precision:
  seed: 3
  runs: 7000
  steps: 30
  grid: {left: {min: 0.02, max: 0.98, count: 25}, epsilon: [0.1]}
  bandit: *two_coins
  agents: [*greedy, *explorer]
  compare: {baseline: greedy}
  precision: {metric: optimal, se: 0.006}
  record: {points: 3}

one_run:
  seed: 9007199254740991
  runs: 1
  steps: 25
  grid: {left: [0.2, 0.4, 0.6], epsilon: [0.3, 0.2, 0.1]}
  zip: [[left, epsilon]]
  where: ["left > 0.3"]
  bandit: *two_coins
  agents: [*explorer]

exact:
  seed: 4
  method: exact
  steps: 20
  grid: {left: [0.3, 0.5], epsilon: [0.1]}
  bandit: *two_coins
  agents:
    - *greedy
    - *explorer
    - {policy: ucb, ties: first}
    - {policy: softmax, temperature: 0.2}
  compare: {baseline: greedy}
  record: {points: 2}

testbed:
  seed: 5
  runs: 200
  steps: 60
  grid: {epsilon: [0, 0.01, 0.1]}
  bandit: {arms: [{family: gaussian, mean: {family: gaussian, mean: 0, std: 1}, std: 1, count: 10}]}
  agents: [*explorer, {policy: ucb, c: 2}, {policy: gaussian_thompson}]
  record: {points: 8, scale: log}

drifting:
  seed: 6
  runs: 150
  steps: 70
  grid: {level: [0, 1000000]}  # 32 bits, and 64
  bandit:
    arms: [{family: gaussian, mean: [$level, 0.5, 1], std: [1, 2, 0.5]}]
    drift: {std: 0.05}
    changes: [{at: 30, arms: [{family: gaussian, mean: [1, 0, $level], std: 1}]}]
  agents:
    - {policy: epsilon_greedy, epsilon: 0.3, decay: {schedule: harmonic, scale: 20}, step_size: 0.1, initial: [2, 1, 0]}
    - {policy: gaussian_thompson, discount: 0.95}

late_and_replaced:
  seed: 7
  runs: 130
  steps: 90
  grid: {batch: [1, 8], delay: [0, 5]}
  bandit:
    arms:
      - {family: bernoulli, p: {family: uniform, low: 0.2, high: 0.8}, count: 2}
      - {family: uniform, low: 0.1, high: 0.9}
    turnover: 0.03
  feedback: {batch: $batch, delay: $delay}
  agents:
    - {policy: exp3, gamma: 0.2}
    - {policy: gradient, step_size: 0.2}
    - {policy: thompson, a: 0.5, b: 2, window: 20}
    - {policy: ucb_tuned}

every_family:
  seed: 8
  runs: 47
  steps: 50
  bandit:
    arms:
      - {family: bernoulli, p: {family: beta, a: 2, b: 3}}
      - {family: beta, a: 0.5, b: 0.7}
      - {family: binomial, n: [5, 400], p: [0.2, 0.1]}
      - {family: constant, value: 1.5}
      - {family: discrete, values: [0, 3, 100], weights: [80, 19, 1]}
      - {family: exponential, rate: 0.5}
      - {family: gamma, shape: 0.7, scale: 2}
      - {family: gaussian, mean: 1, std: 3}
      - {family: lognormal, mu: 0, sigma: 1}
      - {family: poisson, rate: [2, 41]}
  agents: [{policy: softmax, temperature: 30}]

one_arm:
  seed: 9
  runs: 17
  steps: 20
  bandit: {arms: [{family: exponential, rate: 2}]}
  agents: [{policy: uniform}]

many_arms:
  seed: 10
  runs: 70
  steps: 150
  grid: {count: [3, 13, 40, 600]}
  bandit: {arms: [{family: bernoulli, p: {family: uniform, low: 0, high: 1}, count: $count}]}
  agents:
    - {policy: epsilon_greedy, epsilon: 0.5, decay: {schedule: exponential, rate: 0.98}}
    - {policy: ucb, window: 50}
    - {policy: thompson}
    - {policy: moss, ties: first}
    - {policy: explore_then_commit, pulls: 2}
    - {policy: softmax, temperature: 0.1}
    - {policy: index, formula: "mean + c * sqrt(variance * log(t) / n) + gumbel() / n + normal() * uniform()", params: {c: 2}}
  record: {points: 5}

long:
  seed: 11
  runs: 75
  steps: 70000
  bandit: {arms: [{family: bernoulli, p: [0.49, 0.5, 0.51]}]}
  agents:
    - {policy: epsilon_greedy, epsilon: 0.5, decay: {schedule: linear, until: 500, final: 0.01}}
    - {policy: ucb}
  record: {points: 6, scale: log}
