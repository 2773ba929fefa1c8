"""The network's operations as launches of the Triton kernels. Features are plain tensors."""

from collections.abc import Sequence
from functools import cache, partial

import torch
from torch import Tensor
from triton import knobs

from mcnn.backends.branch import LocalStage
from mcnn.backends.cuda.kernels import dense, local, normalise
from mcnn.backends.cuda.program import Program, n_tiles
from mcnn.backends.cuda.steps import CudaSteps
from mcnn.backends.interface import Descent, Stages, Steps
from mcnn.backends.tape import Tape, check_banks, check_weight

_DEPTH_MULTIPLE = 32  # of every tile of taps
_TERMS_PER_SHARE = 320  # of a sum in the head, in training


class Cuda(Tape):
    _program_class = Program
    _training = False

    def convolve_pool(self, series: Tensor, banks: Sequence[Tensor], stage: LocalStage) -> Tensor:
        check_banks(series, banks, stage)
        series, table, program = self.buffer(series), _table(stage, series.device), self.forward
        n_members, n_cases, n_channels, length = series.shape
        n_filters, n_branches, n_segments = banks[0].shape[1], len(banks), stage.pool_factor
        depth = n_channels * max(branch.n_folded_taps for branch in stage.branches)
        depth += -depth % _DEPTH_MULTIPLE
        joined = series.new_empty(sum(bank.numel() for bank in banks))
        filters = series.new_empty(n_members, n_branches, n_filters, depth)
        program.add(torch.cat, [self.buffer(bank).view(-1) for bank in banks], out=joined)

        def fold_or_unfold(program: Program, kernel: object, source: Tensor, to: Tensor) -> None:
            tiles = partial(n_tiles, kernel)
            grid = tiles("FILTERS", n_members * n_filters), tiles("TAPS", depth), n_branches
            program.launch(kernel, grid, source, table, to, n_members, n_filters, n_channels, depth)

        fold_or_unfold(program, local.fold, joined, filters)
        if length > stage.slice_length:
            return self._pool_every_slice(series, filters, table, stage)

        out = series.new_empty(n_members, n_cases, n_segments, n_branches * n_filters)
        winners, tiles = (
            torch.empty_like(out, dtype=torch.int32),
            partial(n_tiles, local.convolve_pool),
        )
        sizes = n_cases, n_channels, length, n_filters, n_segments, depth
        n_tasks = n_members * tiles("CASES", n_cases) * n_segments
        grid = n_tasks, tiles("FILTERS", n_filters), n_branches
        program.launch(local.convolve_pool, grid, series, filters, table, out, winners, *sizes)

        def pullback(program: Program, upstream: Tensor) -> list[Tensor | None]:
            of_filters, of_banks = torch.empty_like(filters), torch.empty_like(joined)
            tiles = partial(n_tiles, local.filter_gradient)
            grid = n_members * tiles("FILTERS", n_filters), tiles("TAPS", depth), n_branches
            arrays = series, upstream, winners, table, of_filters
            program.launch(local.filter_gradient, grid, *arrays, *sizes)
            fold_or_unfold(program, local.unfold, of_filters, of_banks)
            parts = of_banks.split([bank.numel() for bank in banks])
            return [None, *map(Tensor.view_as, parts, banks)]

        self.on_the_way_back(pullback, *banks)
        return out

    def _pool_every_slice(
        self, series: Tensor, filters: Tensor, table: Tensor, stage: LocalStage
    ) -> Tensor:
        n_members, n_cases, n_channels, length = series.shape
        _, n_branches, n_filters, depth = filters.shape
        n_slices, n_segments = length - stage.slice_length + 1, stage.pool_factor
        responses = series.new_empty(n_members, n_cases, n_branches, length, n_filters)
        out = series.new_empty(n_members, n_cases * n_slices, n_segments, n_branches * n_filters)
        tiles, n_series = partial(n_tiles, local.convolve), n_members * n_cases
        self.forward.launch(
            local.convolve,
            (n_series * tiles("POSITIONS", length), tiles("FILTERS", n_filters), n_branches),
            series, filters, table, responses, n_cases, n_channels, length, n_filters, depth,
        )  # fmt: skip
        tiles, n_tasks = partial(n_tiles, local.pool), n_series * n_segments
        self.forward.launch(
            local.pool,
            (n_tasks * tiles("SLICES", n_slices), tiles("FILTERS", n_filters), n_branches),
            responses, table, out, n_slices, length, n_filters, n_segments,
        )  # fmt: skip
        return out

    def activate(
        self, features: Tensor, affine: Tensor, running: Tensor | None, training: bool
    ) -> Tensor:
        self._training = training
        n_members, n_cases, n_positions, n_features = features.shape
        terms, normalises = self.buffer(affine), int(running is not None)
        statistics = terms if running is None else self.buffer(running)
        out, moments = torch.empty_like(features) if training else features, torch.empty_like(terms)
        sizes, measures = (n_cases * n_positions, n_features, normalises), normalises * training
        tiles = partial(n_tiles, normalise.normalise_rectify)
        grid = 1 if measures else tiles("ROWS", sizes[0]), tiles("FEATURES", n_features), n_members
        arrays = features, terms, statistics, out, moments
        self.forward.launch(normalise.normalise_rectify, grid, *arrays, *sizes, measures)

        def pullback(program: Program, upstream: Tensor) -> list[Tensor]:
            found = [torch.empty_like(features), torch.empty_like(terms)]
            kernel = normalise.normalise_rectify_gradient
            grid = 1, n_tiles(kernel, "FEATURES", n_features), n_members
            program.launch(kernel, grid, features, terms, out, moments, upstream, *found, *sizes)
            return found

        if training:
            self.on_the_way_back(pullback, affine)
        return out

    def convolve_max(self, features: Tensor, weight: Tensor) -> Tensor:
        n_members, n_cases, n_positions, n_in = features.shape
        check_weight(weight, n_members, n_positions, n_in)
        weights, (_, n_taps, n_out, _) = self.buffer(weight), weight.shape
        n_places, sizes = n_positions - n_taps + 1, (n_cases, n_positions, n_taps, n_out, n_in)
        # Not by the number of cases, or a series' result would depend on the size of its batch.
        n_shares = -(-n_taps * n_in // _TERMS_PER_SHARE) if self._training else 1
        out = sums = features.new_empty(n_members, n_cases, 1, n_out)
        winners = torch.zeros_like(out, dtype=torch.int32)
        if n_shares * n_places > 1:
            sums = features.new_empty(n_members, n_shares, n_cases, n_places, n_out)
        tiles = partial(n_tiles, dense.products)
        grid = tiles("ROWS", n_cases * n_places), tiles("OUT", n_out), n_members * n_shares
        self.forward.launch(dense.products, grid, features, weights, sums, *sizes, n_shares)
        if sums is not out:
            self.forward.launch(
                dense.keep_best,
                (n_tiles(dense.keep_best, "VALUES", n_cases * n_out), n_members),
                sums, out, winners, n_cases, n_places, n_out, n_shares,
            )  # fmt: skip

        def pullback(program: Program, upstream: Tensor) -> list[Tensor]:
            found = [torch.empty_like(features), torch.empty_like(weights)]
            tiles = partial(n_tiles, dense.gradients)
            n_tasks = n_positions * tiles("COLUMNS", n_cases) + n_taps * tiles("COLUMNS", n_out)
            arrays = features, weights, upstream, winners, *found
            program.launch(
                dense.gradients, (n_tasks, tiles("IN", n_in), n_members), *arrays, *sizes
            )
            return found

        self.on_the_way_back(pullback, weight)
        return out

    def finish(self, features: Tensor, bias: Tensor | None = None) -> Tensor:
        if bias is None:
            return features
        self.forward.add(features.add_, self.buffer(bias).mT[:, None])

        def pullback(program: Program, upstream: Tensor) -> list[Tensor]:
            gradient = torch.empty_like(bias)
            program.add(torch.sum, upstream, (1, 2), out=gradient[..., 0])
            return [upstream, gradient]

        self.on_the_way_back(pullback, bias)
        return features

    @classmethod
    def values_kept(cls, stage: LocalStage, n_filters: int, n_channels: int, n_slices: int) -> int:
        n_positions = stage.slice_length + n_slices * (1 + 2 * stage.pool_factor)
        return n_positions * (len(stage.branches) * n_filters + n_channels)

    @classmethod
    def steps(
        cls, stages: Stages, parameters: Sequence[Tensor], descent: Descent, cuda_graphs: bool
    ) -> Steps:
        return CudaSteps(cls(), stages, descent, cuda_graphs)

    @classmethod
    def accepts(cls, tensor: Tensor) -> bool:
        """Triton's interpreter runs the kernels on a CPU."""
        return tensor.dtype == torch.float32 and (tensor.is_cuda or knobs.runtime.interpret)


BACKEND = Cuda


@cache
def _table(stage: LocalStage, device: torch.device) -> Tensor:
    """What `kernels/local.py` reads. Kept for good, since a graph can neither upload nor own it."""
    rows: list[int] = []
    windows: list[int] = []
    n_earlier, n_sizes = 0, local.N_COLUMNS.value * len(stage.branches)
    for branch in stage.branches:
        rows += branch.rate, branch.n_folded_taps
        rows += branch.segments(stage.slice_length, stage.pool_factor)
        rows += branch.n_taps, n_earlier, len(branch.windows), n_sizes + len(windows)
        windows += branch.windows
        n_earlier += len(branch.windows) * branch.n_taps
    return torch.tensor(rows + windows, dtype=torch.int32, device=device)
