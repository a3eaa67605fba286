"""Changes to a finished chart: the user's labels and height, and a form in which Altair can combine it."""

from collections.abc import Iterator

from banditgrid.plots.chart import CONFIG, Chart, literal
from banditgrid.plots.text import shortened
from banditgrid.plots.view import View

_LONGEST_LABEL = 120
_KEYED = ("color", "shape")
_OF_WHOLE = ("title", "description", "width", "height", "view")


def parts(chart: Chart) -> Iterator[Chart]:
    """The chart, and all that it is made of."""
    yield chart
    for part in [*chart.get("vconcat", ()), *chart.get("layer", ()), *filter(None, [chart.get("spec")])]:
        yield from parts(part)


def channels(chart: Chart, *names: str) -> Iterator[Chart]:
    """Those that show a field."""
    encodings = (part.get("encoding", {}) for part in parts(chart))
    return (encoding[name] for encoding in encodings for name in names if "field" in encoding.get(name, ()))


def customise(chart: Chart, view: View) -> None:
    for name, label in {"x": view.x_label, "y": view.y_label}.items():
        for channel in channels(chart, name) if label is not None else ():
            channel["title"] = literal(shortened(label or "", _LONGEST_LABEL)) if label else None
            (channel.get("axis") or {}).pop("title", None)
    for part in parts(chart) if view.height else ():
        if "height" in part:
            part["height"] = view.height


def composable(chart: Chart) -> Chart:
    """Without what only a whole page may have, and with colours that no chart beside it or over it shares.

    The parts of the style that its layout needs move into it. Fonts and colours are left to Altair's theme.
    """
    inner = {key: value for key, value in chart.items() if key not in ("$schema", "config", "usermeta")}
    for channel in channels(inner, *_KEYED):
        if (legend := channel.get("legend", {})) is not None:
            channel["legend"] = {key: CONFIG["legend"][key] for key in ("orient", "symbolOpacity")} | legend
    if "title" in inner:
        inner["title"] |= {key: CONFIG["title"][key] for key in ("anchor", "offset")}
    is_one_panel = "layer" in inner or "mark" in inner
    whole = {key: inner.pop(key) for key in _OF_WHOLE if key in inner}
    return whole | {
        "layer" if is_one_panel else "vconcat": [inner],
        "resolve": {"scale": dict.fromkeys(_KEYED, "independent")},
    }
