"""Who gets the next chunk."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple


class Demand(NamedTuple):
    experiment: str
    owner: str | None
    seconds_left: float | None
    """Of work that has not been handed out, if there is any."""
    in_flight: int


class FairShares:
    """Owners get equal numbers of chunks in flight, and so do an owner's experiments.

    Among equals, an owner's turns go alternately to the experiment that is nearest its end and to the one that was
    served longest ago. So a small one passes any number of large ones, and no number of small ones stops a large one.
    """

    def __init__(self) -> None:
        self._turns = Counter[str | None]()

    def give(self, places: int, demand: Sequence[Demand]) -> Counter[str]:
        """The places of each experiment. In `demand`, those served longest ago come first."""
        given, in_flight = Counter[str](), Counter[str | None]()
        wanting: dict[str | None, list[Demand]] = {}
        for one in demand:
            in_flight[one.owner] += one.in_flight
            if one.seconds_left is not None:
                wanting.setdefault(one.owner, []).append(one)
        last_served = {one.owner: rank for rank, one in enumerate(demand)}
        for _ in range(places if wanting else 0):
            owner = min(wanting, key=lambda owner: (in_flight[owner], last_served[owner]))
            by_size = self._turns[owner] % 2 == 0
            chosen = min(
                wanting[owner],
                key=lambda one: (one.in_flight + given[one.experiment], one.seconds_left if by_size else 0),
            )
            given[chosen.experiment] += 1
            in_flight[owner] += 1
            self._turns[owner] += 1
        return given
