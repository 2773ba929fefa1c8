"""A table, and its text as CSV, Markdown and LaTeX. Names stay plain text in each of them."""

import re
from dataclasses import dataclass, field

import pandas as pd

from mcnn.data.files.spreadsheets import as_csv
from mcnn.report.wording import one_line

_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # After the \\ that ends a row, a bare [ or * would be read as its argument.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "–": "--",
        "²": "$^2$",
        "α": r"$\alpha$",
    }
)
_BEYOND_PDFLATEX = r"[^ -~À-ÏÑ-Ýß-ïñ-ýÿ]"


@dataclass(frozen=True)
class Cell:
    text: str
    bold: bool = False


Row = list[Cell]


@dataclass(frozen=True)
class Table:
    """`values` goes to the CSV file. People see `head`, then `blocks` of rows between rules."""

    name: str
    title: str
    values: pd.DataFrame
    head: list[Row]
    blocks: list[list[Row]]
    notes: list[str] = field(default_factory=list)

    @property
    def is_shown(self) -> bool:
        """If not, it is only a CSV file."""
        return len(self.head[0]) > 1 and bool(self.blocks[0])


def to_csv(table: Table) -> str:
    def cell(value: object) -> str:
        if isinstance(value, str):
            return value
        return "" if pd.isna(value) else f"{value:.10g}"

    rows = [[table.values.index.name, *table.values.columns], *table.values.itertuples()]
    return as_csv([cell(value) for value in row] for row in rows)


def to_markdown(table: Table) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", one_line(text))

    def line(row: Row) -> str:
        cells = (f"**{escape(cell.text)}**" if cell.bold else escape(cell.text) for cell in row)
        return f"| {' | '.join(cells)} |"

    header, *rows = [row for block in [table.head, *table.blocks] for row in block]
    rule = "|---" + "|--:" * (len(header) - 1) + "|"
    grid = "\n".join([line(header), rule, *map(line, rows)])
    return "\n\n".join([f"**{escape(table.title)}**", grid, *map(escape, table.notes)]) + "\n"


def to_latex(table: Table) -> str:
    """A bare `tabular` in booktabs style, for the author to caption and scale."""

    def cell_text(cell: Cell) -> str:
        text = re.sub(
            _BEYOND_PDFLATEX, _with_fallback, one_line(cell.text).translate(_LATEX_ESCAPES)
        )
        return f"\\textbf{{{text}}}" if cell.bold else text

    def lines(block: list[Row]) -> str:
        return "".join(" & ".join(map(cell_text, row)) + " \\\\\n" for row in block)

    comments = "".join(f"% {one_line(text)}\n" for text in [table.title, *table.notes])
    body = "\\midrule\n".join(lines(block) for block in [table.head, *table.blocks] if block)
    return (
        f"{comments}% Needs \\usepackage{{booktabs}}.\n"
        f"\\begin{{tabular}}{{l{'r' * (len(table.head[0]) - 1)}}}\n"
        f"\\toprule\n{body}\\bottomrule\n\\end{{tabular}}\n"
    )


def _with_fallback(character: re.Match[str]) -> str:
    """Itself for the engines that know Unicode, and its code for pdfLaTeX, which would stop."""
    return f"\\ifdefined\\Umathchar {character[0]}\\else{{[}}U+{ord(character[0]):04X}{{]}}\\fi{{}}"
