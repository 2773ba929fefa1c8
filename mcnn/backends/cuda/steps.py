"""Steps of SGD as one program of launches, which a CUDA graph replays."""

import torch
from torch import Tensor

from mcnn.backends.cuda.kernels import descent
from mcnn.backends.cuda.program import TILES, n_tiles
from mcnn.backends.graphs import MAX_BURST, Replay
from mcnn.backends.interface import Descent, Stages
from mcnn.backends.tape import Tape


class CudaSteps:
    max_burst = MAX_BURST

    def __init__(self, tape: Tape, stages: Stages, settings: Descent, cuda_graphs: bool) -> None:
        self._tape, self._stages, self._settings = tape, stages, settings
        self._stepping, self._settling = Replay(cuda_graphs), Replay(cuda_graphs)
        self._series: Tensor | None = None

    def take(self, slices: Tensor, targets: Tensor, rates: Tensor) -> None:
        self._stepping(self._step, slices, targets, rates)

    def settle(self, slices: Tensor) -> None:
        self._settling(self._read, slices)

    def _step(self, series: Tensor, targets: Tensor, rate: Tensor) -> None:
        if self._series is None:  # `Replay` passes the same buffers every time.
            self._record(series, targets, rate)
        self._tape.forward.run()
        self._tape.backward.run()

    def _read(self, series: Tensor) -> None:
        assert self._series is not None
        self._series.copy_(series)
        self._tape.forward.run()

    def _record(self, series: Tensor, targets: Tensor, rate: Tensor) -> None:
        smoothing, momentum, weight_decay, limit = self._settings
        outputs, program = self._stages(self._tape, series), self._tape.backward
        n_members, n_cases, _, n_outputs = outputs.shape
        upstream, self.loss = torch.empty_like(outputs), torch.zeros_like(targets)
        loss = descent.huber if smoothing is None else descent.cross_entropy
        program.launch(
            loss, (n_tiles(loss, "CASES", n_cases), n_members),
            outputs, targets, upstream, self.loss, n_cases,
            *(() if smoothing is None else (n_outputs, float(smoothing))),
        )  # fmt: skip

        # One launch updates every parameter, which it finds by address.
        size, tables = TILES[descent.descend]["VALUES"], []
        for weight, gradient in self._tape.pull_back(upstream).items():
            starts = torch.arange(0, weight[0].numel(), size)[:, None]
            places = torch.tensor([weight.data_ptr(), gradient.data_ptr(), weight[0].numel()])
            tables.append(torch.cat([places.expand(len(starts), -1), starts], dim=1))
        chunks = torch.cat(tables).to(series.device)
        grid = len(chunks), n_members
        squares = series.new_empty(n_members, len(chunks))
        velocities = series.new_zeros(n_members, len(chunks), size)
        if limit:
            program.launch(descent.sum_squares, grid, chunks, squares)
        settings = float(momentum), float(weight_decay), float(limit or 0)
        program.launch(descent.descend, grid, chunks, velocities, squares, rate, *settings)
        self._series = series
