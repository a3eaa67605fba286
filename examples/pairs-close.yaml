# The hardest cases of Daniel Morton's Ratel study: nine pairs whose arms differ by 0.01, followed step by step.
name: Nine close pairs of Bernoulli arms
seed: 1
runs: 10000
steps: 4000
grid:
  left: {min: 0.1, max: 0.9, step: 0.1}
  right: {min: 0.11, max: 0.91, step: 0.1}
  epsilon: [0, 0.01, 0.1]
zip: [[left, right]]  # nine pairs, not 81
bandit:
  arms:
    - {family: bernoulli, p: [$left, $right]}
agents:
  - {policy: epsilon_greedy, epsilon: $epsilon, initial: 1, initial_weight: 1}
record: {every: 1}
