# Ten arms whose means are linear in five features. Each run draws its own weights.
# The four contextual policies learn them, while UCB, which sees no context, loses as much at every step.
name: Contexts in a linear world
runs: 2000
steps: 1000
bandit:
  context: {size: 5, family: gaussian, mean: 0, std: 0.45}
  arms:
    - {family: gaussian, mean: {weights: {family: gaussian, mean: 0, std: 1}}, std: 0.5, count: 10}
agents:
  - {policy: linucb}
  - {policy: linear_thompson, scale: 0.5}
  - {policy: linear_greedy, epsilon: 0.05}
  - {policy: squarecb}
  - {policy: ucb}
