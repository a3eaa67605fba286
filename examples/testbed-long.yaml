# The testbed played a thousand times longer, until epsilon 0.01 has overtaken 0.1.
# `optimal` climbs towards 1 - epsilon + epsilon / 10, which is 99.1% and 91%.
name: Ten-armed testbed in the long run
seed: 1
runs: 2000
steps: 1000000
grid:
  epsilon: [0, 0.01, 0.1]
bandit:
  arms:
    - {family: gaussian, mean: {family: gaussian, mean: 0, std: 1}, std: 1, count: 10}
agents:
  - {policy: epsilon_greedy, epsilon: $epsilon}
record: {points: 200, scale: log}
