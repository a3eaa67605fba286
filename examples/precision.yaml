# Each cell doubles its runs until its regret is known to within a standard error of 1.
# The `runs` column shows what that took: the less an agent explores, the more its games differ.
name: Runs until precise
seed: 1
runs: 1000000  # the most that a cell may use
steps: 1000
precision: {metric: regret, se: 1}
grid:
  epsilon: [0.01, 0.03, 0.1, 0.3]
bandit:
  arms:
    - {family: gaussian, mean: {family: gaussian, mean: 0, std: 1}, std: 1, count: 10}
agents:
  - {policy: epsilon_greedy, epsilon: $epsilon}
