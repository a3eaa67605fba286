"""A policy's formula as vector code."""

import math
from collections.abc import Mapping
from functools import partial, reduce

from banditgrid.core.kernel.agent.agent import Agent
from banditgrid.core.kernel.agent.knowledge.estimates import Arm, Score
from banditgrid.core.lanes.maths import exp, log
from banditgrid.core.lanes.samplers import beta_log_odds
from banditgrid.core.lanes.values import Value, where
from banditgrid.core.spec.formulas.formula import BEST, BETA, DRAWS, OF_ARM, Term
from banditgrid.core.spec.formulas.functions import IN_KERNELS

_MOST_MULTIPLICATIONS = 8
_OF_STEP = ("t", BEST)


def compile_for(agent: Agent, term: Term, parameters: Mapping[str, float | str]) -> Score:
    """Parts that need no arm are worked out once a step, and parts that need only the arm when it learns."""
    best = agent.best if term.uses([BEST]) else agent.t
    functions = IN_KERNELS.by_name | {BETA: partial(_beta_draw, agent)}
    names: dict[str, Score] = {
        "mean": lambda arm: arm.q,
        "variance": lambda arm: arm.variance,
        "n": lambda arm: arm.n,
        "t": lambda _: agent.t,
        BEST: lambda _: best,
        "steps": lambda _: agent.steps,
        "arms": lambda _: agent.arms,
        "normal": lambda _: agent.random.normal().to(agent.kind),
        "uniform": lambda _: agent.random.uniform(agent.kind),
        "gumbel": lambda _: -log(agent.random.exponential()).to(agent.kind),
    }

    def score(term: Term, outermost: bool = False) -> Score:
        head, arguments = term
        if not outermost and not term.uses((*OF_ARM, *DRAWS)) and term.uses(_OF_STEP) and arguments:
            value = score(term, True)(agent.arm(0))
            return lambda _: value
        if not outermost and term.uses(OF_ARM) and not term.uses((*_OF_STEP, *DRAWS)) and arguments:
            return agent.keep(score(term, True))
        if isinstance(head, float) or (head in parameters and not arguments):
            return lambda _: agent.number(head if isinstance(head, float) else parameters[head])
        if head in names:
            return names[head]
        parts = [score(argument, outermost) for argument in arguments]

        def apply(arm: Arm) -> Value:
            return functions[head](*(part(arm) for part in parts))

        return apply

    return score(_simplified(term))


def _beta_draw(agent: Agent, a: Value, b: Value) -> Value:
    valid = (a > 0) & (b > 0) & (a + b < math.inf)
    log_odds = beta_log_odds(agent.random, where(valid, a, 1).spread(), where(valid, b, 1).spread())
    return where(valid, 1 / (1 + exp(-log_odds.to(agent.kind))), math.nan)


def _simplified(term: Term) -> Term:
    arguments = tuple(map(_simplified, term.arguments))
    match term.head, arguments:
        case "**", (base, Term(0.5)):
            return _simplified(Term("sqrt", (base,)))
        case "**", (Term(arguments=()) as base, Term(float(count))) if (
            count in range(2, _MOST_MULTIPLICATIONS) and base.head not in DRAWS
        ):
            return reduce(lambda product, _: Term("*", (product, base)), range(int(count) - 1), base)
        case "sqrt", (Term("/", (top, Term("n") as n)),) if top.uses(["t"]) and not top.uses((*OF_ARM, *DRAWS)):
            # The usual confidence bound then takes no root or division for each arm at each step.
            return Term("*", (Term("sqrt", (top,)), Term("/", (Term(1.0), Term("sqrt", (n,))))))
    return Term(term.head, arguments)
