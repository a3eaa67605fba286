"""What the store refuses, one error for each kind of answer."""

from banditgrid.core.errors import BanditgridError, QueryError


class NotFound(BanditgridError, LookupError):
    @classmethod
    def experiment(cls, id: str) -> "NotFound":
        return cls(f"there is no experiment {id[:80]!r}")

    @classmethod
    def dataset(cls, id: str) -> "NotFound":
        return cls(f"there is no dataset {id[:80]!r}")


class InUse(QueryError):
    """A dataset cannot be deleted before the experiments that use it."""


class OtherCode(QueryError):
    """Playing an experiment's games takes the engine and the plug-ins that it was submitted with."""


class Forbidden(BanditgridError):
    """The caller's token does not allow this."""


def check_owner(thing: str, owner: str | None, by: str | None) -> None:
    """None stands for the administrator."""
    if by not in (None, owner):
        owners = f"{owner} or the administrator" if owner else "the administrator"
        raise Forbidden(f"{thing} is not {by}'s: only {owners} may change it")


class KeyReused(BanditgridError):
    """An idempotency key came again with another spec."""


class TooManyUnfinished(BanditgridError):
    """An owner has as many unfinished experiments as one may."""


class Unavailable(BanditgridError):
    """The database cannot be used at the moment. Nothing was lost, and the call can be repeated."""


class Incompatible(BanditgridError):
    """Stored data was written by a later version of banditgrid."""
