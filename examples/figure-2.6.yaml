# Sutton and Barto, figure 2.6: `average_reward` over 1,000 steps as each method's parameter doubles.
# An agent is multiplied only by the axis that it uses, so this makes 26 cells.
name: "Figure 2.6: a parameter study"
seed: 1
runs: 2000
steps: 1000
grid:
  epsilon: {min: 0.0078125, max: 0.25, count: 6, scale: log}
  alpha: {min: 0.03125, max: 4, count: 8, scale: log}
  c: {min: 0.0625, max: 4, count: 7, scale: log}
  initial: {min: 0.25, max: 4, count: 5, scale: log}
bandit:
  arms:
    - {family: gaussian, mean: {family: gaussian, mean: 0, std: 1}, std: 1, count: 10}
agents:
  - {name: epsilon-greedy, policy: epsilon_greedy, epsilon: $epsilon}
  - {name: gradient, policy: gradient, step_size: $alpha}
  - {name: UCB, policy: ucb, c: $c}
  - {name: optimistic greedy, policy: greedy, initial: $initial, step_size: 0.1}
