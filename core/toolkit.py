"""All that a policy's file needs. docs/policies.md describes it."""

from banditgrid.core.kernel.agent.agent import Agent, Lottery
from banditgrid.core.kernel.agent.checked import put
from banditgrid.core.kernel.agent.estimates import Arm
from banditgrid.core.kernel.agent.operands import inverse_root, log, log1p
from banditgrid.core.kernel.agent.policy import Fading, Guessing, Policy, Pull
from banditgrid.core.kernel.agent.posterior import Beta, Normal
from banditgrid.core.kernel.agent.scope import Variable, span, when
from banditgrid.core.kernel.memory.state import PerArm
from banditgrid.core.lanes.maths import LARGEST, exp, floor, fused, maximum, minimum, sqrt
from banditgrid.core.lanes.samplers import beta_log_odds
from banditgrid.core.lanes.values import BOOL, F32, F64, I64, U32, Value, of, where
from banditgrid.core.spec.agent import BY_ARM
from banditgrid.core.spec.arithmetic import uses_t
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
)

__all__ = [
    "BOOL",
    "BY_ARM",
    "COUNT",
    "F32",
    "F64",
    "FRACTION",
    "I64",
    "LARGEST",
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
    "Fading",
    "Guessing",
    "Lottery",
    "Normal",
    "Number",
    "Numbers",
    "PerArm",
    "Policy",
    "Pull",
    "Value",
    "Variable",
    "beta_log_odds",
    "exp",
    "floor",
    "fused",
    "inverse_root",
    "log",
    "log1p",
    "maximum",
    "minimum",
    "of",
    "put",
    "span",
    "sqrt",
    "uses_t",
    "when",
    "where",
]
