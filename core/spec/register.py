"""The policies that a spec can name: built in, installed as plug-ins, or supplied by this process's user."""

import logging
from functools import cache
from importlib.metadata import entry_points

from banditgrid.core.spec.agent import AgentSpec, built_in_policies
from banditgrid.core.spec.base import tag_of, tagged
from banditgrid.core.spec.plugins import supplied
from banditgrid.core.spec.plugins.sources import fingerprint_of, sources_of
from banditgrid.core.version import BUILT_IN

ENTRY_POINTS = "banditgrid.policies"

log = logging.getLogger(__name__)


@cache
def policies() -> dict[str, type[AgentSpec]]:
    """The built-in and the installed ones."""
    known = dict(built_in_policies())
    for point in sorted(entry_points(group=ENTRY_POINTS), key=lambda point: point.value):
        try:
            with supplied.undefined():
                policy = point.load()
            if not issubclass(policy, AgentSpec) or tag_of(policy, "policy") in known:
                raise TypeError("it is not a Policy with a name of its own")
            sources_of(policy)  # now, while its files hold the code that was imported
        except Exception as error:  # one broken plug-in must not take the other policies with it
            log.warning("the policy plug-in %s is left out: %r", point.value, error)
        else:
            known[tag_of(policy, "policy")] = policy
    return known


@cache
def fingerprints() -> dict[str, str]:
    """Equal on machines where the policy gives the same bits. The engine's version covers the built-in ones."""
    return {
        name: BUILT_IN if name in built_in_policies() else fingerprint_of(policy) for name, policy in policies().items()
    }


def known_policies() -> dict[str, type[AgentSpec]]:
    return policies() | supplied.in_use()


def fingerprint(policy: type[AgentSpec]) -> str:
    name = tag_of(policy, "policy")
    return fingerprints()[name] if policies().get(name) is policy else supplied.snapshot_of(policy).fingerprint


def source_texts(policy: type[AgentSpec]) -> dict[str, str]:
    """Of one that is not built in, by module."""
    if policy not in policies().values():
        return supplied.snapshot_of(policy).sources
    return {module: text.decode(errors="replace") for module, text in sources_of(policy).items()}


ANY_POLICY = tagged("policy", known_policies)
