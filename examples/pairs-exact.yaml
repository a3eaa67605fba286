# The greedy pair study with no sampling error: every possible game is counted with its probability.
name: Greedy on pairs of Bernoulli arms, solved exactly
method: exact
seed: 1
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
  - {policy: greedy, initial: $guess, initial_weight: 1}
