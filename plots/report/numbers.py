"""Numbers as a report prints them."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from markupsafe import Markup

from banditgrid.plots.text import brief


class MeanAndInterval(NamedTuple):
    """A value with its 95% interval. One that is exact, or has no error, has no ends; too few runs give NaN."""

    value: float
    low: float | None = None
    high: float | None = None
    scale: float = 1
    suffix: str = ""

    @property
    def ends(self) -> tuple[float, float]:
        """The value itself stands in for ends that are not known."""
        if self.low is None or self.high is None or math.isnan(self.low):
            return self.value, self.value
        return self.low, self.high

    def __neg__(self) -> "MeanAndInterval":
        low, high = (None if end is None else -end for end in (self.high, self.low))
        return self._replace(value=-self.value, low=low, high=high)

    def __str__(self) -> str:
        return "none" if math.isnan(self.value) else self._digits(self.value) + self.suffix

    def __html__(self) -> Markup:
        if self.low is None or math.isnan(self.value):
            return Markup("{}").format(str(self))
        low, high = self.ends
        span = f"{self._digits(low)} to {self._digits(high)}"
        if self._digits(low) == self._digits(high):
            span = (
                f"± {max(high - self.value, self.value - low) * self.scale:.1g}"
                if low < high
                else "in all runs, which may be too few"
            )
        return Markup('{} <span class="interval">({})</span>').format(str(self), span)

    def _digits(self, number: float) -> str:
        """As many as the interval leaves meaningful, and no more than a reader needs."""
        low, high = self.ends
        number, width = number * self.scale, (high - low) * self.scale
        if number == 0 or not 1e-8 < width < 1e15:
            return brief(number)
        needed = 2 - math.floor(math.log10(max(abs(low), abs(high)) * self.scale))
        decimals = -math.floor(math.log10(width / 2))
        decimals = max(0, decimals if self.suffix else min(decimals, needed))
        return f"{number:,.{decimals}f}" if round(number, decimals) else f"{number:.1g}"


def amount(number: object) -> str:
    """A part of a spec, as it was written."""
    if isinstance(number, Mapping):
        drawn = f"(drawn for each run from {number['family']}, with " if "family" in number else "("
        return f"{drawn}{settings(number, 'family')})"
    if isinstance(number, list):
        shown = [*map(amount, number[:12]), *([f"… ({len(number):,} in all)"] if number[12:] else [])]
        return f"[{', '.join(shown)}]"
    if isinstance(number, int | float) and not isinstance(number, bool):
        return f"{number:,.12g}"
    return str(number).lower() if isinstance(number, bool) else str(number).replace("$", "")


def settings(part: Mapping[str, object], *but: str) -> str:
    return ", ".join(f"{key}: {amount(value)}" for key, value in part.items() if key not in but)


def percentage(number: object) -> str:
    return f"{100 * number:.10g}%" if isinstance(number, int | float) else f'"{amount(number)}"'
