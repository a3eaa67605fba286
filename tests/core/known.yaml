# Specs whose answers are known from outside this project. `known` maps a step to each metric's value there, or to
# [value, standard error] if it was measured. `slack` replaces the usual allowance for rounding.

# Arithmetic on the rules in docs/spec.md.

the ceiling of epsilon-greedy at 0.1:
  setup: {runs: 20000, steps: 20000, record: {points: 4}}
  bandit: {arms: [{family: gaussian, mean: [0, 0, 0, 0, 0, 0, 0, 0, 0, 9], std: 1}]}
  agent: {policy: epsilon_greedy, epsilon: 0.1}
  known:
    20000: {optimal: 0.91}

the ceiling of epsilon-greedy at 0.01:
  setup: {runs: 20000, steps: 20000, record: {points: 4}}
  bandit: {arms: [{family: gaussian, mean: [0, 0, 0, 0, 0, 0, 0, 0, 0, 9], std: 1}]}
  agent: {policy: epsilon_greedy, epsilon: 0.01}
  known:
    20000: {optimal: 0.991}

ties are even among five arms:
  setup: {runs: 200000, steps: 1}
  bandit: {arms: [{family: bernoulli, p: [0.9, 0.1, 0.1, 0.1, 0.1]}]}
  agent: {policy: greedy}
  known:
    1: {optimal: 0.2}

ties are even among the tied arms only:
  setup: {runs: 200000, steps: 1}
  bandit: {arms: [{family: bernoulli, p: [0.9, 0.5, 0.1]}]}
  agent: {policy: greedy, initial: [2, 1, 2]}
  known:
    1: {optimal: 0.5}

equal arms have no regret:
  setup: {runs: 1000, steps: 100}
  bandit: {arms: [{family: bernoulli, p: [0.3, 0.3, 0.3]}]}
  agent: {policy: epsilon_greedy, epsilon: 0.1}
  known:
    100: {regret: 0.0, optimal: 1.0}

one run more than a round number:
  setup: {runs: 65, steps: 5}
  bandit: {arms: [{family: bernoulli, p: [1, 1]}]}
  agent: {policy: greedy}
  known:
    5: {reward: 1.0}

probabilities of 0 and 1 are exact:
  setup: {runs: 1000000, steps: 1000, record: {points: 2}}
  bandit: {arms: [{family: bernoulli, p: [0, 1]}]}
  agent: {policy: greedy, initial: [0, 1]}
  slack: 0
  known:
    1000: {average_reward: 1.0}

a probability of 0 never pays:
  setup: {runs: 1000000, steps: 1000, record: {points: 2}}
  bandit: {arms: [{family: bernoulli, p: [0, 0]}]}
  agent: {policy: greedy}
  slack: 0
  known:
    1000: {average_reward: 0.0}

large means keep small gaps:
  setup: {runs: 1000, steps: 200}
  bandit: {arms: [{family: gaussian, mean: [10000000.0, 10000000.25], std: 0.01}]}
  agent: {policy: ucb, c: 0.01}
  slack: 0.0001
  known:
    200: {optimal: 1.0, regret: 0.25, reward: 10000000.25}

counts stay exact past 2^24 steps:
  setup: {runs: 2, steps: 20000000, record: {points: 2}}
  bandit: {arms: [{family: bernoulli, p: [0, 1]}]}
  agent: {policy: greedy, initial: [0, 1]}
  known:
    20000000: {average_reward: 1.0}

epsilon decays:
  setup: {runs: 200000, steps: 91}
  bandit: {arms: [{family: bernoulli, p: [0, 1]}]}
  agent: {policy: epsilon_greedy, epsilon: 1, initial: [0, 1], decay: {schedule: harmonic, scale: 10}}
  known:
    1: {optimal: 0.5}
    91: {optimal: 0.95}

softmax is not distorted:
  setup: {runs: 200000, steps: 3}
  bandit: {arms: [{family: constant, value: [0.5, 0.4]}]}
  agent: {policy: softmax, temperature: 0.1, initial: [0.5, 0.4]}
  known:
    3: {optimal: 0.73105857863}

softmax does not overflow:
  setup: {runs: 200000, steps: 3}
  bandit: {arms: [{family: constant, value: [5000, 4999]}]}
  agent: {policy: softmax, temperature: 0.5, initial: [5000, 4999]}
  known:
    3: {optimal: 0.880797077978}

Exp3 does not overflow:
  setup: {runs: 2000, steps: 100000, record: {points: 2}}
  bandit: {arms: [{family: constant, value: [1, 0]}]}
  agent: {policy: exp3, gamma: 0.1}
  slack: 0.001
  known:
    100000: {average_reward: 0.95}

