"""The columns that a spec names, checked and turned into the records that a game plays on."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from banditgrid.core.datasets.features import LEAVE_OUT, features_of, refuse_as_numbers
from banditgrid.core.datasets.table import ParquetTable, refuse_cell
from banditgrid.core.errors import DataError, SpecError
from banditgrid.core.names import nearest
from banditgrid.core.planning.dataset import Facts, Records, record_type
from banditgrid.core.spec.data import Data
from banditgrid.core.spec.domains import Floats
from banditgrid.core.spec.limits import Limits
from banditgrid.core.spec.literals import shown


class Encoding:
    """Raises SpecError. It checks every cell that is used, but keeps no rows, which can take gigabytes."""

    def __init__(self, table: ParquetTable, data: Data, limits: Limits) -> None:
        self._arm_key = "arm" if data.is_log else "label"
        self._columns: dict[str, str] = {}  # by the key of `data` that names it
        for key in (self._arm_key, "reward", "propensity"):
            with _blaming(key):
                if (name := getattr(data, key)) is not None:
                    self._columns[key] = _find(table, name, [*self._columns.values()])
        with _blaming("features"):
            taken = [*self._columns.values()]
            for name in [one for one in table.columns if one not in taken] if data.features is None else data.features:
                taken.append(_find(table, name, taken))
        with _blaming(self._arm_key):
            arms = table.values(self._columns[self._arm_key], limits.arms)
            if len(arms) > limits.arms:
                fault = f"would be one arm more than the limit of {limits.arms:,} (BANDITGRID_MAX_ARMS)"
                table.refuse_first(self._columns[self._arm_key], arms[limits.arms], fault)
            self._arms = arms.sort()
        facts = Facts.of([], self._arms.cast("string").to_pylist(), self._outcomes(table, 0))
        with _blaming("features"):
            self._features = features_of(table, taken[len(self._columns) :], data.scale == "standard", limits)
        self.facts = facts._replace(
            features=[name for feature in self._features for name in feature.names],
            largest_feature=max((feature.largest for feature in self._features), default=0.0),
        )

    def records(self, table: ParquetTable) -> Records:
        """No more than one column is held beside them."""
        records, first = self._outcomes(table, len(self.facts.features)), 0
        for feature in self._features:
            stop = first + len(feature.names)
            feature.fill(records["features"][:, first:stop], table)
            first = stop
        return records

    def _outcomes(self, table: ParquetTable, features: int) -> Records:
        """Records whose features are yet to be filled in."""
        records = np.zeros(table.rows, record_type(features))
        records["arm"] = table.places(self._columns[self._arm_key], self._arms)
        for key, read in (("reward", _numbers), ("propensity", _propensities)):
            with _blaming(key):
                records[key] = read(table, self._columns[key]) if key in self._columns else 1
        return records


@contextmanager
def _blaming(key: str) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise SpecError.at(("bandit", "data", key), str(error)) from None


def _find(table: ParquetTable, name: str, taken: list[str]) -> str:
    """Case, and spaces around a name, count only where two columns differ in nothing else."""
    alike = [one for one in table.columns if one.strip().casefold() == name.strip().casefold()]
    if name not in alike and len(alike) != 1:
        raise DataError(f"there is no column {shown(name)}; {nearest(name, alike or table.columns, what='columns')}")
    found = name if name in alike else alike[0]
    if found in taken:
        raise DataError(f"the column {shown(found)} is used twice")
    if table.kinds[found] == "other":
        raise DataError(f"the column {shown(found)} holds neither numbers nor text; {LEAVE_OUT}")
    return found


def _numbers(table: ParquetTable, column: str) -> Floats:
    if table.kinds[column] == "text":
        refuse_as_numbers(table, column, table.values(column, table.rows))
    return table.numbers(column)


def _propensities(table: ParquetTable, column: str) -> Floats:
    numbers = _numbers(table, column)
    for at in np.flatnonzero((numbers <= 0) | (numbers > 1))[:1].tolist():
        refuse_cell(at, column, f"a propensity is above 0 and at most 1, not {shown(float(numbers[at]))}")
    return numbers
