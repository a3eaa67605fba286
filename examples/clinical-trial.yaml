# A placebo and two doses, for up to 1,800 patients. The outcome is death within 28 days, so less is better, and it is
# known only after 100 more patients have joined. The high dose cuts the risk by `effect`, and the low dose by half that.
name: A three-arm clinical trial
seed: 1
runs: 20000
steps: 1800
looks: {every: 300}
grid:
  effect: [0, 0.05, 0.1]
bandit:
  best: lowest
  control: placebo
  arms:
    - {name: placebo, family: bernoulli, p: 0.3}
    - {name: low dose, family: bernoulli, p: "0.3 - $effect / 2"}
    - {name: high dose, family: bernoulli, p: "0.3 - $effect"}
feedback: {delay: 100}
agents:
  - name: fixed
    policy: uniform
    stop: {rule: z_test, sides: 1, alpha: 0.025}
  - name: group sequential
    policy: uniform
    stop: {rule: z_test, sides: 1, alpha: 0.025, bounds: obrien_fleming, futility: -0.5}
  - name: response adaptive
    policy: thompson
    burn_in: 600
    control_share: sqrt
    floor: 0.1
    stop: {rule: posterior, against: control, superiority: 0.9965, inferiority: 0.1}
record: {shares: true}
