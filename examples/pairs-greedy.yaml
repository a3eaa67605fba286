# Daniel Morton's Ratel study: how often does greedy end up on the better of two coins?
# 4,851 pairs times ten initial guesses make 48,510 cells, and about 10^12 pulls.
name: Greedy on pairs of Bernoulli arms
seed: 1
runs: 100000
steps: 200
grid:
  left: {min: 0.01, max: 0.99, step: 0.01}
  right: {min: 0.01, max: 0.99, step: 0.01}
  guess: {min: 0.1, max: 1.0, step: 0.1}
where: ["left < right"]
bandit:
  arms:
    - {family: bernoulli, p: [$left, $right]}
agents:
  # The guess counts as one reward, so it fades as real ones arrive.
  - {policy: greedy, initial: $guess, initial_weight: 1}
