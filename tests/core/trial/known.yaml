# Trials whose answers are known from outside this project. `summary` maps a column to its value, or to
# [value, standard error] if that was measured. `arms` does so with a value for each arm; null is not known.

# The R package adaptr 1.4.0, with 2,000 trials each.

two equal coins under posterior thresholds:
  setup: {steps: 500, looks: {steps: [100, 200, 300, 400]}}
  bandit: {arms: [{family: bernoulli, p: [0.3, 0.3]}]}
  agent: {policy: uniform, stop: {rule: posterior, superiority: 0.975, inferiority: 0.025}}
  summary: {size: [464.7, 2.28], stopped: [0.138, 0.00771]}
  arms:
    pulls: [[232.053, 1.17], [232.648, 1.16]]
    bias: [[0.000359125, 0.000944], [0.0001012, 0.00093]]
    won: [[0.0695, 0.00569], [0.0685, 0.00565]]

three equal coins under Thompson with a floor:
  setup: {steps: 900, looks: {steps: [150, 300, 450, 600, 750]}}
  bandit: {arms: [{family: bernoulli, p: [0.25, 0.25, 0.25]}]}
  agent: {policy: thompson, floor: 0.15, stop: {rule: posterior, superiority: 0.95, inferiority: 0.05}}
  summary: {size: [841.35, 3.95], stopped: [0.14, 0.00776]}
  arms:
    pulls: [[276.372, 3.58], [284.089, 3.65], [280.889, 3.65]]
    bias: [[-0.0152782, 0.000956], [-0.0135563, 0.000977], [-0.0144314, 0.000973]]
    won: [[0.04, 0.00438], [0.047, 0.00473], [0.053, 0.00501]]

losses that arrive late, with equivalence:
  setup: {steps: 1800, looks: {steps: [500, 800, 1100, 1400, 1700]}, feedback: {delay: 200}}
  bandit: {arms: [{family: bernoulli, p: [0.25, 0.2, 0.3]}], best: lowest}
  agent:
    policy: thompson
    floor: 0.2
    stop: {rule: posterior, superiority: 0.99, inferiority: 0.01, equivalence: {difference: 0.07, probability: 0.8}}
  summary: {size: [1182.4, 8.54], stopped: [0.9825, 0.00293]}
  arms:
    pulls: [[334.317, 2.4], [602.152, 6.29], [245.931, 1.9]]
    bias: [[0.00288581, 0.00061], [-0.00090479, 0.000456], [0.00624512, 0.000672]]
    won: [null, [0.4185, 0.011], null]

futility against a control:
  setup: {steps: 1200, looks: {steps: [200, 400, 600, 800, 1000]}}
  bandit: {arms: [{family: bernoulli, p: [0.3, 0.33]}]}
  agent:
    policy: uniform
    stop: {rule: posterior, superiority: 0.99, inferiority: 0.01, against: control, futility: {difference: 0.05, probability: 0.85}}
  summary: {size: [693.6, 9.03], stopped: [0.7485, 0.0097]}
  arms:
    pulls: [[346.594, 4.53], [347.007, 4.52]]
    bias: [[0.00768556, 0.00085], [-0.007559, 0.000811]]
    won: [null, [0.1685, 0.00837]]

Thompson biases every arm's mean:
  setup: {steps: 150, looks: {steps: [30, 60, 90, 120]}}
  bandit: {arms: [{family: bernoulli, p: [0.3, 0.4, 0.5]}]}
  agent: {policy: thompson}
  summary: {size: 150.0, stopped: 0.0}
  arms:
    pulls: [[24.239, 0.321], [42.6895, 0.557], [83.0715, 0.612]]
    bias: [[-0.0350606, 0.00231], [-0.0340782, 0.00219], [-0.0157276, 0.00174]]

# The R package rpact 4.4.0, which takes the variance as known: `slack` allows for that.

O'Brien and Fleming's bounds with no effect:
  setup: {steps: 10000, looks: {every: 2000}}
  bandit: {arms: [{family: gaussian, mean: [0, 0.0], std: 1}]}
  agent: {policy: uniform, stop: {rule: z_test, bounds: obrien_fleming}}
  summary: {stopped: 0.05, size: 9934.342, wrong: 0.05}
  slack: {stopped: 0.001, size: 5, wrong: 0.001}

O'Brien and Fleming's bounds with a large effect:
  setup: {steps: 10000, looks: {every: 2000}}
  bandit: {arms: [{family: gaussian, mean: [0, 0.06324555], std: 1}]}
  agent: {policy: uniform, stop: {rule: z_test, bounds: obrien_fleming}}
  summary: {stopped: 0.8781557, size: 7579.631}
  slack: {stopped: 0.001, size: 5}

