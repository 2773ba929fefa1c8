"""Fit the wide model of MCNN+: many small ridge heads, weighted by their held-out scores."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import nnls
from tqdm import tqdm

from mcnn.models.plus import recipe
from mcnn.models.plus.banks import Bank
from mcnn.models.plus.channels import telling_channels
from mcnn.models.plus.heads import Fitted, Training, fit_band, fit_likeness, fit_values
from mcnn.models.plus.ridge import Cases
from mcnn.models.plus.threads import in_threads
from mcnn.models.plus.views import PADDED, RESIZED, Readings
from mcnn.models.plus.wide import Part, WideModel


class Stack(NamedTuple):
    model: WideModel
    head_weights: dict[str, dict[str, float]]  # by view and pooling
    judges: np.ndarray  # rows
    held_out: np.ndarray  # the model's scores for those, from fits without them


def fit_wide(
    readings: Readings, cases: Cases, can_judge: np.ndarray, rng: np.random.Generator, verbose: bool
) -> Stack:
    """`can_judge` is False for the cases whose held-out scores say nothing of a head."""
    mean = np.average(cases.targets, axis=0, weights=cases.weights)
    cases, order = cases._replace(targets=cases.targets - mean), rng.permutation(len(can_judge))
    batches = np.split(order, range(recipe.N_JUDGES, len(order), recipe.N_JUDGES))
    screened = order[: recipe.N_SCREENED_CASES]
    n_channels = readings[RESIZED].shape[1]
    trainings = [Training(readings, cases, batches, np.full(n_channels, 1 / n_channels))]
    if (few := telling_channels(readings[RESIZED][screened], cases.take(screened))) is not None:
        trainings.append(trainings[0]._replace(shares=few))
    fitted = fit_parts(trainings, rng, verbose)

    solutions = [fit for part in fitted for head in part.heads for fit in head.solutions]
    judges = batches[0][can_judge[batches[0]]]
    held_out = np.array([fit.held_out[can_judge[batches[0]]] for fit in solutions])
    [weights] = in_threads([partial(stack_heads, held_out, cases.take(judges))])
    intercept = mean + np.einsum("h,ho->o", weights, [fit.intercept for fit in solutions])
    parts, head_weights = combine(fitted, weights)
    [scores] = in_threads([partial(_cross_stack, held_out, cases.take(judges))])
    return Stack(WideModel(parts, intercept), head_weights, judges, mean + scores)


def stack_heads(held_out: np.ndarray, cases: Cases) -> np.ndarray:
    """The non-negative weights under which (head, case, output) scores best fit the targets."""
    weights = _least_squares(held_out, cases)
    # Huber's loss, by reweighting. A few extreme targets would otherwise choose the heads.
    for _ in range(2 if cases.are_real_valued and len(cases.targets) else 0):
        gaps = np.abs(weights @ held_out[..., 0] - cases.targets[:, 0]) + 1e-9
        trust = np.minimum(1, recipe.OUTLYING * np.sqrt(np.square(gaps).mean()) / gaps)
        weights = _least_squares(held_out, cases._replace(weights=trust * cases.weights))
    return weights


def _cross_stack(held_out: np.ndarray, cases: Cases) -> np.ndarray:
    """Stacked scores whose weights have not seen them either. Others would be too sure."""
    folds = cases.folds if cases.folds.any() else np.arange(len(cases.folds)) % recipe.N_FOLDS
    scores = np.zeros(cases.targets.shape)
    for fold in np.unique(folds):
        weights = stack_heads(held_out[:, folds != fold], cases.take(folds != fold))
        scores[folds == fold] = np.tensordot(weights, held_out[:, folds == fold], 1)
    return scores


def _least_squares(held_out: np.ndarray, cases: Cases) -> np.ndarray:
    n_heads, roots = len(held_out), np.sqrt(cases.weights)[:, None]
    design, prior = (
        (roots * held_out).reshape(n_heads, cases.targets.size),
        recipe.EQUAL_WEIGHT_PRIOR**2,
    )
    # The normal equations make the problem no larger than the number of heads.
    factor = np.linalg.cholesky(design @ design.T + prior * np.eye(n_heads))
    right = design @ (roots * cases.targets).ravel() + prior / n_heads
    return nnls(factor.T, np.linalg.solve(factor, right), maxiter=30 * n_heads)[0]


def fit_parts(trainings: list[Training], rng: np.random.Generator, verbose: bool) -> list[Fitted]:
    bands = [partial(fit_band, band=band) for band in range(recipe.N_BANDS)]
    plan: list[tuple[Callable[..., Fitted], str]] = [
        *product([fit_likeness], recipe.LIKENESS_VIEWS),
        *product(bands, recipe.BANK_VIEWS),
        *product([fit_values], recipe.VALUE_VIEWS),
    ]
    if PADDED in trainings[0].readings:
        plan += [(fit, f"{PADDED} {view}") for fit, view in plan]
    jobs = [partial(fit, training, view) for fit, view in plan for training in trainings]
    with tqdm(total=len(jobs), desc="Banks", unit="part", disable=not verbose) as bar:

        def run(job: Callable[..., Fitted], own_rng: np.random.Generator) -> Fitted:
            fitted = job(own_rng)
            bar.update()
            return fitted

        # A generator for each, so that the result does not depend on the number of threads.
        pairs = zip(jobs, rng.spawn(len(jobs)), strict=True)
        return in_threads([partial(run, *pair) for pair in pairs])


def combine(
    fitted: Sequence[Fitted], weights: np.ndarray
) -> tuple[list[Part], dict[str, dict[str, float]]]:
    """One linear map for each view's bank, and for each other part that earned any weight."""
    head_weights: dict[str, Any] = defaultdict(lambda: defaultdict(float))
    parts: list[Part] = []
    bands: dict[str, list[Part]] = defaultdict(list)
    remaining = iter(weights.tolist())
    for view, extractor, heads in fitted:
        centre = np.concatenate([head.centre for head in heads], axis=-1)
        coefficients = np.zeros((len(heads[0].solutions[0].intercept), *centre.shape), np.float32)
        for head in heads:
            for fit, weight in zip(head.solutions, remaining, strict=False):
                head_weights[view][head.name] += weight
                if weight:
                    own = coefficients[..., head.columns]
                    own += weight * fit.coefficients.T.reshape(own.shape)
        part = Part(view, extractor, centre, coefficients.reshape(len(coefficients), -1))
        if coefficients.any() or not parts:
            (bands[view] if isinstance(extractor, Bank) else parts).append(part)
    parts += map(_joined, bands.values())
    return parts, {view: dict(own) for view, own in head_weights.items()}


def _joined(bands: list[Part]) -> Part:
    views, banks, centres, coefficients = zip(*bands, strict=True)
    bank = Bank(*map(np.concatenate, zip(*banks, strict=True)))
    return Part(views[0], bank, np.concatenate(centres), np.hstack(coefficients))
