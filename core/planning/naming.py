"""The names of the arms, and which arm is the control. If a `count` is swept, an arm's number differs between cells."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from banditgrid.core.errors import Problem
from banditgrid.core.names import nearest
from banditgrid.core.planning.lineup import Entry, Epoch, Lineup
from banditgrid.core.spec.bandit import Bandit
from banditgrid.core.spec.base import Word
from banditgrid.core.spec.domains import Amount, Ints
from banditgrid.core.spec.family import Lookup, Source
from banditgrid.core.spec.literals import shown


class ArmNames(NamedTuple):
    """The cells of a group have the same arms under the same names."""

    groups: Ints
    sizes: Ints
    codes: Ints
    """[group, arm], into `names`."""
    names: list[str]


def _places(epoch: Epoch, lookup: Lookup) -> Iterator[tuple[Entry, Amount]]:
    """Each entry that has names, with the number of its first arm."""
    first: Amount = 0
    for entry in epoch.entries:
        if entry.family.names:
            yield entry, first
        first = first + entry.size * lookup(entry.count)


def _number_of(name: str, epoch: Epoch, lookup: Lookup) -> Amount:
    entry, first = next(place for place in _places(epoch, lookup) if name in place[0].family.names)
    return first + entry.family.names.index(name)


def control_of(bandit: Bandit, lineup: Lineup) -> Source:
    """Its number."""
    if isinstance(bandit.control, Word):
        return partial(_number_of, bandit.control, lineup.epochs[0])
    return bandit.control or 0


def arm_names(lineup: Lineup, lookup: Lookup, arms: Ints) -> ArmNames:
    """An arm with no name is called by its number."""
    places = list(_places(lineup.epochs[0], lookup))
    groups = np.zeros(len(arms), np.int64)
    for numbers in (arms, *(first for _, first in places if np.ndim(first))):
        _, members, groups = np.unique(groups * (arms.max() + 1) + numbers, return_index=True, return_inverse=True)
    names = {f"arm {number}": number for number in range(arms.max())}
    codes = np.tile(np.arange(arms.max()), (len(members), 1))
    for entry, first in places:
        own = [names.setdefault(name, len(names)) for name in entry.family.names]
        starts = np.broadcast_to(first, len(arms))[members, None].astype(np.int64)
        np.put_along_axis(codes, starts + np.arange(len(own)), own, axis=1)
    return ArmNames(groups, arms[members], codes, list(names))


def name_faults(bandit: Bandit, lineup: Lineup, lookup: Lookup) -> Iterator[Problem]:
    numbers: dict[str, Amount] = {}
    for epoch in lineup.epochs:
        for entry, first in _places(epoch, lookup):
            names, location = entry.family.names, (*entry.location, "name")
            made = np.atleast_1d(entry.size * lookup(entry.count))
            if (bad := made != len(names)).any():
                counts = f"{shown(float(made[bad.argmax()]))} arms, and has names for {len(names)}"
                yield Problem.at(location, f"the entry makes {counts}; give a list with a name for each arm")
            for place, name in enumerate(names):
                if epoch is not lineup.epochs[0]:
                    if np.any(numbers.get(name, -1) != first + place):
                        yield Problem.at(location, f"a change keeps the names, and this arm was not {shown(name)}")
                elif name in numbers:
                    yield Problem.at(location, f"two arms are named {shown(name)}")
                else:
                    numbers[name] = first + place
    if isinstance(bandit.control, Word):
        if bandit.control not in numbers:
            remedy = nearest(bandit.control, numbers, what="named arms")
            yield Problem.at(("bandit", "control"), f"no arm is named {shown(bandit.control)}; {remedy}")
    else:
        control, arms = np.broadcast_arrays(np.atleast_1d(lookup(bandit.control or 0)), lineup.epochs[0].arms(lookup))
        if (bad := control >= arms).any():
            number, last = (shown(float(values[bad.argmax()])) for values in (control, arms - 1))
            yield Problem.at(("bandit", "control"), f"there is no arm {number}; they are numbered from 0 to {last}")
