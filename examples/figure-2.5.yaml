# Sutton and Barto, figure 2.5: with the means moved up to about 4, the gradient bandit needs its baseline.
# Plot `optimal`.
name: "Figure 2.5: the gradient bandit"
seed: 1
runs: 2000
steps: 1000
grid:
  alpha: [0.1, 0.4]
bandit:
  arms:
    - {family: gaussian, mean: {family: gaussian, mean: 4, std: 1}, std: 1, count: 10}
agents:
  - {name: with baseline, policy: gradient, step_size: $alpha}
  - {name: without baseline, policy: gradient, step_size: $alpha, baseline: false}
