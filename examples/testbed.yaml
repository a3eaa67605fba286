# Sutton and Barto's ten-armed testbed. Every run draws ten new means from N(0, 1), and rewards have unit noise.
# Never exploring gets stuck, a little exploring learns slowly, and more learns fast.
name: Ten-armed testbed
seed: 1
runs: 2000
steps: 1000
grid:
  epsilon: [0, 0.01, 0.1]
bandit:
  arms:
    - {family: gaussian, mean: {family: gaussian, mean: 0, std: 1}, std: 1, count: 10}
agents:
  - {policy: epsilon_greedy, epsilon: $epsilon}
