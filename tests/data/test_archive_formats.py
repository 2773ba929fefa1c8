import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mcnn import load_dataset, read_series


@pytest.mark.parametrize(
    "file",
    [
        "2015_comma/CBF_TRAIN",
        "2018_tsv/CBF_TRAIN.tsv",
        "2018_tsv/GunPoint_TRAIN.tsv",
        "arff/GunPoint_TRAIN.arff",
        "arff/ItalyPowerDemand_TRAIN.arff",
        "missing_values/DodgerLoopGame_TRAIN.ts",
        "old_space/CBF_TRAIN",
        "old_space/Gun_Point_TRAIN",
        "ts/CBF_TRAIN.ts",
        "ts/GunPoint_TRAIN.ts",
        "tsc_txt/GunPoint_TRAIN.txt",
        "variable_length/PickupGestureWiimoteZ_TRAIN.ts",
        "variable_length/PickupGestureWiimoteZ_TRAIN.tsv",
    ],
)
def test_every_format_gives_the_2018_numbers(shared, file):
    path = shared / "formats" / file
    expected = load_dataset(path.stem.removesuffix("_TRAIN"), data_dir=shared / "ucr")
    X, y = read_series(path)
    assert_allclose(X, expected.X_train, rtol=1e-4, atol=1e-6)  # some formats keep five digits
    assert_array_equal(y, expected.y_train, strict=True)


def test_ts_reader_agrees_with_aeon(shared):
    aeon = pytest.importorskip("aeon.datasets")
    paths = sorted((shared / "formats").glob("*/*.ts"))
    assert len(paths) == 5
    for path in paths:
        X, y = read_series(path)
        expected_X, expected_y = aeon.load_from_ts_file(str(path))
        assert_array_equal(y.astype(str), expected_y)
        for series, expected in zip(X, expected_X, strict=True):
            inside, padding = np.split(np.atleast_2d(series), [expected.shape[1]], axis=1)
            assert_array_equal(inside, expected)
            assert np.isnan(padding).all()
