"""A policy of the user's own, held to the checks that every built-in one passes."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from banditgrid.client.plain import plain
from banditgrid.core.spec.plugins import supplied
from banditgrid.settings import Settings

if TYPE_CHECKING:
    from banditgrid.core.running.contract import CheckResult


def check_policy(policy: type | str | os.PathLike[str], /, **parameters: Any) -> "dict[str, list[CheckResult]]":
    """Check a class, or each one in a file, on this machine. A verdict's `fault` is None if the policy has passed.

    `parameters` go to each policy that has them, and must cover those with no default.
    """
    from banditgrid.core.running.contract import Candidate
    from banditgrid.core.running.devices import Devices
    from banditgrid.core.spec.register import fingerprint, known_policies

    settings = Settings()
    names = [supplied.name_of(policy)] if isinstance(policy, type) else supplied.load_policy(policy)
    classes = {name: known_policies()[name] for name in names}
    taken = {key for one in classes.values() for key in one.model_fields}
    verdicts = {}
    for name, one in classes.items():
        # One that no policy takes is left in, to be refused by name.
        own = {key: value for key, value in parameters.items() if key in one.model_fields or key not in taken}
        agent: Any = plain(own | {"policy": name}, settings.limits)
        with supplied.pinned({name: fingerprint(one)}):
            verdicts[name] = Candidate(agent, Devices(settings.device, settings.threads)).verdicts()
    return verdicts


def refuse_supplied(spec: object) -> None:
    """For a spec that is about to go to a server."""
    agents = spec.get("agents") if isinstance(spec, Mapping) else None
    for index, agent in enumerate(agents if isinstance(agents, list) else ()):
        name = str(agent.get("policy")) if isinstance(agent, Mapping) else ""
        if name in supplied.latest and supplied.is_unimportable(supplied.latest[name]):
            raise supplied.stays_here(index, name)
