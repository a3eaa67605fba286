# Sutton and Barto, figure 2.2: greedy against epsilon-greedy, all on sample averages. Plot `reward` and `optimal`.
name: "Figure 2.2: greedy and epsilon-greedy"
seed: 1
runs: 2000
steps: 1000
bandit:
  arms:
    - {family: gaussian, mean: {family: gaussian, mean: 0, std: 1}, std: 1, count: 10}
agents:
  - {name: greedy, policy: greedy}
  - {name: epsilon 0.01, policy: epsilon_greedy, epsilon: 0.01}
  - {name: epsilon 0.1, policy: epsilon_greedy, epsilon: 0.1}
compare: {baseline: greedy}
