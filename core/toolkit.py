"""All that a policy's file needs. docs/policies.md describes it."""

from banditgrid.core.kernel.agent.agent import Agent, Lottery
from banditgrid.core.kernel.agent.checked import put
from banditgrid.core.kernel.agent.divergence import entropy, keep_for_kl_bounds, kl, kl_upper_bounds
from banditgrid.core.kernel.agent.knowledge.estimates import Arm, Score
from banditgrid.core.kernel.agent.knowledge.posterior import Beta, Normal
from banditgrid.core.kernel.agent.operands import coarse, inverse_root, log, log1p
from banditgrid.core.kernel.agent.policy import BetaPrior, Contextual, Fading, Guessing, Policy, Pull
from banditgrid.core.kernel.agent.scope import Variable, repeat_while, span, when
from banditgrid.core.kernel.agent.survivors import Survivors
from banditgrid.core.kernel.decision import Verdict
from banditgrid.core.kernel.memory.columns import PerArm
from banditgrid.core.lanes.distributions import beta_cdf, beta_quantile, normal_cdf, normal_quantile
from banditgrid.core.lanes.maths import LARGEST, exp, floor, fused, maximum, minimum, sqrt
from banditgrid.core.lanes.roots import root
from banditgrid.core.lanes.samplers import beta_log_odds
from banditgrid.core.lanes.values import BOOL, F32, F64, I64, U32, Value, of, where
from banditgrid.core.spec.agent import BY_ARM, Fault
from banditgrid.core.spec.base import Number, Numbers
from banditgrid.core.spec.domains import (
    COUNT,
    FRACTION,
    NON_NEGATIVE,
    POSITIVE,
    PROBABILITY,
    REAL,
    TIMED,
    WHOLE,
    Amount,
    Domain,
    Floats,
)
from banditgrid.core.spec.family import Lookup
from banditgrid.core.spec.formulas.arithmetic import uses_t
from banditgrid.core.spec.precomputed import Cost, Precomputed, jit
from banditgrid.core.spec.trial import LEVEL

__all__ = [
    "BOOL",
    "BY_ARM",
    "COUNT",
    "F32",
    "F64",
    "FRACTION",
    "I64",
    "LARGEST",
    "LEVEL",
    "NON_NEGATIVE",
    "POSITIVE",
    "PROBABILITY",
    "REAL",
    "TIMED",
    "U32",
    "WHOLE",
    "Agent",
    "Amount",
    "Arm",
    "Beta",
    "BetaPrior",
    "Contextual",
    "Cost",
    "Domain",
    "Fading",
    "Fault",
    "Floats",
    "Guessing",
    "Lookup",
    "Lottery",
    "Normal",
    "Number",
    "Numbers",
    "PerArm",
    "Policy",
    "Precomputed",
    "Pull",
    "Score",
    "Survivors",
    "Value",
    "Variable",
    "Verdict",
    "beta_cdf",
    "beta_log_odds",
    "beta_quantile",
    "coarse",
    "entropy",
    "exp",
    "floor",
    "fused",
    "inverse_root",
    "jit",
    "keep_for_kl_bounds",
    "kl",
    "kl_upper_bounds",
    "log",
    "log1p",
    "maximum",
    "minimum",
    "normal_cdf",
    "normal_quantile",
    "of",
    "put",
    "repeat_while",
    "root",
    "span",
    "sqrt",
    "uses_t",
    "when",
    "where",
]
