"""The look of every figure, and its bytes as PDF and PNG."""

import io
from collections.abc import Callable
from dataclasses import dataclass

import matplotlib.style
from matplotlib.figure import Figure

from mcnn.report.fonts import add_fallbacks, legible
from mcnn.report.wording import one_line

# Okabe and Ito's colours, which colour-blind readers can tell apart.
ACCENT = "#D55E00"
PALETTE = ("#0072B2", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000", "#999999")
FONT_SIZE = 9

_STYLE = {
    "font.size": FONT_SIZE,
    "axes.titlesize": FONT_SIZE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "savefig.dpi": 150,
    # Users' names may hold $ signs.
    "text.parse_math": False,
    # Publishers refuse the default Type 3 fonts.
    "pdf.fonttype": 42,
}
# No dates or versions, so that a figure drawn again has the same bytes.
_METADATA: dict[str, dict[str, None]] = {
    "png": {"Software": None},
    "pdf": dict.fromkeys(["CreationDate", "Creator", "Producer"]),
}
_LONGEST_LABEL = 40


@dataclass(frozen=True)
class Picture:
    """A figure ready to save: `files` maps each file name to its bytes."""

    name: str
    caption: str
    files: dict[str, bytes]
    width: int  # on a page, in CSS pixels
    points: list[tuple[float, float, str]]  # in percent from the top left, each with its name


def render(name: str, caption: str, draw: Callable[[], Figure]) -> Picture:
    """Call `draw` in the project's style, whatever the user's matplotlib settings are."""
    files = {}
    with matplotlib.style.context(["default", _STYLE]):
        figure = draw()
        add_fallbacks(figure)
        for extension, metadata in _METADATA.items():
            buffer = io.BytesIO()
            figure.savefig(buffer, format=extension, metadata=metadata)
            files[f"{name}.{extension}"] = buffer.getvalue()
            # Laying out costs as much as drawing, and once is enough.
            figure.set_layout_engine("none")
    return Picture(name, caption, files, round(96 * figure.get_figwidth()), _named_points(figure))


def _named_points(figure: Figure) -> list[tuple[float, float, str]]:
    """Those of every scatter that was given `names`."""
    points = []
    for axes in figure.axes:
        for dots in axes.collections:
            if names := getattr(dots, "names", None):
                places = (axes.transData - figure.transFigure).transform(dots.get_offsets())
                points += [
                    (100 * x, 100 - 100 * y, n) for (x, y), n in zip(places, names, strict=True)
                ]
    return points


def shorten(label: str, longest: int = _LONGEST_LABEL) -> str:
    """Cut the middle out of a long name: related methods tend to differ at the end."""
    label = one_line(label)
    half = (longest - 1) // 2
    return legible(label if len(label) <= longest else f"{label[:half]}…{label[-half:]}")
