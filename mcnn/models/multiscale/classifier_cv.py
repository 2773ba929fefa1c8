"""MCNN and the plain CNN with the paper's cross-validated grid search."""

import itertools
from collections.abc import Iterator, MutableMapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from tqdm import tqdm

from mcnn.errors import UserError
from mcnn.models.base import TrainingSet
from mcnn.models.checks import as_list, check_whole
from mcnn.models.multiscale.calibration import fit_sharpness
from mcnn.models.multiscale.classifier import CNNClassifier, MCNNClassifier
from mcnn.training.devices import resolve_device
from mcnn.training.folds import stratified_folds
from mcnn.training.scheduling import train_all
from mcnn.training.search import SCHEDULES, Cell, Result, search

# The paper's ratios and pooling factors. It does not give its batch sizes.
GRID = {"filter_ratio": (0.05, 0.1, 0.2), "pool_factor": (2, 3, 5), "batch_size": (32, 64)}


@dataclass(repr=False, eq=False, kw_only=True)
class MCNNClassifierCV(MCNNClassifier):
    """MCNN that chooses its cell by cross-validation, then refits it on all training series.

    It takes the parameters of `MCNNClassifier`, and these.

    Parameters
    ----------
    filter_ratio, pool_factor, batch_size : None searches the paper's values, a list searches
        those, and one value fixes it.
    search : "halving" tries every cell on a narrow network and carries the better ones on,
        "full" trains every cell at full size, and "none" takes `MCNNClassifier`'s defaults.
    n_folds : stratified folds of series.

    Attributes
    ----------
    best_params_ : the chosen cell.
    cv_results_ : columns with a row for each cell on each rung. The lowest `score` wins.
    cv_curves_ : the learning curve of each row.
    """

    filter_ratio: Any = None
    pool_factor: Any = None
    batch_size: Any = None
    search: str = "halving"
    n_folds: int = 3

    _single: ClassVar[type[MCNNClassifier]] = MCNNClassifier

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        search_cache: MutableMapping[str, Result] | None = None,
        *,
        groups: Any = None,
    ) -> Self:
        """Search, then refit.

        `search_cache` gets each finished cell and spares those that it already holds, so that an
        interrupted search goes on. Use one for each pairing of data and parameters. Series
        that share a value of `groups` are held out together.
        """
        cells = self._cells()
        data = self._fit_input(X, y, sample_weight, groups)
        finished = {} if search_cache is None else search_cache
        best, results = self._search(cells, data, finished)
        self.best_params_ = best._asdict()
        self.cv_curves_ = [result["curve"] for result in results]
        columns = [name for name in results[0] if name != "curve"] if results else []
        self.cv_results_ = {name: [result[name] for result in results] for name in columns}
        if results and self.calibrate:  # The search has held series out already.
            scored = (result for result in results if result["rung"] == results[-1]["rung"])
            self.sharpness_ = next(
                r["sharpness"] for r in scored if r.items() >= self.best_params_.items()
            )
        else:
            self.sharpness_ = self._calibrate(self._settings(best), data)
        self._fit_network(self._settings(best), data)
        return self

    def _cells(self) -> list[Cell]:
        """The grid, checked, with the default cell first."""
        if not isinstance(self.search, str) or self.search not in SCHEDULES:
            raise UserError(f"search must be one of {', '.join(SCHEDULES)}, not {self.search!r}")
        check_whole("n_folds", self.n_folds, 2, 20)
        axes = []
        for name in Cell._fields:
            given, default = getattr(self, name), getattr(self._single, name)
            fallback = default if self.search == "none" else GRID[name]
            values = as_list(fallback if given is None else given)
            if not values or (self.search == "none" and len(values) > 1):
                raise UserError(f"search={self.search} cannot use {len(values)} values of {name}")
            axes.append(sorted(values, key=lambda value, first=default: value != first))  # type: ignore[misc]
        cells = [Cell(*values) for values in itertools.product(*axes)]
        for cell in cells:
            self._settings(cell)._check_settings()
        return list(dict.fromkeys(cells))

    def _settings(self, cell: Cell) -> MCNNClassifier:
        shared = {name: getattr(self, name) for name in self._single._get_param_names()}
        return self._single(**shared | cell._asdict())

    def _search(
        self,
        cells: Sequence[Cell],
        data: TrainingSet,
        finished: MutableMapping[str, Result],
    ) -> tuple[Cell, list[Result]]:
        (panel, targets, weights, groups), device = data, resolve_device(self.device)
        folds = stratified_folds(targets, self.n_folds, self.seed_, weights, groups)
        rungs = SCHEDULES[self.search] if folds and len(cells) > 1 else ()

        def cross_validate(cells: Sequence[Cell], index: int) -> Iterator[Result]:
            plans = [self._settings(cell)._for_rung(rungs[index], len(targets)) for cell in cells]
            given = panel, targets, self._objective(), folds
            builders = [partial(plan._trainer, *given) for plan in plans]
            label = f"Search {index + 1}/{len(rungs)}, {len(cells)} cells"
            total = sum(plan._n_steps(len(targets)) for plan in plans)
            with tqdm(total=total, desc=label, unit="step", disable=not self.verbose) as progress:
                trained = train_all(builders, device, progress.update, self.cuda_graphs)
                for plan, trainer in zip(plans, trained, strict=True):
                    sizes = [fold.weights_of(fold.held_out).sum() for fold in folds]
                    error, loss = np.average(trainer.scores, axis=0, weights=sizes).tolist()
                    yield {
                        "n_steps": trainer.history[-1]["step"],
                        "n_filters": plan.n_filters,
                        "mean_error": error,
                        "mean_loss": loss,
                        # On a few series the error alone is mostly ties and luck.
                        "score": error + loss,
                        "seconds": trainer.seconds,
                        "sharpness": fit_sharpness(trainer),
                        "curve": trainer.history,
                    }

        return search(cells, rungs, cross_validate, finished)


class CNNClassifierCV(MCNNClassifierCV):
    """`CNNClassifier` with the search of `MCNNClassifierCV`."""

    _single = CNNClassifier
