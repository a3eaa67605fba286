# Policies typed as formulas: each step pulls the arm with the highest value. Nothing needs installing on the workers.
name: Policies as formulas
seed: 1
runs: 2000
steps: 1000
grid:
  c: [0.25, 0.5, 1]
bandit:
  arms:
    - {family: bernoulli, p: [0.1, 0.3, 0.5, 0.6, 0.7]}
agents:
  - {name: confidence bound, policy: index, formula: "mean + c * sqrt(log(t) / n)", params: {c: $c}}
  - {name: Gumbel noise, policy: index, formula: "mean + c * gumbel() / sqrt(n)", params: {c: $c}}
