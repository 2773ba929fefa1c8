"""The statistics against scipy and brute force, on tables full of ties."""

from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from mcnn.report import statistics

quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)


def small_integers(shape, low=-4):
    return arrays(float, shape, elements=st.integers(low, 4), fill=st.nothing())


tables = small_integers(st.tuples(st.integers(1, 12), st.integers(3, 6)), low=0)


@pytest.mark.parametrize(
    ("ours", "printed"), [(1 / 3, 0.333), (0.1 + 0.2, 0.3), (1 / 16, 0.063), (0.5005, 0.501)]
)
def test_an_error_ties_with_its_printed_form(ours, printed):
    assert statistics.to_units(ours, 3) == statistics.to_units(printed, 3)


def test_identical_methods_tie_everywhere_with_p_of_one():
    assert statistics.paired_test([1.0, 2.0], [1.0, 2.0]) == statistics.PairedTest(0, 2, 0, 1, 1)
    assert statistics.friedman_p(statistics.rank_rows(np.ones((4, 3)))) == 1


def test_a_missing_cell_is_neither_a_win_a_tie_nor_a_rank():
    test = statistics.paired_test([1, np.nan, 5], [2, 3, 5])
    assert (test.better, test.tie, test.worse) == (1, 1, 0)
    np.testing.assert_array_equal(statistics.rank_rows([[7, np.nan, 2]]), [[2, np.nan, 1]])


def test_friedman_on_two_methods_is_the_sign_tests_approximation():
    ranks = np.array([[1.0, 2.0]] * 9 + [[2.0, 1.0]])
    assert statistics.friedman_p(ranks) == pytest.approx(stats.chi2.sf((9 - 1) ** 2 / 10, 1))


@quick
@given(small_integers(st.integers(1, 9)))
def test_wilcoxon_on_few_datasets_counts_every_assignment_of_signs(differences):
    kept = differences[differences != 0]
    ranks = stats.rankdata(abs(kept))
    sums = [abs(ranks @ np.array(signs)) for signs in product((-1, 1), repeat=len(kept))]
    expected = np.mean(np.array(sums) >= abs(ranks @ np.sign(kept)))
    assert statistics.wilcoxon_p(differences) == pytest.approx(expected)


@quick
@given(small_integers(st.integers(26, 60)))
def test_tests_on_many_datasets_match_scipy_in_either_direction(differences):
    differences[differences == 0] = 1
    test = statistics.paired_test(differences, 0)
    scipy_wilcoxon = stats.wilcoxon(differences, correction=True, method="approx")
    assert test.p_wilcoxon == pytest.approx(scipy_wilcoxon.pvalue, rel=1e-9, abs=0)
    assert test.p_binomial == pytest.approx(stats.binomtest(test.better, len(differences)).pvalue)
    mirrored = statistics.PairedTest(test.worse, 0, test.better, test.p_binomial, test.p_wilcoxon)
    assert statistics.paired_test(0, differences) == mirrored


@quick
@given(tables.filter(lambda table: np.ptp(table, axis=1).any()))
def test_friedman_matches_scipy(table):
    expected = stats.friedmanchisquare(*table.T).pvalue
    assert statistics.friedman_p(statistics.rank_rows(table)) == pytest.approx(expected)


@quick
@given(st.lists(st.integers(0, 300), min_size=1, max_size=8))
def test_holm_rejects_what_the_step_down_procedure_rejects(thousandths):
    p_values, alpha = np.array(thousandths) / 1000, 0.1001
    rejected = 0
    while rejected < len(p_values) and sorted(p_values)[rejected] < alpha / len(
        p_values[rejected:]
    ):
        rejected += 1
    found = p_values[statistics.holm(p_values) < alpha]
    assert sorted(found) == sorted(p_values)[:rejected]


@quick
@given(arrays(bool, (7, 7), elements=st.sampled_from([False, False, True]), fill=st.nothing()))
def test_groups_are_exactly_the_longest_runs_with_no_difference(upper):
    differs = np.triu(upper, 1) | np.triu(upper, 1).T
    clean = [
        (a, b) for a, b in combinations(range(7), 2) if not differs[a : b + 1, a : b + 1].any()
    ]
    longest = [(a, b) for a, b in clean if sum(c <= a and b <= d for c, d in clean) == 1]
    assert statistics.indistinct_groups(differs) == longest
