"""Fast, reproducible simulation of multi-armed bandits.

`run` plays a spec on this machine and `Client(url).submit` on a server. Both return an `Experiment`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from banditgrid.client.client import Client, estimate, run, tune
    from banditgrid.client.errors import ExperimentCancelled, ExperimentFailed
    from banditgrid.client.experiment import Experiment
    from banditgrid.client.model import Spec
    from banditgrid.client.policies import check_policy
    from banditgrid.core.errors import BanditgridError, DataError, QueryError, SpecError
    from banditgrid.core.spec.plugins.supplied import load_policy
    from banditgrid.store.errors import Forbidden, NotFound, TooManyUnfinished, Unavailable

    __version__: str

__all__ = [
    "BanditgridError",
    "Client",
    "DataError",
    "Experiment",
    "ExperimentCancelled",
    "ExperimentFailed",
    "Forbidden",
    "NotFound",
    "QueryError",
    "Spec",
    "SpecError",
    "TooManyUnfinished",
    "Unavailable",
    "check_policy",
    "estimate",
    "load_policy",
    "run",
    "tune",
]

# Searched in this order, lightest first, and only when a name is used: every process imports this file.
_MODULES = (
    "core.errors",
    "store.errors",
    "client.errors",
    "core.spec.plugins.supplied",
    "client.client",
    "client.model",
)

if not TYPE_CHECKING:  # or type checkers would accept any misspelt name

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        modules = (import_module(f"{__name__}.{module}") for module in _MODULES)
        return next(getattr(module, name) for module in modules if hasattr(module, name))


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
