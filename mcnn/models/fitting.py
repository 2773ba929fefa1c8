"""What the estimators that train networks share: checks of their settings, and the training."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from tqdm import tqdm

from mcnn.errors import UserError
from mcnn.models.checks import check_real, check_switch, check_whole
from mcnn.training.devices import resolve_device
from mcnn.training.loop import Trainer
from mcnn.training.recipe import MAX_SLICES, MAX_STEPS, N_CHECKS
from mcnn.training.scheduling import Builder, train_all


def check_training(settings: Any) -> None:
    check_whole("batch_size", settings.batch_size, 2, 4096)
    if settings.max_steps is not None:
        check_steps("max_steps", settings.max_steps, settings.batch_size)
    check_real("slice_ratio", settings.slice_ratio, "(0, 1]")
    check_real("learning_rate", settings.learning_rate, "(0, inf)")
    check_real("weight_decay", settings.weight_decay, "[0, inf)")
    check_real("label_smoothing", getattr(settings, "label_smoothing", 0), "[0, 1)")
    check_switch("cuda_graphs", settings.cuda_graphs)
    check_switch("early_stopping", settings.early_stopping)
    check_real("validation_fraction", settings.validation_fraction, "(0, 0.5]")
    check_whole("patience", settings.patience, 1, N_CHECKS)


def check_steps(name: str, n_steps: Any, batch_size: int) -> None:
    check_whole(name, n_steps, 1, min(MAX_STEPS, MAX_SLICES // batch_size))


def train(
    builders: Sequence[Builder], n_steps: int, title: str, settings: Any
) -> Iterator[Trainer]:
    """Each trainer, once it has taken its `n_steps` and its network is back on the CPU."""
    device = resolve_device(settings.device)
    total, is_shown = n_steps * len(builders), settings.verbose and builders
    with tqdm(total=total, desc=title, unit="step", disable=not is_shown) as progress:
        for trainer in train_all(builders, device, progress.update, settings.cuda_graphs):
            if not math.isfinite(trainer.history[-1]["train_loss"]):
                rate = trainer.recipe.learning_rate
                raise UserError(f"training diverged; try a learning_rate below {rate}")
            trainer.network.cpu()
            yield trainer
