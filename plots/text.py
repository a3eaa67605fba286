"""Numbers, names and metrics as a plot prints them."""

import math
from typing import NamedTuple


class Metric(NamedTuple):
    name: str
    title: str
    is_share: bool
    among: str | None = None
    """The column with the share of the runs that it rests on."""
    is_time: bool = False
    """It counts steps, and is shown in the experiment's units."""
    domain: tuple[float, float] | None = None
    log: bool = False
    """It is shown on a logarithmic scale."""

    @property
    def is_regret(self) -> bool:
        """Its mean, or one of its percentiles."""
        return self.name.partition("_p")[0] == "regret"


def number(value: float) -> str:
    """The shortest decimal that reads back as `value`."""
    return repr(float(value)).removesuffix(".0")


def rounded(value: float, gap: float) -> str:
    """An axis's value, `gap` from its nearest neighbour. A long one keeps only the digits that tell them apart."""
    if float(f"{value:.6g}") == value:
        return number(value)
    nearby = (float(f"{value:.{digits}g}") for digits in range(3, 18))
    return number(next(short for short in nearby if abs(short - value) <= gap / 20))


def on_one_line(text: str) -> str:
    """Without the control characters that SVG cannot hold."""
    return "".join(character if character.isprintable() else " " for character in text)


def shortened(name: str, length: int = 40) -> str:
    text = on_one_line(name)
    tail = length // 3  # names that begin alike tend to differ at their ends
    return text if len(text) <= length else f"{text[: length - tail - 1]}…{text[-tail:]}"


def plural(noun: str) -> str:
    return noun if noun.endswith("s") else f"{noun}es" if noun.endswith(("ch", "sh", "x")) else f"{noun}s"


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun if count == 1 else plural(noun)}"


def brief(value: float, is_share: bool = False) -> str:
    """To about three digits."""
    if math.isnan(value):
        return "none"
    if is_share:
        text = f"{100 * value:.1f}%".replace(".0%", "%")
        return {"0%": "<0.1%", "100%": ">99.9%"}.get(text, text) if 0 < value < 1 else text
    return f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value:.3g}"


def cells_left_out(shown: int, selected: int) -> list[str]:
    """The note for a plot that shows only some of its cells."""
    return [f"Shows {shown:,} of {selected:,} cells, evenly spaced; filters choose others."] * (shown < selected)


def steps_left_out(shown: int, recorded: int) -> list[str]:
    return [f"Shows {shown:,} of {recorded:,} recorded steps."] * (shown < recorded)
