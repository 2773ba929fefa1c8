"""The pictures of one dataset's predictions."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import auc, roc_curve

from mcnn.records.metrics import chances_of, confusion
from mcnn.records.mistakes import Mistakes
from mcnn.records.predictions import FOLD, Predictions
from mcnn.report.drawing import ACCENT, PALETTE, Picture, render, shorten
from mcnn.report.wording import count

_MOST_CLASSES_NAMED, _MOST_CLASSES_COUNTED = 60, 20
_MOST_GROUPS = 40
_N_BINS, _SERIES_PER_BIN = 10, 15
_SQUARE = (4.2, 4)


def confusion_picture(found: Predictions) -> Picture:
    classes, counts = confusion(found)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)

    def draw() -> Figure:
        side = min(9, 3.2 + 0.22 * len(classes))
        figure = Figure(figsize=(side + 0.3, side), layout="constrained")
        axes = figure.add_subplot(xlabel="Predicted", ylabel="True")
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        names = (
            [shorten(name, 16) for name in classes] if len(classes) <= _MOST_CLASSES_NAMED else []
        )
        is_crowded = len(names) * max(map(len, names), default=0) > 30
        axes.set_xticks(range(len(names)), names, rotation=90 * is_crowded)
        axes.set_yticks(range(len(names)), names)
        for row, column in np.argwhere(counts) if len(classes) <= _MOST_CLASSES_COUNTED else ():
            colour = "white" if shares[row, column] > 0.6 else "black"
            axes.text(column, row, counts[row, column], ha="center", va="center", color=colour)
        return figure

    caption = (
        f"Confusion matrix of {len(found.true)} series. The shade is the share of the true class."
    )
    return render("confusion", caption, draw)


def roc_picture(found: Predictions) -> Picture:
    classes, counts = np.unique(found.true, return_counts=True)
    chances = chances_of(found, classes)
    assert chances is not None
    curves = {
        name: roc_curve(found.true == name, p)[:2]
        for name, p in zip(classes, chances.T, strict=True)
    }
    # Of two classes, each one's curve mirrors the other's.
    hardest = (
        [classes[counts.argmin()]]
        if len(classes) == 2
        else sorted(curves, key=lambda n: auc(*curves[n]))
    )
    shown = hardest[: len(PALETTE)]

    def draw() -> Figure:
        figure = Figure(figsize=_SQUARE, layout="constrained")
        axes = figure.add_subplot(
            xlabel="Share of the other series flagged", ylabel="Share of the class found"
        )
        axes.plot([0, 1], [0, 1], color="0.7", linewidth=0.8)
        lines = [
            axes.plot(*curves[name], color=colour)[0]
            for name, colour in zip(shown, PALETTE, strict=False)
        ]
        names = [f"{shorten(name, 18)}: {auc(*curves[name]):.3f}" for name in shown]
        axes.legend(lines, names, loc="lower right", title="Area under the curve")
        return figure

    which = (
        "each class"
        if len(shown) == len(classes)
        else "the rarer class"
        if len(classes) == 2
        else f"the {len(shown)} hardest of {len(classes)} classes"
    )
    return render("roc", f"ROC curve of {which} against the rest.", draw)


def calibration_picture(found: Predictions) -> Picture:
    assert found.probabilities is not None
    confidence, is_right = found.probabilities.max(axis=1), found.true == found.predicted
    n_bins = int(np.clip(len(confidence) // _SERIES_PER_BIN, 1, _N_BINS))
    bins = np.array_split(np.argsort(confidence, kind="stable"), n_bins)

    def draw() -> Figure:
        figure = Figure(figsize=_SQUARE, layout="constrained")
        axes = figure.add_subplot(
            xlabel="Probability given to the predicted class", ylabel="Share right"
        )
        axes.plot([0, 1], [0, 1], color="0.7", linewidth=0.8)
        axes.plot(
            *([values[rows].mean() for rows in bins] for values in (confidence, is_right)),
            "o-",
            color=ACCENT,
        )
        return figure

    caption = (
        f"Calibration, in {count(n_bins, 'equal part')} of the series. Below the line the "
        "model is too "
        f"sure. Its mean confidence is {confidence.mean():.3f}, and its accuracy "
        f"{is_right.mean():.3f}."
    )
    return render("calibration", caption, draw)


def fit_pictures(found: Predictions) -> list[Picture]:
    true, predicted = found[:2]
    dots: dict[str, Any] = {
        "s": 12,
        "color": PALETTE[0],
        "alpha": 0.6 if len(true) < 2000 else 0.2,
        "linewidths": 0,
        "rasterized": True,
    }

    def against_true() -> Figure:
        figure = Figure(figsize=_SQUARE, layout="constrained")
        axes = figure.add_subplot(xlabel="True", ylabel="Predicted")
        axes.plot(*[[true.min(), true.max()]] * 2, color="0.6", linewidth=0.8)
        axes.scatter(true, predicted, **dots)
        return figure

    def residuals() -> Figure:
        figure = Figure(figsize=_SQUARE, layout="constrained")
        axes = figure.add_subplot(xlabel="Predicted", ylabel="True less predicted")
        axes.axhline(0, color="0.6", linewidth=0.8)
        axes.scatter(predicted, true - predicted, **dots)
        return figure

    return [
        render(
            "predicted_vs_true",
            f"Predicted against true values of {len(true)} series.",
            against_true,
        ),
        render("residuals", "Residuals. A trend or a fan shows where the model is off.", residuals),
    ]


def groups_picture(errors: pd.Series, overall: float, label: str, kind: str) -> Picture:
    """`errors` has the worst group first."""
    shown = errors.iloc[:_MOST_GROUPS]

    def draw() -> Figure:
        figure = Figure(figsize=(4.6, 1 + 0.19 * len(shown)), layout="constrained")
        axes = figure.add_subplot(xlabel=label, ylim=(len(shown) - 0.4, -0.6))
        axes.barh(range(len(shown)), shown, color=PALETTE[0])
        axes.set_yticks(range(len(shown)), [shorten(name, 20) for name in shown.index])
        axes.axvline(overall, color=ACCENT)
        axes.set_xlim(0)
        return figure

    which = (
        f"each {kind}"
        if len(shown) == len(errors)
        else f"the worst {len(shown)} of {len(errors)}, by {kind}"
    )
    return render("errors_by_group", f"{label} of {which}. The line is that of all series.", draw)


def mistakes_picture(found: Predictions, mistakes: Mistakes) -> Picture:
    def title(row: int) -> str:
        true, predicted = found.true[row], found.predicted[row]
        keys = {column[row]: name for name, column in reversed(found.keys.items()) if name != FOLD}
        named = [f"{name} {value}" for value, name in reversed(keys.items())]
        which = shorten(", ".join([f"Series {row}", *named]), 44)
        if found.true.dtype.kind == "f":
            return f"{which}\nis {true:.4g}, predicted {predicted:.4g}"
        chance = "" if found.probabilities is None else f" ({found.probabilities[row].max():.2f})"
        return f"{which}\nis {shorten(true, 15)}, called {shorten(predicted, 15)}{chance}"

    def draw() -> Figure:
        n_columns, n_rows = min(3, len(mistakes.rows)), -(-len(mistakes.rows) // 3)
        figure = Figure(figsize=(3.1 * n_columns, 2.1 * n_rows), layout="constrained")
        for place, (row, series) in enumerate(zip(mistakes.rows, mistakes.series, strict=True)):
            axes = figure.add_subplot(n_rows, n_columns, place + 1, title=title(row))
            for channel, colour in zip(series, (*PALETTE, ACCENT), strict=False):
                axes.plot(mistakes.points, channel, color=colour, linewidth=0.9)
        return figure

    caption = (
        f"The {count(len(mistakes.rows), 'worst mistake')}, with a line for each of up to 8 "
        "channels. Series count from 0."
    )
    return render("mistakes", caption, draw)
