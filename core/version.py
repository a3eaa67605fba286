"""Which code gives which bits."""

from collections.abc import Mapping

ENGINE_VERSION = 2
"""Raise this with any change that alters the bits of a result, or the order of a plan's cells.

A spec may name an earlier one, as every stored experiment does, and then gets that version's bits.
"""

BUILT_IN = "built-in"
"""The fingerprint of a policy that the engine's version covers."""

SUPPLIED = "supplied-"
"""Starts the fingerprint of a policy that is not installed, but was defined in the process that submitted it."""


def supplied_among(needs: Mapping[str, str]) -> dict[str, str]:
    return {policy: fingerprint for policy, fingerprint in needs.items() if fingerprint.startswith(SUPPLIED)}


def still_plays(engine: int) -> bool:
    return 1 <= engine <= ENGINE_VERSION


def code_difference(engine: int, needs: Mapping[str, str], own_engine: int, own: Mapping[str, str]) -> str | None:
    """Why a process would not give the bits of an experiment's engine and installed policies, if it would not."""
    if engine != own_engine and not (own_engine == ENGINE_VERSION and still_plays(engine)):
        return f"it was begun by engine version {engine}, and this is version {own_engine}"
    for policy, fingerprint in needs.items():
        if fingerprint.startswith(SUPPLIED):
            continue
        if policy not in own:
            return f"the plug-in of its policy {policy!r} is not installed"
        if not own[policy].startswith(fingerprint):  # an older fingerprint may cover only a plug-in's first file
            return f"the source of its policy {policy!r} has changed since it was submitted"
    return None