the best arm follows a change:
  setup: {runs: 1000, steps: 1000}
  bandit:
    arms: [{family: bernoulli, p: [0.9, 0.1]}]
    changes: [{at: 501, arms: [{family: bernoulli, p: [0.1, 0.9]}]}]
  agent: {policy: greedy, initial: [1, -1], initial_weight: 1}
  known:
    500: {regret: 0.0}
    501: {optimal: 0.0}
    1000: {regret: 400.0}

a first batch is split evenly:
  setup: {runs: 20000, steps: 1001, feedback: {batch: 1000}}
  bandit: {arms: [{family: bernoulli, p: [0.9, 0.1]}]}
  agent: {policy: ucb}
  known:
    1000: {regret: 400.0}
    1001: {optimal: 1.0}

# Exact enumeration of every state of the game, by a separate program.

greedy, low guess:
  setup: {runs: 2000000, steps: 200}
  bandit: {arms: [{family: bernoulli, p: [0.7, 0.8]}]}
  agent: {policy: greedy, initial: 0.1, initial_weight: 1}
  known:
    3: {optimal: 0.55}
    200: {optimal: 0.553194986124, regret: 8.942101959338, reward: 0.755319498612, average_reward: 0.755289490203}

greedy, high guess:
  setup: {runs: 2000000, steps: 200}
  bandit: {arms: [{family: bernoulli, p: [0.25, 0.75]}]}
  agent: {policy: greedy, initial: 1.0, initial_weight: 1}
  known:
    3: {optimal: 0.6875}
    200: {optimal: 0.996642453052, regret: 1.690088328277, reward: 0.748321226526, average_reward: 0.741549558359}

greedy, plain sample average:
  setup: {runs: 2000000, steps: 200}
  bandit: {arms: [{family: bernoulli, p: [0.4, 0.5]}]}
  agent: {policy: greedy, initial: 0.5, initial_weight: 0}
  known:
    3: {optimal: 0.5475}
    200: {optimal: 0.61354328562, regret: 7.877019376558, reward: 0.461354328562, average_reward: 0.460614903117}

greedy, ties to the last arm:
  setup: {runs: 2000000, steps: 100}
  bandit: {arms: [{family: bernoulli, p: [0.9, 0.91]}]}
  agent: {policy: greedy, initial: 0.1, initial_weight: 0, ties: last}
  known:
    3: {optimal: 0.919}
    100: {optimal: 0.918999999971, regret: 0.080280000025, reward: 0.90919, average_reward: 0.9091972}

epsilon-greedy pair:
  setup: {runs: 2000000, steps: 200}
  bandit: {arms: [{family: bernoulli, p: [0.4, 0.5]}]}
  agent: {policy: epsilon_greedy, epsilon: 0.1, initial: 0.5, initial_weight: 1}
  known:
    3: {optimal: 0.542975}
    200: {optimal: 0.783078688093, regret: 5.851815651395, reward: 0.478307868809, average_reward: 0.470740921743}

decimal guesses tie exactly:
  setup: {runs: 40000000, steps: 50}
  bandit: {arms: [{family: bernoulli, p: [0.4, 0.5]}]}
  agent: {policy: greedy, initial: 0.4, initial_weight: 1}
  known:
    3: {optimal: 0.55}
    50: {optimal: 0.619823303736, regret: 1.976366872361, reward: 0.461982330374, average_reward: 0.460472662553}

exact greedy:
  setup: {steps: 200, method: exact}
  bandit: {arms: [{family: bernoulli, p: [0.4, 0.5]}]}
  agent: {policy: greedy, initial: 0.4, initial_weight: 1}
  slack: 1.0e-09
  known:
    3: {optimal: 0.55}
    200: {optimal: 0.627995158733, regret: 7.593985377355, reward: 0.462799515873, average_reward: 0.462030073113}

exact epsilon-greedy:
  setup: {steps: 100, method: exact}
  bandit: {arms: [{family: bernoulli, p: [0.2, 0.3]}]}
  agent: {policy: epsilon_greedy, epsilon: 0.1, initial: 1.0, initial_weight: 0}
  slack: 1.0e-09
  known:
    3: {optimal: 0.528125}
    100: {optimal: 0.730394333279, regret: 3.355331032884, reward: 0.273039433328, average_reward: 0.266446689671}

# Measured on Shangtong Zhang's code for Sutton and Barto (reinforcement-learning-an-introduction), 2,000 runs.

testbed, greedy:
  setup: {runs: 50000, steps: 500}
  bandit: {arms: [{family: gaussian, mean: {family: gaussian, mean: 0, std: 1}, std: 1, count: 10}]}
  agent: {policy: greedy}
  known:
    11: {optimal: [0.3095, 0.01034], reward: [0.91322, 0.02773], regret: [10.02684, 0.16342],
         average_reward: [0.62664, 0.01573]}
    500: {optimal: [0.3685, 0.01079], reward: [1.01841, 0.02565], regret: [258.33737, 6.53208],
          average_reward: [1.02826, 0.01329]}

