"""What an agent may believe of an arm's mean. A game draws from it, and a trial integrates it."""

from typing import NamedTuple, TypeAlias

from banditgrid.core.lanes.random import Stream
from banditgrid.core.lanes.samplers import beta_log_odds
from banditgrid.core.lanes.values import Value


class Beta(NamedTuple):
    a: Value
    b: Value

    def draw(self, stream: Stream) -> Value:
        """As its log odds."""
        return beta_log_odds(stream, self.a, self.b)


class Normal(NamedTuple):
    mean: Value
    std: Value

    def draw(self, stream: Stream) -> Value:
        return self.mean + self.std * stream.normal()


Posterior: TypeAlias = Beta | Normal
