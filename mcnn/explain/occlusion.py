"""Which stretches of which channels decided a prediction, for any model.

Each stretch in turn is replaced by a straight line, and the model is asked again.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mcnn.data.panel import as_panel

_WIDTHS = (1 / 16, 1 / 8, 1 / 4)  # of the series
_MIN_WIDTH = 3
_MOST_CHANNELS = 4  # that are searched, once whole channels have been tried
_MOST_CHANNEL_GROUPS = 48
_N_STRETCHES = 3


class Stretch(NamedTuple):
    channel: int
    start: int
    stop: int
    weight: float  # its highest importance


class Explanation(NamedTuple):
    series: np.ndarray  # (channel, time), without padding or gaps
    prediction: Any
    confidence: float | None
    # (channel, time): how far the log odds of the label fall, or a regressor's value moves
    importance: np.ndarray
    stretches: list[Stretch]  # the most important first


def explain_series(model: Any, series: np.ndarray) -> Explanation:
    """`series` is (time,) or (channel, time). `model` takes a list of such."""
    values = as_panel(np.atleast_2d(series)[None]).values[0].astype(float)
    prediction, confidence, effects_of = _judge(model, values, np.ndim(series) == 1)
    length, importance = values.shape[1], np.zeros(values.shape)
    spans = [
        (int(start), int(start) + width)
        for width in sorted(
            {min(length, max(_MIN_WIDTH, round(share * length))) for share in _WIDTHS}
        )
        for start in np.unique(np.linspace(0, length - width, 2 * length // width - 1).round())
    ]
    covers = np.array(
        [(start <= np.arange(length)) & (np.arange(length) < stop) for start, stop in spans]
    )
    for channel in _likely_channels(values, effects_of):
        effects = effects_of([_without(values, [channel], *span) for span in spans])
        effects -= max(0, np.median(effects))  # A straight line looks a little odd anywhere.
        importance[channel] = effects @ covers / np.maximum(covers.sum(axis=0), 1)
    return Explanation(values, prediction, confidence, importance, _stretches(importance))


def _judge(
    model: Any, values: np.ndarray, is_flat: bool
) -> tuple[Any, float | None, Callable[[list[np.ndarray]], np.ndarray]]:
    """The prediction, its probability, and what says how far changed series undo it."""

    def ask(method: str, changed: list[np.ndarray]) -> np.ndarray:
        is_turned = getattr(model, "channels_last_", False) and len(values) > 1
        return getattr(model, method)(
            [v[0] if is_flat else v.T if is_turned else v for v in changed]
        )

    if not hasattr(model, "classes_"):
        [value] = ask("predict", [values])
        return float(value), None, lambda changed: np.abs(ask("predict", changed) - value)
    [chances] = ask("predict_proba", [values])
    best = int(chances.argmax())

    # Odds still move where a probability is all but 1.
    def log_odds(p: np.ndarray) -> np.ndarray:
        return np.log(p[..., best] + 1e-300) - np.log(np.delete(p, best, -1).sum(axis=-1) + 1e-300)

    label = np.asarray(model.classes_).tolist()[best]
    return (
        label,
        float(chances[best]),
        lambda changed: log_odds(chances) - log_odds(ask("predict_proba", changed)),
    )


def _likely_channels(
    values: np.ndarray, effects_of: Callable[[list[np.ndarray]], np.ndarray]
) -> np.ndarray:
    """Whole channels are flattened, in groups if they are many, until a few are left."""
    channels = np.arange(len(values))
    while len(channels) > _MOST_CHANNELS:
        groups = np.array_split(channels, min(len(channels), _MOST_CHANNEL_GROUPS))
        effects = effects_of([_without(values, group, 0, values.shape[1]) for group in groups])
        channels = np.concatenate(
            [groups[n] for n in np.argsort(-np.abs(effects))[:_MOST_CHANNELS]]
        )
    return channels


def _without(values: np.ndarray, channels: Any, start: int, stop: int) -> np.ndarray:
    """The line joins the middles of what lies on either side, so that it makes no new step."""
    rows, reach = values[channels], max(1, (stop - start) // 4)
    sides = [rows[:, max(0, start - reach) : start], rows[:, stop : stop + reach]]
    ends = [np.median(side, axis=1) for side in sides if side.size] or [rows.mean(axis=1)]
    changed = values.copy()
    changed[channels, start:stop] = np.linspace(ends[0], ends[-1], stop - start, axis=1)
    return changed


def _stretches(importance: np.ndarray) -> list[Stretch]:
    """Each is a peak, out to where it has halved. Those under half the first are left out."""
    left = importance.copy()
    found: list[Stretch] = []
    while len(found) < _N_STRETCHES and left.max() > max(importance.max() / 2, 1e-9):
        channel, peak = map(int, np.unravel_index(left.argmax(), left.shape))
        lows = np.flatnonzero(left[channel] <= left[channel, peak] / 2)
        start, stop = (
            lows[lows < peak].max(initial=-1) + 1,
            lows[lows > peak].min(initial=left.shape[1]),
        )
        found.append(Stretch(channel, int(start), int(stop), float(left[channel, peak])))
        left[channel, start:stop] = 0
    return found