testbed, epsilon 0.1:
  setup: {runs: 50000, steps: 500}
  bandit: {arms: [{family: gaussian, mean: {family: gaussian, mean: 0, std: 1}, std: 1, count: 10}]}
  agent: {policy: epsilon_greedy, epsilon: 0.1}
  known:
    11: {optimal: [0.281, 0.01005], reward: [0.79353, 0.02879], regret: [10.93814, 0.15703],
         average_reward: [0.57779, 0.01547]}
    500: {optimal: [0.756, 0.00961], reward: [1.36311, 0.02904], regret: [148.89478, 2.13827],
          average_reward: [1.27301, 0.01239]}

testbed, UCB:
  setup: {runs: 50000, steps: 500}
  bandit: {arms: [{family: gaussian, mean: {family: gaussian, mean: 0, std: 1}, std: 1, count: 10}]}
  agent: {policy: ucb, c: 2}
  known:
    11: {optimal: [0.4445, 0.01111], reward: [1.13251, 0.02908], regret: [15.97072, 0.11889],
         average_reward: [0.09323, 0.01002]}
    500: {optimal: [0.811, 0.00876], reward: [1.49096, 0.02724], regret: [114.99615, 0.48644],
          average_reward: [1.31822, 0.01421]}

gradient with baseline:
  setup: {runs: 50000, steps: 500}
  bandit: {arms: [{family: gaussian, mean: {family: gaussian, mean: 4, std: 1}, std: 1, count: 10}]}
  agent: {policy: gradient, step_size: 0.1}
  known:
    11: {optimal: [0.1115, 0.00704], reward: [4.05896, 0.03206], regret: [16.70036, 0.14095],
         average_reward: [4.0075, 0.01171]}
    500: {optimal: [0.824, 0.00852], reward: [5.49006, 0.02665], regret: [165.49142, 1.27672],
          average_reward: [5.20715, 0.01321]}

# Measured on Daniel Morton's Ratel 0.2.2, 400,000 runs.

binomial arms:
  setup: {runs: 400000, steps: 150}
  bandit: {arms: [{family: binomial, n: [10, 40, 200], p: [0.5, 0.14, 0.026]}]}
  agent: {policy: epsilon_greedy, epsilon: 0.05, initial: 8, initial_weight: 0, ties: last}
  known:
    150: {optimal: [0.59075, 0.00078], reward: [5.40369, 0.00338]}

exponential arms:
  setup: {runs: 400000, steps: 150}
  bandit: {arms: [{family: exponential, rate: [1, 0.7, 2]}]}
  agent: {policy: epsilon_greedy, epsilon: 0, initial: 3, initial_weight: 1, ties: last}
  known:
    150: {optimal: [0.88443, 0.00051], reward: [1.38126, 0.00221]}

gamma arms:
  setup: {runs: 400000, steps: 150}
  bandit: {arms: [{family: gamma, shape: [0.3, 2, 9], scale: [8, 1, 0.2]}]}
  agent: {policy: epsilon_greedy, epsilon: 0.1, initial: 0, initial_weight: 0, ties: last}
  known:
    150: {optimal: [0.32282, 0.00074], reward: [2.05236, 0.00418]}

# Measured on Lilian Besson's SMPyBandits.

ucb on five coins:
  setup: {runs: 20000, steps: 500}
  bandit: {arms: [{family: bernoulli, p: [0.1, 0.3, 0.5, 0.6, 0.7]}]}
  agent: {policy: ucb}
  known:
    500: {regret: [50.6525, 0.1948]}

thompson on five coins:
  setup: {runs: 20000, steps: 500}
  bandit: {arms: [{family: bernoulli, p: [0.1, 0.3, 0.5, 0.6, 0.7]}]}
  agent: {policy: thompson}
  known:
    500: {regret: [21.5318, 0.2288]}

kl_ucb on five coins:
  setup: {runs: 20000, steps: 500}
  bandit: {arms: [{family: bernoulli, p: [0.1, 0.3, 0.5, 0.6, 0.7]}]}
  agent: {policy: kl_ucb}
  known:
    500: {regret: [23.6701, 0.2507]}

moss on five coins:
  setup: {runs: 20000, steps: 500}
  bandit: {arms: [{family: bernoulli, p: [0.1, 0.3, 0.5, 0.6, 0.7]}]}
  agent: {policy: moss}
  known:
    500: {regret: [25.557, 0.2708]}

UCB1 as a formula:
  setup: {runs: 20000, steps: 500}
  bandit: {arms: [{family: bernoulli, p: [0.1, 0.3, 0.5, 0.6, 0.7]}]}
  agent: {policy: index, formula: mean + c * sqrt(log(t) / n), params: {c: 1.4142135623730951}}
  known:
    500: {regret: [50.6525, 0.1948]}

