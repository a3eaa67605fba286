# Sutton and Barto, exercise 2.5: ten equal means set off on separate random walks.
# A constant step size keeps up with them; a sample average falls behind.
name: "Exercise 2.5: drifting arms"
seed: 1
runs: 2000
steps: 10000
bandit:
  arms:
    - {family: gaussian, mean: 0, std: 1, count: 10}
  drift: {std: 0.01}
agents:
  - {name: sample average, policy: epsilon_greedy, epsilon: 0.1}
  - {name: constant step size, policy: epsilon_greedy, epsilon: 0.1, step_size: 0.1}
record: {every: 10}
