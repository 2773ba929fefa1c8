"""Inputs are matched by name and index wherever they have them, or refused."""

import numpy as np
import pandas as pd
import pytest
from mcnn.baselines.neighbours import EuclideanClassifier
from sklearn.base import clone
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import mcnn
from mcnn.errors import UserError

N, LENGTH = 20, 24
IDS = [f"s{case}" for case in range(N)]
RNG = np.random.default_rng(0)
ORDER = RNG.permutation(N)
Y = RNG.permutation(N) % 2
X = 0.2 * RNG.normal(size=(N, 3, LENGTH))
X[np.arange(N), Y] += np.sin(np.arange(LENGTH) / 2)  # The class is the channel with the wave.
RAGGED = [series[:, : LENGTH - case % 4] for case, series in enumerate(X)]


def frames(series=X, order="xyz"):
    return [pd.DataFrame(values.T, columns=list("xyz"))[list(order)] for values in series]


def stacked(series=X, order="xyz", ids=IDS):
    return pd.concat(frames(series, order), keys=ids)


def nested(series=X, order="xyz"):
    return pd.DataFrame({name: [frame[name] for frame in frames(series)] for name in order})


def timed(series=X, order="xyz"):
    dated = (f.set_axis(pd.date_range("2026", periods=len(f))) for f in frames(series, order))
    return [frame.sample(frac=1, random_state=0) for frame in dated]


def time_by_time(*given):
    frame = stacked(*given, ids=range(N))
    return frame.iloc[np.argsort(frame.index.get_level_values(1), kind="stable")]


def table(index=IDS):
    return pd.DataFrame(X[:, 0] - X[:, 1], index=index)


def nearest(X, y=Y):
    return EuclideanClassifier().fit(X, y)


