"""How large a request may be. Each field is set by BANDITGRID_MAX_<FIELD>."""

from dataclasses import dataclass, fields

from banditgrid.core.errors import Location, SpecError


@dataclass(frozen=True)
class Limits:
    body_bytes: int = 2**20
    nesting: int = 32
    aliased_nodes: int = 100_000
    agents: int = 1_000
    cells: int = 1_000_000
    arms: int = 10_000
    steps: int = 10**9
    rows: int = 50_000_000
    swept_numbers: int = 10_000_000
    pulls: int = 10**15
    game_bytes: int = 2**30
    table_seconds: int = 120
    exact_steps: int = 400
    replay_numbers: int = 2_000_000
    unfinished: int = 1_000
    dataset_bytes: int = 2**29
    dataset_rows: int = 5_000_000
    dataset_columns: int = 2_000
    features: int = 256
    archive_bytes: int = 2**33

    @classmethod
    def none(cls) -> "Limits":
        return cls(*(2**62 for _ in fields(cls)))

    def check(self, name: str, amount: float, what: str, location: Location = (), times: int = 1) -> None:
        """Refuse an `amount` of `what` that is past `times` the limit `name`."""
        limit = getattr(self, name) * times
        if amount > limit:
            shown = f"{int(amount):,}" if amount < 10**24 else "more than 10^24"
            setting = f"{times} x " * (times > 1) + f"BANDITGRID_MAX_{name.upper()}"
            raise SpecError.at(location, f"{shown} {what} pass the limit of {limit:,} ({setting})")
