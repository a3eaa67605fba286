# Daniel Morton's Ratel study with epsilon 0.01: 48,510 cells, and about 2 x 10^12 pulls.
# Half of the exploring pulls go to the worse arm, so `optimal` cannot pass 0.995.
name: Epsilon 0.01 on pairs of Bernoulli arms
seed: 1
runs: 10000
steps: 4000
grid:
  left: {min: 0.01, max: 0.99, step: 0.01}
  right: {min: 0.01, max: 0.99, step: 0.01}
  guess: {min: 0.1, max: 1.0, step: 0.1}
where: ["left < right"]
bandit:
  arms:
    - {family: bernoulli, p: [$left, $right]}
agents:
  - {policy: epsilon_greedy, epsilon: 0.01, initial: $guess, initial_weight: 1}
