# Four checkout pages near 2%, 50,000 visitors a day for four weeks, and counts that are updated each night.
# Rates swing by a tenth over the week, and a conversion shows half a day after the visit, on average.
name: Four checkout pages
seed: 1
runs: 10000
steps: 1400000
looks: {every: 50000, unit: day}
grid:
  lift: [0, 0.025, 0.05, 0.1]  # of the best page; 0 gives the false-positive rate
bandit:
  arms:
    - {name: control, family: bernoulli, p: "0.02 * (1 + 0.1 * sin(2 * pi * t / 350000))"}
    - {name: B, family: bernoulli, p: "0.02 * (1 + 0.1 * sin(2 * pi * t / 350000)) * (1 - $lift / 2)"}
    - {name: C, family: bernoulli, p: "0.02 * (1 + 0.1 * sin(2 * pi * t / 350000))"}
    - {name: D, family: bernoulli, p: "0.02 * (1 + 0.1 * sin(2 * pi * t / 350000)) * (1 + $lift)"}
feedback: {lag: 25000}
agents:
  - {name: fixed test, policy: uniform, stop: {rule: z_test}}
  - {name: sequential test, policy: uniform, stop: {rule: z_test, bounds: obrien_fleming}}
  - {name: bandit, policy: thompson, floor: 0.05, stop: {rule: posterior, superiority: 0.99}}
  - {name: gentle bandit, policy: thompson, power: 0.25, floor: 0.15, stop: {rule: posterior, superiority: 0.98}}
record: {shares: true}
