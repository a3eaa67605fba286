# Sutton and Barto, figure 2.4. Plot `reward`: UCB spikes at step 11, its first choice after trying each arm once.
name: "Figure 2.4: upper confidence bounds"
seed: 1
runs: 2000
steps: 1000
bandit:
  arms:
    - {family: gaussian, mean: {family: gaussian, mean: 0, std: 1}, std: 1, count: 10}
agents:
  - {name: UCB, policy: ucb, c: 2}
  - {name: epsilon-greedy, policy: epsilon_greedy, epsilon: 0.1}
