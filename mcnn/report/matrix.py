"""The multi-comparison matrix of Ismail-Fawaz and others (2023).

Each cell rests on two methods alone, so adding a third changes none.
"""

from dataclasses import asdict
from itertools import permutations

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mcnn.report.comparison import Comparison
from mcnn.report.drawing import Picture, render, shorten
from mcnn.report.table_formats import Table
from mcnn.report.tables import plain_table
from mcnn.report.wording import count, figure, format_p

_MOST_METHODS = 8


def comparison_matrix(name: str, comparison: Comparison, alpha: float) -> tuple[Table, Picture]:
    """Of the control and its best rivals, in the order of their means."""
    metric, shown = comparison.metric, [comparison.control, *comparison.rivals][:_MOST_METHODS]
    means = comparison.mean_errors[shown].sort_values(
        ascending=not metric.higher_is_better, kind="stable"
    )
    cells = pd.DataFrame(
        {"method": a, "against": b, "difference": comparison.difference(a, b)}
        | asdict(comparison.test(a, b))
        for a, b in permutations(means.index, 2)
    ).drop(columns="p_binomial")
    cells["difference"] = cells["difference"].round(10)

    def draw() -> Figure:
        drawing = Figure(
            figsize=(1.9 + 1.02 * len(means), 0.9 + 0.58 * len(means)), layout="constrained"
        )
        axes, lead = drawing.add_subplot(), np.full((len(means),) * 2, np.nan)
        for cell in cells.itertuples():
            row, column = map(means.index.get_loc, (cell.method, cell.against))
            gap = np.log(cell.difference) if metric.has_unit else cell.difference
            lead[row, column] = gap if metric.higher_is_better else -gap
            first = f"× {cell.difference:.3f}" if metric.has_unit else f"{cell.difference:+.4f}"
            text = (
                f"{first}\n{cell.better} / {cell.tie} / {cell.worse}\n{format_p(cell.p_wilcoxon)}"
            )
            weight = "bold" if cell.p_wilcoxon < alpha else "normal"
            axes.text(column, row, text, ha="center", va="center", size="small", weight=weight)
        reach = 2.2 * np.abs(np.nan_to_num(lead)).max() or 1  # Pale enough to read black on.
        axes.imshow(lead, cmap="RdBu", vmin=-reach, vmax=reach, aspect="auto")
        write = figure(metric)
        axes.set_xticks(range(len(means)), [shorten(m, 17) for m in means.index], size="small")
        axes.set_yticks(
            range(len(means)), [f"{shorten(m, 22)}\n{write(v)}" for m, v in means.items()]
        )
        axes.tick_params(length=0, labeltop=True, labelbottom=False)
        axes.spines[:].set_visible(False)
        return drawing

    caption = (
        f"Multi-comparison matrix (Ismail-Fawaz and others, 2023) of {len(means)} of the "
        f"{len(comparison.ranked)} ranked methods, on {count(len(comparison.counted), 'dataset')}, "
        f"with each one's {comparison.mean_label}. A cell has the row's mean "
        f"{'over' if metric.has_unit else 'less'} the column's, blue where the row is better; the "
        "datasets on which the row is better, tied and worse; and Wilcoxon's p, bold below "
        f"{alpha:g}. These p-values have no correction, and are not the verdict."
    )
    table = plain_table(name, "Multi-comparison matrix", cells.set_index("method"), {})
    return table, render(name, caption, draw)