# Measured on a separate plain float64 simulation, 60,000 runs.

drifting testbed:
  setup: {runs: 200000, steps: 300}
  bandit: {arms: [{family: gaussian, mean: 0, std: 1, count: 5}], drift: {std: 0.05}}
  agent: {policy: epsilon_greedy, epsilon: 0.1, step_size: 0.1}
  known:
    300: {optimal: [0.630567, 0.00197], regret: [63.456391, 0.130611]}

Thompson with late feedback:
  setup: {runs: 200000, steps: 200, feedback: {batch: 20, delay: 15}}
  bandit: {arms: [{family: bernoulli, p: [0.3, 0.4, 0.5]}]}
  agent: {policy: thompson}
  known:
    200: {optimal: [0.745583, 0.001778], regret: [11.056898, 0.018993]}

mixed families:
  setup: {runs: 200000, steps: 100}
  bandit:
    arms:
      - {family: poisson, rate: 2}
      - {family: uniform, low: 0, high: 5}
      - {family: beta, a: 0.5, b: 0.5}
      - {family: gaussian, mean: 2.2, std: 2}
  agent: {policy: explore_then_commit, pulls: 5}
  known:
    100: {optimal: [0.492117, 0.002041], regret: [29.0516, 0.064445], reward: [2.299799, 0.006756]}

# From other programs, which each entry names.

ucb_v, from a separate NumPy simulation:
  setup: {runs: 20000, steps: 1000, record: {points: 1}}
  bandit: {arms: [{family: bernoulli, p: [0.3, 0.4, 0.5, 0.6]}]}
  agent: {policy: ucb_v}
  known:
    1000: {regret: [76.233, 0.138]}

imed, from a separate NumPy simulation:
  setup: {runs: 20000, steps: 1000, record: {points: 1}}
  bandit: {arms: [{family: bernoulli, p: [0.3, 0.4, 0.5, 0.6]}]}
  agent: {policy: imed}
  known:
    1000: {regret: [25.612, 0.186]}

tsallis_inf, from a separate NumPy simulation:
  setup: {runs: 20000, steps: 1000, record: {points: 1}}
  bandit: {arms: [{family: bernoulli, p: [0.3, 0.4, 0.5, 0.6]}]}
  agent: {policy: tsallis_inf}
  known:
    1000: {regret: [50.893, 0.286]}

bayes_ucb, from SMPyBandits 0.9.7:
  setup: {runs: 4000, steps: 1000, record: {points: 1}}
  bandit: {arms: [{family: bernoulli, p: [0.3, 0.4, 0.5, 0.6]}]}
  agent: {policy: bayes_ucb}
  known:
    1000: {regret: [23.396, 0.694]}

restarts, from a separate NumPy simulation:
  setup: {runs: 4000, steps: 3000, record: {points: 1}}
  bandit:
    arms: [{family: bernoulli, p: [0.2, 0.5, 0.8]}]
    changes:
      - {at: 1001, arms: [{family: bernoulli, p: [0.8, 0.5, 0.2]}]}
      - {at: 2001, arms: [{family: bernoulli, p: [0.2, 0.8, 0.5]}]}
  agent: {policy: ucb, restart: {window: 100, threshold: 20, every: 60}}
  known:
    3000: {regret: [159.5434, 0.264]}

Bayes-optimal, from Jacko's BinaryBandit:
  setup: {runs: 400000, steps: 60, record: {points: 1}}
  bandit: {arms: [{family: bernoulli, p: [0.3, 0.5]}]}
  agent: {policy: bayes_optimal}
  known:
    60: {average_reward: 0.4611296937}

Gittins's table for 0.9 has 0.7029 for Beta(1, 1) and 0.7072 for Beta(3, 2):
  setup: {runs: 16, steps: 1, record: {points: 1}}
  bandit: {arms: [{family: bernoulli, p: [0, 1]}]}
  agent: {policy: gittins, horizon_discount: 0.9, a: [1, 3], b: [1, 2]}
  known:
    1: {optimal: 1.0}

sequential_halving, from banditpylib:
  setup: {runs: 20000, steps: 1000, record: {points: 1}}
  bandit: {arms: [{family: bernoulli, p: [0.5, 0.45, 0.43, 0.4]}]}
  agent: {policy: sequential_halving}
  known:
    1000: {wrong: [0.1713, 0.006]}

successive_rejects, from banditpylib:
  setup: {runs: 20000, steps: 1000, record: {points: 1}}
  bandit: {arms: [{family: bernoulli, p: [0.5, 0.45, 0.43, 0.4]}]}
  agent: {policy: successive_rejects}
  known:
    1000: {wrong: [0.1347, 0.0062]}
