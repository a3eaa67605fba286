"""What each arm has paid, in 64 bits and whatever an agent makes of it."""

from banditgrid.core.kernel.memory.columns import Index, put
from banditgrid.core.kernel.memory.state import State
from banditgrid.core.lanes.sample import Sample
from banditgrid.core.lanes.values import F64, Value


class Ledger:
    """A sample for each arm. Of rewards that are 0 or 1, it need only keep the count and the wins."""

    def __init__(self, state: State, name: str, binary: bool) -> None:
        self.name, self.binary = name, binary
        parts = ("n", "deviations") if binary else Sample._fields
        self.columns = {part: state.per_arm(f"{name} {part}", F64) for part in parts}

    def __getitem__(self, arm: Index) -> Sample:
        parts = [column[arm] for column in self.columns.values()]
        return Sample.of_wins(*parts) if self.binary else Sample(*parts)

    def add(self, arm: Index, sample: Sample, only: Value | None = None) -> None:
        old = self[arm]
        new = Sample.of_wins(old.n + sample.n, old.total + sample.total) if self.binary else old.merged(sample)
        put(arm, {column: getattr(new, part) for part, column in self.columns.items()}, only)

    def forget(self, arm: Index, only: Value) -> None:
        put(arm, dict.fromkeys(self.columns.values(), 0), only)