FORMS = {
    "sktime's list": frames,
    "aeon's list": lambda *given: [frame.T for frame in frames(*given)],
    "shuffled times": timed,
    "series of frames": lambda *given: pd.Series(frames(*given), dtype=object),
    "lists of series": lambda *given: [[f[name] for name in f] for f in frames(*given)],
    "case and time": stacked,
    "time by time": time_by_time,
    "hierarchy": lambda *given: stacked(*given, ids=[(case // 5, case % 5) for case in range(N)]),
    "nested": nested,
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("series", [X, RAGGED], ids=["equal", "unequal"])
def test_each_form_gives_the_same_series_and_channels_go_by_name(form, series):
    model = nearest(form(series, "xyz"))
    np.testing.assert_allclose(model.series_, nearest(series).series_, atol=1e-6)
    assert model.predict(form(series, "yxz")).tolist() == Y.tolist()
    assert model.score(series, Y) == 1
    with pytest.raises(UserError, match="channels x, z, where x, y, z are expected"):
        model.predict(form(series, "xz"))


def test_frames_of_one_list_are_matched_to_each_other():
    mixed = frames()[:10] + frames(order="zyx")[10:]
    np.testing.assert_array_equal(nearest(mixed).series_, nearest(X).series_)
    with pytest.raises(UserError, match=r"series 19 .* channels x, y, w"):
        nearest([*frames()[:-1], frames()[-1].rename(columns={"z": "w"})])
    assert nearest([pd.DataFrame(series) for series in X]).score(mixed, Y) == 1
    numbered = [frame.set_axis(["xyz".index(name) for name in frame], axis=1) for frame in mixed]
    with pytest.raises(UserError, match="channels_last"):
        nearest(numbered)
    found = EuclideanClassifier(channels_last=True).fit(numbered, Y).series_
    np.testing.assert_array_equal(found, nearest(X).series_)


def test_numbered_cases_are_ids():
    assert nearest(stacked(ids=range(N)), pd.Series(Y).iloc[ORDER]).labels_.tolist() == Y.tolist()


def test_a_list_of_series_goes_by_its_times_or_names():
    rows = [row for _, row in table().add_prefix("t").iterrows()]
    expected = nearest(X[:, 0] - X[:, 1]).series_
    for given in (
        [frame.x - frame.y for frame in timed()],
        rows[:1] + [row[::-1] for row in rows[1:]],
    ):
        np.testing.assert_array_equal(nearest(given).series_, expected)


def test_aeons_own_conversions_are_read_as_aeon_means_them():
    convert = pytest.importorskip("aeon.utils.conversion").convert_collection
    for form in "pd-multiindex", "df-list":
        np.testing.assert_array_equal(nearest(convert(X, form)).series_, nearest(X).series_)


@pytest.mark.parametrize("ids", [IDS, range(N)])
def test_shuffled_rows_need_labels_by_case(ids):
    shuffled, y = stacked(RAGGED, ids=ids).sample(frac=1, random_state=0), pd.Series(Y, ids)
    model = nearest(shuffled, y)
    assert model.score(RAGGED, Y) == model.score(shuffled, y) == 1
    assert model.predict(shuffled).tolist() == y.sort_index().tolist()
    with pytest.raises(UserError, match="rows are shuffled"):
        nearest(shuffled)


@pytest.mark.parametrize(
    "model",
    [mcnn.MCNNPlusRegressor(), mcnn.MCNNClassifier(n_filters=4, max_steps=5, calibrate=False)],
    ids=lambda model: type(model).__name__,
)
def test_labels_weights_and_groups_follow_the_index_and_names_are_saved(model, tmp_path):
    given = {"y": Y, "sample_weight": 1 + np.arange(N) % 3, "groups": np.arange(N) // 4}
    moved = {name: pd.Series(values, IDS).iloc[ORDER] for name, values in given.items()}
    plain = clone(model).fit(X, **given)
    clone(model).fit(stacked(), **moved).save(tmp_path / "model")
    loaded = mcnn.load_model(tmp_path / "model")
    np.testing.assert_allclose(loaded.predict(frames(order="zxy")), plain.predict(X), atol=1e-5)
    del given["groups"], moved["groups"]
    assert loaded.score(stacked(), **moved) == pytest.approx(plain.score(X, **given), abs=1e-5)


@pytest.mark.parametrize(
    ("index", "y"),
    [
        (IDS, pd.Series(Y, IDS).iloc[ORDER]),
        (ORDER + 100, pd.Series(Y, ORDER + 100).sort_index()),
        (IDS, pd.Series(Y)),
        (range(1, N + 1), pd.Series(Y)),
        (range(N), pd.Series(Y, 2 * ORDER)),
        ([*range(10)] * 2, pd.Series(Y, [*range(10)] * 2)),
        ([*range(10)] * 2, pd.Series(Y)),
        (pd.MultiIndex.from_product([range(4), range(5)], names=["subject", "trial"]), Y),
    ],
)
def test_a_tables_labels_are_found(index, y):
    model = nearest(table(index), y)
    assert model.labels_.tolist() == Y.tolist()
    assert model.score(table(index), y) == 1


@pytest.mark.parametrize(
    ("index", "y_index"),
    [(IDS, IDS), (IDS, None), (range(1, N + 1), None), (None, 2 * ORDER), ([*range(10)] * 2,) * 2],
)
def test_scikit_learns_splits_keep_working(index, y_index):
    frame, y = table(index), pd.Series(Y, y_index)
    model = make_pipeline(FunctionTransformer(), EuclideanClassifier())
    assert cross_val_score(model, frame, y, cv=2, error_score="raise").min() == 1
    X_train, X_test, y_train, y_test = train_test_split(frame, y, random_state=0)
    assert model.fit(X_train, y_train).score(X_test, y_test) == 1


@pytest.mark.parametrize(
    ("given", "y", "message"),
    [
        (table(), pd.Series(Y, [*IDS[:-1], "other"]), "only one holds 'other'"),
        (table(range(100, 120)), pd.Series(Y, ORDER + 101), "only one holds 100"),
        (table(ORDER), pd.Series(Y), "index .* may mean nothing"),
        (table(None), pd.Series(Y, ORDER), "index .* may mean nothing"),
        (table(["a", "b"] * 10), pd.Series(Y, ["b", "a"] * 10), "repeats"),
        (stacked(), Y.repeat(LENGTH), "y has a value for each row"),
        (stacked().iloc[::-1], Y, "rows are shuffled"),
        (stacked().rename(index=str, level=1), Y, "no time as text"),
        ([frame[:2] for frame in frames()], Y, "either axis"),
        (stacked(ids=range(N)), pd.Series(Y, ORDER + 1), "only one holds 0"),
        (stacked().rename_axis(["case", "channel"]), Y, "last level is 'channel'"),
        (stacked(), Y[1:], "20 series but y has 19"),
        (stacked(ids=[*range(10)] * 2), Y, r"holds \(0, 0\) more than once"),
        (stacked().assign(site="a"), Y, "'site' of X does not hold numbers"),
        (stacked().assign(label=Y.repeat(LENGTH)), pd.Series(Y, name="label"), "which is y"),
        (nested().assign(age=30), Y, "one of 'age' does not"),
        (nested().assign(z=nested(RAGGED).z), Y, "different times or lengths"),
        ([*frames()[:-1], X[-1].T], Y, "mixes data frames"),
    ],
)
def test_what_cannot_be_matched_is_refused(given, y, message):
    with pytest.raises(UserError, match=message):
        nearest(given, y)
