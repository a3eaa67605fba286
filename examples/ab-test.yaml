# Three page designs, 1,000 visitors a day for two weeks, and conversions that are counted each night.
# `regret` is the conversions lost, and `identified` how often the best design leads at the end.
name: An A/B test against Thompson sampling
seed: 1
runs: 2000
steps: 14000
bandit:
  arms:
    - {family: bernoulli, p: [0.04, 0.045, 0.05]}
feedback: {batch: 1000}
agents:
  - {name: A/B test, policy: uniform}
  - {name: Thompson, policy: thompson}
compare: {baseline: A/B test}
record: {every: 100}
