# Sutton and Barto, figure 2.3: estimates that start far too high make even a greedy agent try every arm.
# Plot `optimal`.
name: "Figure 2.3: optimistic initial values"
seed: 1
runs: 2000
steps: 1000
bandit:
  arms:
    - {family: gaussian, mean: {family: gaussian, mean: 0, std: 1}, std: 1, count: 10}
agents:
  - {name: optimistic greedy, policy: greedy, initial: 5, step_size: 0.1}
  - {name: realistic epsilon-greedy, policy: epsilon_greedy, epsilon: 0.1, step_size: 0.1}
