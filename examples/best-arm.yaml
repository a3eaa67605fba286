# The second problem of Garivier and Kaufmann's table 1 (2016): how many pulls does it take to name the best arm?
# They report a mean size of 1,406 for Track-and-Stop with D-tracking, and of 2,716 for KL-LUCB.
name: Best-arm identification
seed: 1
runs: 3000
steps: 1000000
bandit:
  arms:
    - {family: bernoulli, p: [0.3, 0.21, 0.2, 0.19, 0.18]}
agents:
  - {policy: track_and_stop, stop: {rule: glr, delta: 0.1}}
  - {policy: top_two, stop: {rule: glr, delta: 0.1}}
  - {policy: uniform, stop: {rule: glr, delta: 0.1}}
  - {policy: lucb, delta: 0.1}
record: {points: 200, scale: log}
