"""A result table as LaTeX or Markdown, to paste into a paper."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

import pyarrow as pa

from banditgrid.core.errors import QueryError
from banditgrid.plots.tables.column import PrintedColumn
from banditgrid.plots.tables.printing import Printed, printed
from banditgrid.plots.text import on_one_line

Markup = Literal["latex", "markdown"]

MOST_ROWS = 10_000
MEDIA_TYPES: dict[Markup, str] = {"latex": "application/x-tex", "markdown": "text/markdown"}

_PAGE_CHARACTERS = 90
_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho varsigma sigma tau upsilon "
    "varphi chi psi omega epsilon vartheta phi Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
# LaTeX's text fonts lack these: pdfLaTeX stops at them, and LuaLaTeX leaves them out.
_MATHS = {
    **dict(zip("αβγδεζηθικλμνξπρςστυφχψωϵϑϕΓΔΘΛΞΠΣΥΦΨΩ", _GREEK.split(), strict=True)),
    **dict(zip("≤≥≠≈∞√∝∈", ["leq", "geq", "neq", "approx", "infty", "surd", "propto", "in"], strict=True)),
}
# Brackets and stars are in braces, or at a row's start they would be read as part of the `\\` before them.
_LATEX = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        **{sign: f"{{{sign}}}" for sign in "[]*"},
        **{sign: f"$\\{name}$" for sign, name in _MATHS.items()},
        **{sign: f"$_{digit}$" for digit, sign in enumerate("₀₁₂₃₄₅₆₇₈₉")},
        "\N{MINUS SIGN}": "$-$",
        '"': r'\texttt{"}',
        "`": r"\textasciigrave{}",
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)
# What could start markup, a link or a list. An underscore inside a word starts none.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|~&$#!@]|:(?! )|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.|^[-+=]|(?<=\d)[.)](?= )")


def typeset(markup: Markup, rows: pa.RecordBatchReader) -> str:
    batches, count = [], 0
    for batch in rows:
        batches.append(batch)
        if (count := count + len(batch)) > MOST_ROWS:
            raise QueryError(f"a table in {markup} has at most {MOST_ROWS:,} rows; add filters, or ask for CSV")
    if count == 0:
        raise QueryError("no row passes these filters")
    whole = pa.Table.from_batches(batches, rows.schema)
    table = printed(whole, whole)
    if rows.schema.metadata[b"banditgrid.complete"] != b"true":
        table.heading.append("Incomplete: these are only the cells that have finished")
    return "".join(f"{line}\n" for line in (_latex if markup == "latex" else _markdown)(table))


def _latex(table: Printed) -> list[str]:
    """It needs the package booktabs."""
    columns = [*table.labels, *table.values]
    cells = [[_latex_text(one.heading), *map(_latex_text if one.left else _latex_number, one.texts)] for one in columns]
    heading, *rows = (" & ".join(row) + r" \\" for row in _padded(cells, columns))
    width = sum(2 + max(map(len, [one.heading, *one.texts])) for one in columns)
    advice = "This is wider than a page: name the metrics that you want" * (width > _PAGE_CHARACTERS)
    return [
        *(f"% {on_one_line(line)}" for line in [*table.heading, table.footnote, advice] if line),
        r"\begin{tabular}{" + "".join("l" if one.left else "r" for one in columns) + "}",
        r"\toprule",
        heading,
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}",
    ]


def _latex_text(text: str) -> str:
    return re.sub(r"([-,'])(?=\1)", r"\1\\/", on_one_line(text).translate(_LATEX))  # a pair would become one sign


def _latex_number(text: str) -> str:
    text = re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", " ".join(text.split()))
    return "$" + text.replace(",", "{,}").replace("±", r"\pm").replace("?", "{?}") + "$" if text else ""


def _markdown(table: Printed) -> list[str]:
    columns = [*table.labels, *table.values]
    cells = [
        [
            _markdown_text(one.heading),
            ":--" if one.left else "--:",
            *(_markdown_text(text) if one.left else " ".join(text.split()) for text in one.texts),
        ]
        for one in columns
    ]
    notes = [_markdown_text(text) for text in (". ".join(table.heading), table.footnote) if text]
    return [*(f"| {' | '.join(row)} |" for row in _padded(cells, columns)), *(f"\n{note}" for note in notes)]


def _markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", on_one_line(text).strip())


def _padded(cells: Sequence[list[str]], columns: Sequence[PrintedColumn]) -> Iterable[tuple[str, ...]]:
    """From columns to rows that line up in an editor."""
    widths = [max(map(len, own)) for own in cells]
    even = (
        [text.ljust(width) if column.left else text.rjust(width) for text in own]
        for own, width, column in zip(cells, widths, columns, strict=True)
    )
    return zip(*even, strict=True)
