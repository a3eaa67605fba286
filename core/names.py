"""Names in messages: above all, what to say about one that is not among the known ones."""

from collections.abc import Iterable, Mapping

MOST_LISTED = 40

_LONGEST = 60  # characters of a name that are compared and shown
_SYNONYMS = {"ln": "log", "normal": "gaussian"}


def nearest(word: object, known: Iterable[str], *, what: str) -> str:
    """The end of a sentence that refuses `word`: what it may be a slip for, and the known names."""
    names = list(known)
    if not names:
        return f"there are no {what}"
    listed = ", ".join(map(_quoted, names[:MOST_LISTED]))
    if len(names) > MOST_LISTED:
        listed += f" and {len(names) - MOST_LISTED:,} more"
    meant = closest(word, names)
    return f"choose from {listed}" if meant is None else f"did you mean {_quoted(meant)}? If not, choose from {listed}"


def closest(word: object, known: Iterable[str]) -> str | None:
    """The name that `word` is a slip for, if any: a wrong guess misleads more than none."""
    typed = _folded(str(word))
    close = [(slips, name) for name in known if (slips := _slips(typed, _folded(name))) is not None]
    return min(close, key=lambda pair: pair[0])[1] if close else None


def baseline_label(baseline: str, at: Mapping[str, float] | None = None) -> str:
    """What a spec's `compare` subtracts."""
    values = ", ".join(f"{axis} = {value:.12g}" for axis, value in (at or {}).items())
    return f"{baseline} at {values}" if values else baseline


def _quoted(name: str) -> str:
    return repr(name if len(name) <= _LONGEST else name[:_LONGEST] + "…")


def _folded(name: str) -> str:
    return name[:_LONGEST].casefold().replace("-", "_").replace(" ", "_")


def _slips(typed: str, name: str) -> int | None:
    """One slip is allowed from three letters on, and two from six. After those comes a name cut short or drawn out."""
    if _SYNONYMS.get(typed) == name:
        return 0
    shorter, longer = sorted([typed, name], key=len)
    for edits in range(min(len(longer) // 3, 2) + 1):
        if _within(edits, typed, name):
            return edits
    return 2 + len(longer) - len(shorter) if len(shorter) >= 3 and longer.startswith(shorter) else None


def _within(edits: int, first: str, second: str) -> bool:
    """Whether so many edits make them equal. An edit changes, adds or drops a letter, or swaps two neighbours."""
    if edits == 0 or abs(len(first) - len(second)) > edits:
        return first == second
    while first and first[0] == second[:1]:
        first, second = first[1:], second[1:]
    edited = [(first[1:], second[1:]), (first, second[1:]), (first[1:], second), (first[1::-1] + first[2:], second)]
    return any(_within(edits - 1, *pair) for pair in edited)
