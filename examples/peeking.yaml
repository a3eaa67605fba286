# Two pages that convert at 2%, and a z-test at the 5% level. Testing every day and stopping at the first
# significant result finds a winner where there is none far more often than 5%. Proper bounds do not.
name: The cost of peeking
seed: 1
runs: 20000
steps: 560000
looks: {every: 20000, unit: day}
grid:
  lift: [0, 0.025, 0.05, 0.075, 0.1]
bandit:
  arms:
    - {name: control, family: bernoulli, p: 0.02}
    - {name: new, family: bernoulli, p: "0.02 * (1 + $lift)"}
agents:
  - {name: test once, policy: uniform, stop: {rule: z_test}}
  - {name: peek daily, policy: uniform, stop: {rule: z_test, bounds: naive}}
  - {name: O'Brien-Fleming, policy: uniform, stop: {rule: z_test, bounds: obrien_fleming}}
  - {name: always valid, policy: uniform, stop: {rule: z_test, bounds: always_valid, tuning: 200000}}