Pocock's bounds with a small effect:
  setup: {steps: 10000, looks: {every: 2000}}
  bandit: {arms: [{family: gaussian, mean: [0, 0.03162278], std: 1}]}
  agent: {policy: uniform, stop: {rule: z_test, bounds: pocock}}
  summary: {stopped: 0.2809296, size: 8968.791}
  slack: {stopped: 0.001, size: 5}

one side, with futility below 0:
  setup: {steps: 8000, looks: {every: 2000}}
  bandit: {arms: [{family: gaussian, mean: [0, 0.03162278], std: 1}]}
  agent: {policy: uniform, stop: {rule: z_test, bounds: obrien_fleming, alpha: 0.025, sides: 1, futility: 0}}
  summary: {correct: 0.2656172, size: 6013.578}
  slack: {correct: 0.001, size: 5}

# The R package gsDesign 3.9.0, for normal rewards.

ten naive looks:
  setup: {steps: 500000, looks: {every: 50000}}
  bandit: {arms: [{family: bernoulli, p: [0.02, 0.02]}]}
  agent: {policy: uniform, stop: {rule: z_test, bounds: naive}}
  summary: {wrong: 0.1933566}
  slack: {wrong: 0.002}

# A separate NumPy simulation of the rules in docs/trials.md.

always valid bounds for four variants:
  setup: {steps: 1400000, looks: {every: 50000}}
  bandit: {arms: [{family: bernoulli, p: [0.02, 0.021, 0.022, 0.024]}]}
  agent: {policy: uniform, stop: {rule: z_test, bounds: always_valid, tuning: 200000}}
  summary: {size: [168063.3, 278.0], regret: [429.0373, 1.57], lift_bias: [0.0004409057, 4.94e-06]}
  arms:
    pulls: [[42016.79, 69.6], [42015.83, 69.6], [42015.51, 69.6], [42015.22, 69.6]]
    coverage: [[0.9471833, 0.000913], [0.9507333, 0.000884], [0.94765, 0.000909], [0.9517167, 0.000875]]
    chosen: [null, null, [0.01895, 0.000557], [0.98015, 0.000569]]

a fixed test overstates its winner's lift:
  setup: {steps: 40000, looks: {every: 40000}}
  bandit: {arms: [{family: bernoulli, p: [0.02, 0.022]}]}
  agent: {policy: uniform, stop: {rule: z_test}}
  summary:
    correct: [0.28377, 0.00143]
    wrong: [0.00049, 7.0e-05]
    regret: [39.99993, 0.00063]
    lift_bias: [0.001701146, 4.32e-06]
  arms:
    pulls: [[19999.97, 0.315], [20000.03, 0.315]]
    coverage: [[0.94994, 0.00069], [0.95038, 0.000687]]
    chosen: [[0.71623, 0.00143], [0.28377, 0.00143]]

wins that lag, in a weekly season:
  setup: {steps: 140000, looks: {every: 10000}, feedback: {lag: 15000}}
  bandit:
    arms:
      - {family: bernoulli, p: 0.02 + 0.005 * sin(2 * pi * t / 70000)}
      - {family: bernoulli, p: 0.023 + 0.005 * sin(2 * pi * t / 70000)}
  agent: {policy: thompson, floor: 0.05, stop: {rule: posterior, superiority: 0.99}}
  summary:
    correct: [0.8385, 0.00336]
    wrong: [0.1594167, 0.00334]
    size: [36222.5, 144.0]
    regret: [101.5293, 1.07]
    lift_bias: [0.0009747178, 1.87e-05]
  arms:
    pulls: [[16568.1, 51.3], [19654.4, 113.0]]
    coverage: [[0.6559167, 0.00434], [0.6106667, 0.00445]]
    chosen: [[0.1594167, 0.00334], [0.8405833, 0.00334]]

revenue, with a threshold that falls:
  setup: {steps: 100000, looks: {every: 10000}}
  bandit:
    arms:
      - {family: gaussian, mean: 60, std: 20, chance: 0.03}
      - {family: gaussian, mean: 75, std: 20, chance: 0.026}
      - {family: gaussian, mean: 50, std: 20, chance: 0.033}
  agent:
    policy: gaussian_thompson
    noise_std: estimated
    epsilon: 0.06
    stop: {rule: posterior, superiority: 1 - 0.05 * t / steps}
  summary:
    correct: [0.5798333, 0.00451]
    wrong: [0.005, 0.000644]
    size: [79475.0, 229.0]
    regret: [5581.513, 26.2]
    lift_bias: [0.1484377, 0.00165]
  arms:
    pulls: [[19960.68, 133.0], [51006.7, 178.0], [8507.619, 42.8]]
    coverage: [[0.9340833, 0.00227], [0.9294167, 0.00234], [0.95, 0.00199]]
    chosen: [[0.03966667, 0.00178], [0.9599167, 0.00179], null]
