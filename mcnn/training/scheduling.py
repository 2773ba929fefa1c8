"""Run trainers: one after another, or side by side as CUDA graphs on their own streams."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

import torch

from mcnn.training.trainer import Trainer

# Small networks leave a GPU mostly idle; this many at once still fit a 6 GB card.
_N_STREAMS = 4


def train_all(
    trainers: Iterable[Trainer], on_step: Callable[[], Any], cuda_graphs: bool = False
) -> Iterator[Trainer]:
    """Yield each trainer, in order, once it has finished. `trainers` may be built lazily."""
    waiting = iter(trainers)
    for first in waiting:
        if cuda_graphs and first.device.type == "cuda":
            group = [first, *islice(waiting, _N_STREAMS - 1)]
            runs = [_replay(trainer) for trainer in group]
        else:
            group, runs = [first], [first.run()]
        while runs := [run for run in runs if next(run, StopIteration) is not StopIteration]:
            for _ in runs:
                on_step()
        yield from group


def _replay(trainer: Trainer) -> Iterator[None]:
    """`trainer.run()` on its own stream, with every step after the first replayed from a graph."""
    stream, graph = torch.cuda.Stream(trainer.device), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream(trainer.device))

    def steps() -> Iterator[None]:
        trainer.step()  # A real step first, since libraries cannot start up during capture.
        yield
        with torch.cuda.graph(graph, stream=stream):
            trainer.step()
        while True:
            graph.replay()
            yield

    run = trainer.run(steps().__next__)
    while True:
        with torch.cuda.stream(stream):
            if next(run, StopIteration) is StopIteration:
                break
        yield
    stream.synchronize()
