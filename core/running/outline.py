"""A spec whose cells and tables can be worked out with no plug-in's code, installed or not."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Annotated, Any

from banditgrid.core.policies.uniform import AnyArm
from banditgrid.core.spec.base import Number
from banditgrid.core.spec.domains import REAL
from banditgrid.core.spec.formulas.arithmetic import axes_named
from banditgrid.core.spec.model import Spec, validate
from banditgrid.core.spec.register import fingerprints
from banditgrid.core.version import BUILT_IN


class _StandIn(AnyArm):
    """It has a plug-in's name and axes, and never plays."""

    axes: Annotated[list[Number], REAL]
    stopping: bool

    @property
    def stops(self) -> bool:
        return self.stopping


def outline(data: Mapping[str, Any], stopping: bool = False) -> Spec:
    """With a stand-in for each agent that is not built in. With `stopping`, those can end a run. Raises SpecError."""
    if not isinstance(agents := data.get("agents"), list):
        return validate(data)
    plug_ins = {index: agent for index, agent in enumerate(agents) if _is_plug_in(agent)}
    blanks = {index: {"policy": "uniform", "name": _name_of(agent)} for index, agent in plug_ins.items()}
    spec = validate({**data, "agents": [blanks.get(index, agent) for index, agent in enumerate(agents)]})
    known = list(spec.agents)
    for index, agent in plug_ins.items():
        axes = [f"${axis}" for axis in sorted({*_axes_in({**agent, "name": None})} & spec.grid.keys())]
        known[index] = _StandIn.model_validate({**blanks[index], "axes": axes, "stopping": stopping})
    return spec.model_copy(update={"agents": known})


def filled_in(data: Mapping[str, Any], outlined: Spec) -> dict[str, Any]:
    """As `Spec.to_data` gives it, but a plug-in's agent stays as it is."""
    filled = outlined.to_data()
    for index, agent in enumerate(outlined.agents):
        if isinstance(agent, _StandIn):
            filled["agents"][index] = {**data["agents"][index], "name": agent.name}
    return filled


def _name_of(agent: Mapping[str, Any]) -> Any:
    return agent["policy"] if agent.get("name") is None else agent["name"]


def axes_in_text(text: str) -> list[str]:
    """Those that it names, if it is arithmetic."""
    with suppress(ValueError):
        return axes_named(text) if "$" in text else []
    return []


def _is_plug_in(agent: object) -> bool:
    policy = agent.get("policy") if isinstance(agent, Mapping) else None
    return isinstance(policy, str) and fingerprints().get(policy) != BUILT_IN


def _axes_in(data: object) -> Iterator[str]:
    if isinstance(data, str):
        yield from axes_in_text(data)
    for part in data.values() if isinstance(data, Mapping) else data if isinstance(data, list) else ():
        yield from _axes_in(part)
