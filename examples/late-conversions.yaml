# A conversion shows a day and a half after the visit, on average. An arm that has just been given more traffic then
# has more conversions still to come, and looks worse than it is. An even split keeps the arms alike in that.
name: Late conversions
seed: 1
runs: 20000
steps: 140000
looks: {every: 10000, unit: day}
grid:
  gain: [0, 0.003]
bandit:
  arms:
    - {name: control, family: bernoulli, p: "0.02 + 0.005 * sin(2 * pi * t / 70000)"}
    - {name: new, family: bernoulli, p: "0.02 + $gain + 0.005 * sin(2 * pi * t / 70000)"}
feedback: {lag: 15000}
agents:
  - {name: bandit, policy: thompson, floor: 0.05, stop: {rule: posterior, superiority: 0.99}}
  - {name: gentle bandit, policy: thompson, burn_in: 70000, floor: 0.35, stop: {rule: posterior, superiority: 0.996}}
  - {name: sequential test, policy: uniform, stop: {rule: z_test, bounds: obrien_fleming}}
record: {shares: true}
