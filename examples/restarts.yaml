# The best arm collapses twice, and another takes over. An agent that forgets nothing is slow to believe it.
name: Restarts on a changing bandit
seed: 1
runs: 2000
steps: 15000
bandit:
  arms:
    - {family: bernoulli, p: [0.2, 0.5, 0.8]}
  changes:
    - {at: 5001, arms: [{family: bernoulli, p: [0.8, 0.5, 0.2]}]}
    - {at: 10001, arms: [{family: bernoulli, p: [0.2, 0.8, 0.5]}]}
agents:
  - {policy: thompson}
  - {name: thompson with restarts, policy: thompson, restart: {window: 100, threshold: 20, every: 300}}
  - {name: M-UCB, policy: ucb, restart: {window: 100, threshold: 20, every: 300}}
  - {name: sliding-window UCB, policy: ucb, window: 1000}
  - {name: Exp3.S, policy: exp3, gamma: 0.05, share: 0.0001}
record: {every: 50, average: true}
