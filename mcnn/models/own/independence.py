"""Check that a network's answer for a series does not depend on the batch that it is in."""

import torch

from mcnn.errors import UserError, first_line
from mcnn.models.own.building import seeded

_BATCH_SIZE, _MIDDLE = 5, 2  # with neighbours on both sides, for a layer that runs one way
_TOLERANCE = 1e-3  # of the largest logit; rounding differs between batch sizes


@torch.no_grad()
def check_independence(network: torch.nn.Module, sizes: dict[str, int]) -> None:
    name, shape = type(network).__name__, (sizes["n_channels"], sizes["n_timepoints"])
    generator = torch.Generator().manual_seed(0)
    batch, others = torch.randn(2, _BATCH_SIZE, *shape, generator=generator)
    others = 3 * others + 1
    others[_MIDDLE] = batch[_MIDDLE]

    def logits(series: torch.Tensor, seed: int = 0) -> torch.Tensor:
        problem = f"{name} must work for a batch of any size, but for one of {len(series)}"
        advice = "a bare squeeze() drops the batch axis, so name the axis, as in squeeze(-1)"
        try:
            with seeded(seed, torch.device("cpu")):
                outputs = network(series.clone())
        except Exception as error:
            raise UserError(f"{problem} it fails with {first_line(error)}; {advice}") from error
        if (found := tuple(getattr(outputs, "shape", ()))) != (len(series), sizes["n_classes"]):
            raise UserError(f"{problem} it returns shape {found}; {advice}")
        return outputs.clone()

    network.eval()
    expected = logits(batch)

    def differs(answer: torch.Tensor) -> bool:
        return bool((answer - expected[_MIDDLE]).abs().max() > _TOLERANCE * expected.abs().max())

    among_others, alone = logits(others)[_MIDDLE], logits(batch[_MIDDLE, None])[0]
    # A network that draws random numbers draws others for a batch of another size.
    is_random = not torch.equal(logits(batch, seed=1), expected)
    if differs(among_others) or (differs(alone) and not is_random):
        raise UserError(
            f"{name}'s answer for a series depends on the rest of its batch; look for a recurrent "
            "or attention layer without batch_first=True, batch normalisation without running "
            "statistics, or a reshape, mean or softmax over axis 0"
        )
