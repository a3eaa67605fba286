"""A mistake in a plug-in's code as one short sentence, with the author's own line."""

import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from banditgrid.core.errors import BanditgridError, SimulationError
from banditgrid.core.spec.agent import AgentSpec
from banditgrid.core.spec.plugins.supplied import files_of

_LONGEST = 300


class PolicyError(SimulationError):
    """Code that no kernel can be written from."""


def mistake(policy: AgentSpec, cause: str, frames: Sequence[traceback.FrameSummary]) -> PolicyError:
    """At the innermost of `frames` that lies in the plug-in's own files, or else at its class."""
    files = files_of(type(policy))
    place = f"{_named(files[0])}, class {type(policy).__name__}"
    if own := [frame for frame in frames if frame.filename in files]:
        place = f"{_named(own[-1].filename)}, line {own[-1].lineno}: `{own[-1].line}`"
    return PolicyError(f"the policy {policy.policy!r} has a mistake in {place}: {cause[:_LONGEST]}")


def _named(file: str) -> str:
    return Path(file).name if Path(file).is_file() else "its cell"


@contextmanager
def reported(policy: AgentSpec, callers: Sequence[traceback.FrameSummary] = ()) -> Iterator[None]:
    """Whatever is raised in here is the plug-in's mistake."""
    try:
        yield
    except BanditgridError:
        raise
    except Exception as error:
        cause = str(error).partition("\n")[0]
        if not isinstance(error, TypeError | AttributeError):
            cause = f"{type(error).__name__}: {cause}"
        raise mistake(policy, cause, [*callers, *traceback.extract_tb(error.__traceback__)]) from None
