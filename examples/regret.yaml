# The ten arms of Garivier and Cappé's second scenario (2011), whose rewards are as rare as clicks.
# Policies that know the rewards are coins come close to Lai and Robbins's bound, and UCB1 is far from it.
name: Regret on rare rewards
seed: 1
runs: 1000
steps: 20000
bandit:
  arms:
    - {family: bernoulli, p: [0.1, 0.05, 0.05, 0.05, 0.02, 0.02, 0.02, 0.01, 0.01, 0.01]}
agents:
  - {policy: ucb}
  - {policy: ucb_v}
  - {policy: tsallis_inf}
  - {policy: kl_ucb}
  - {policy: bayes_ucb}
  - {policy: imed}
  - {policy: thompson}
record: {points: 100, scale: log, percentiles: true}
