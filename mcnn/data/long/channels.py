"""Which of a long table's spare columns are measurements."""

import numpy as np

from mcnn.data.long.frames import Column
from mcnn.data.long.roles import Columns, is_constant_within
from mcnn.errors import UserError

_SAMPLED_ROWS = 50_000
_MIN_TICKS = 10
_CURRENCIES = ("", "$", "€", "£", "¥")


def find_channels(spare: Columns, recordings: np.ndarray, times: np.ndarray) -> list[str]:
    """What varies within a recording. An age would give the subject away, as would a clock."""
    stride = 1 + len(recordings) // _SAMPLED_ROWS
    sample = np.flatnonzero((np.arange(recordings.max() + 1) % stride == 0)[recordings])
    sample = sample[:_SAMPLED_ROWS]
    sample = sample[np.lexsort([times[sample], recordings[sample]])]

    def is_clock(column: Column) -> bool:
        is_index = column.name.isdigit() and column.is_discrete and column.cells.is_unique
        counts = column.is_discrete and (np.diff(column.numbers) == 1).mean() > 0.9
        rows = sample[np.isfinite(column.numbers[sample])]
        return (
            is_index or counts or _keeps_time(column.numbers[rows], times[rows], recordings[rows])
        )

    found = [
        name
        for name, column in spare.items()
        if _holds_numbers(column)
        and not (is_constant_within(recordings, column) or is_clock(column))
    ]
    if not found:
        raise UserError("no column of numbers varies within a recording; check data.id_column")
    return found


def _holds_numbers(column: Column) -> bool:
    """Text like "0.5 g" does, and "zone 5" does not. So do numbers among words, to be refused."""
    if column.is_text:
        return column.affixes[0] in _CURRENCIES if column.affixes else column.has_some_numbers
    return not column.is_time


def _keeps_time(values: np.ndarray, times: np.ndarray, recordings: np.ndarray) -> bool:
    """Whether they run one way at one rate in every recording, however coarse or jittery.

    An odometer runs one way too, but at a rate that tells something.
    """
    steps, ticks, is_inside = np.diff(values), np.diff(times), np.diff(recordings) == 0
    if is_inside.sum() < _MIN_TICKS - 1 or not ticks[is_inside].any():
        return False
    usual_tick = np.median(ticks[is_inside & (ticks > 0)])
    kept = is_inside & (ticks < 1.5 * usual_tick)  # One of two clocks may stop in a pause.
    steps, ticks, owners = (
        steps[kept] * np.sign(steps[kept].sum()),
        ticks[kept],
        recordings[1:][kept],
    )
    if not steps.any() or np.mean(steps < 0) > 0.01:
        return False
    rate = steps.sum() / ticks.sum()
    resolution = max(np.average(steps, weights=np.abs(steps)), rate * usual_tick)
    firsts = owners.searchsorted(owners)
    risen, due = (part.cumsum() - (part.cumsum() - part)[firsts] for part in (steps, rate * ticks))
    is_on_time = np.abs(risen - due) <= np.maximum(2 * resolution, 0.02 * due)
    return bool(is_on_time.mean() > 0.95 and np.ptp(values) >= (_MIN_TICKS - 1) * resolution * 0.99)
