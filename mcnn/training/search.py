"""Successive halving over a grid. A full search is the case of one rung."""

from collections.abc import Callable, Iterable, MutableMapping, Sequence
from typing import Any, NamedTuple

Result = dict[str, Any]


class Cell(NamedTuple):
    filter_ratio: float
    pool_factor: int
    batch_size: int


class Rung(NamedTuple):
    """How many of the best cells enter, and their shares of the full width and of the steps."""

    n_cells: int | None
    width_share: float
    step_share: float


SCHEDULES = {
    # Narrow networks rank the cells about as well as wide ones, at a fraction of the cost.
    "halving": (Rung(None, 1 / 8, 0.15), Rung(5, 1 / 4, 0.35)),
    "full": (Rung(None, 1, 1),),
    "none": (),
}


def search(
    cells: Sequence[Cell],
    rungs: Sequence[Rung],
    cross_validate: Callable[[Sequence[Cell], int], Iterable[Result]],
    finished: MutableMapping[str, Result],
) -> tuple[Cell, list[Result]]:
    """The cell with the lowest `score` on the last rung, and every result on the way.

    `cross_validate(cells, rung)` yields a result for each cell. Results in `finished` are reused,
    and new ones are put there as they arrive.
    """
    results: list[Result] = []
    for index, rung in enumerate(rungs):
        cells = cells[: rung.n_cells]
        keys = {cell: "_".join(map(str, (index, *cell))) for cell in cells}
        missing = [cell for cell in cells if keys[cell] not in finished]
        for cell, result in zip(missing, cross_validate(missing, index), strict=True):
            finished[keys[cell]] = cell._asdict() | {"rung": index} | result
        found = {cell: finished[keys[cell]] for cell in cells}
        results += found.values()
        cells = [cell for _, cell in sorted((found[cell]["score"], cell) for cell in cells)]
    return cells[0], results
