from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from mcnn import read_series
from mcnn.data import limits
from mcnn.errors import UserError

X = [[0.5, -1.25, 3.0], [2.5, 0.75, 4.0], [1.5, 8.0, -0.25]]
CLEAN = "1,0.5,-1.25,3\n2,2.5,0.75,4\n1,1.5,8,-0.25\n"
BARE = "0.5,-1.25,3\n2.5,0.75,4\n1.5,8,-0.25\n"
LABEL_LAST = "0.5,-1.25,3,1\n2.5,0.75,4,2\n1.5,8,-0.25,1\n"
WORDS = "up,0.5,-1.25,3\ndown,2.5,0.75,4\nup,1.5,8,-0.25\n"
TS = "@problemName x\n@equalLength true\n@classLabel true 1 2\n@data\n"
ARFF = "@relation x\n" + "@attribute 'a b' numeric\n" * 3

quick = settings(
    max_examples=100,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


def each_line(template, text=CLEAN):
    lines = text.splitlines()
    return "".join(template.format(line, index=index) + "\n" for index, line in enumerate(lines))


SAME_AS_CLEAN = {
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "blank lines": "\n \n" + CLEAN.replace("\n", "\n\n") + ",,,\n",
    "comments": "# made by hand\n" + CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": each_line('"{}"').replace(",", '","').replace(".", ","),
    "spaces after commas": CLEAN.replace(",", ", "),
    "spaces round commas": CLEAN.replace(",", " , "),
    "trailing separators": each_line("{},,"),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "float labels": CLEAN.replace("1,", "1.0,", 1).replace("\n2,", "\n2e+00,"),
    "header": "label,t1,t2,t3\n" + CLEAN,
    "header without a label name": "V1,V2,V3,V4\n" + CLEAN,
    "header of times": "Class,0.1,0.25,0.3\n" + CLEAN,
    "header of counts": "species,0,1,2\n" + CLEAN,
    "title": "My data,,,\n\nlabel,a,b,c\n" + CLEAN,
    "pandas index": ",label,0,1,2\n" + each_line("{index},{}"),
    "labels as the pandas index": ",0,1,2\n" + CLEAN,
    "label last": "0,1,2,target\n" + LABEL_LAST,
    "odd name last": "t0,t1,t2,outcome\n" + LABEL_LAST,
    "extra columns": "subject,label,t1,t2,t3,notes\n" + each_line("7,{},checked"),
    "ts": TS + "0.5,-1.25,3:1\n2.5,0.75,4:2\n1.5,8,-0.25:1",
    "ts with a preamble": "Made by hand\n" + TS + "0.5,-1.25,3:1\n2.5,0.75,4:2\n1.5,8,-0.25:1",
    "ts without @classLabel": "@data\n0.5,-1.25,3:1\n2.5,0.75,4:2\n1.5,8,-0.25:1",
    "a name on two lines": '"the\nlabel",t1,t2,t3\n' + CLEAN,
    "label last, no header": LABEL_LAST,
    "arff": ARFF + "@attribute c {1,2}\n@DATA\n" + LABEL_LAST.replace(",2\n", ",'2'\n"),
}


@pytest.mark.parametrize("variant", SAME_AS_CLEAN)
def test_files_as_people_save_them(write, variant):
    found_X, found_y = read_series(write(SAME_AS_CLEAN[variant]))
    assert_array_equal(found_X, X)
    assert found_y.tolist() == [1, 2, 1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n\n", "is empty"),
        ("label,a,b\n", "no series"),
        ("1\n2\n", "line 1: the series has no values"),
        (CLEAN.encode("utf-16"), "line 1: not UTF-8"),
        (CLEAN.replace("0.75", "inf"), "line 2: column '3' is infinite"),
        (CLEAN.replace("0.5", "O.5"), "line 1: column '2' holds 'O.5', not a number"),
        ("0,1,2,3\n" + CLEAN, "line 1: cannot tell"),
        ("kind,400,450,500\n" + WORDS, "line 1: cannot tell"),
        ("kind,400,450,720\n" + CLEAN, "line 1: cannot tell"),
        ("label,a,b\n" + CLEAN, "line 2: 4 cells, but the header on line 1 names 3"),
        ("label,t1,t10,t2\n" + CLEAN, "out of order"),
        (
            "who,what,t1,t2,t3\n" + each_line("{index},{}").replace("2,1,", "1,1,"),
            "'who' or 'what' could be the label",
        ),
        (WORDS + "Total,4.5,7.5,6.75\n", "line 4: a 'total' row"),
        (CLEAN + "spread,1,2,4\n", "line 4: the label 'spread' is the only one"),
        ('"two\nlines,1,2\n', "line 1: a quote is not closed"),
        ("1\t1,234\t17\n2\t2,500\t9\n", "line 1: .*'1,234'.* thousands separators"),
        ("1;1.234,5;17\n2;2,5;9\n", "line 1: .* one decimal mark"),
        (TS, "line 4: the file ends before any series"),
        (TS + "1,2:1\n1,2", "line 6: no ':label'"),
        (TS + "1,2:1\n1:2", "line 6: 1 values where the first series has 2"),
        (TS + "1,2:1\n1,2:3,4:2", "line 6: 2 channels"),
        ("@timeStamps true\n" + TS + "(0,1):1", "no column of numbers varies"),
        ("@classLabel false\n@data\n1,2", "declares no labels"),
        (ARFF + "@attribute c {1}\n@data\n1,2,1", "line 7: 2 values where the header declares 3"),
        (ARFF + "@data\n{0 1}", "sparse"),
    ],
)
def test_bad_files_name_the_file_line_and_cause(write, content, message):
    with pytest.raises(UserError, match=rf"Mine_TRAIN\.csv.*{message}"):
        read_series(write(content))


@pytest.mark.parametrize(("path", "cause"), [("absent.csv", "cannot be read"), (".", "no file")])
def test_unreadable_path(tmp_path, path, cause):
    with pytest.raises(UserError, match=cause):
        read_series(tmp_path / path)


@pytest.mark.parametrize("first", ["up", "rare", "target", "#1", "NA", "sit, down", "café"])
def test_a_first_row_with_a_text_label_is_kept(write, first):
    _, y = read_series(write(f'"{first}",3,1,2\n{WORDS}'))
    assert y.tolist() == [first, "up", "down", "up"]


def test_missing_values_and_unequal_lengths(write):
    found, _ = read_series(write("1,1,,3,4\n2,?,NA,NaN,5\n1,7,8\n2,9\n"))
    gap = np.nan
    assert_array_equal(
        found, [[1, gap, 3, 4], [gap, gap, gap, 5], [7, 8, gap, gap], [9, gap, gap, gap]]
    )


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (CLEAN + "2,0.5\n", "line 4: 1 values where every other series has 3"),
        (WORDS.replace("up", "Up", 1), "'Up' and 'up' count as two classes"),
        ("label,lag3,lag2,lag1\n" + CLEAN, "count down"),
        (CLEAN + ",0.5,1,2\n", "left out 1 series with no label"),
        (SAME_AS_CLEAN["title"], "left out the title 'My data'"),
        (SAME_AS_CLEAN["extra columns"], "left out column 'notes'"),
    ],
)
def test_doubtful_files_are_read_with_a_warning(write, caplog, content, warning):
    read_series(write(content))
    assert warning in caplog.text


@pytest.mark.parametrize(
    ("content", "options", "y"),
    [
        (CLEAN, {"labels": "auto", "n_timepoints": 3}, [1, 2, 1]),
        (BARE, {"labels": "auto", "n_timepoints": 3}, None),
        ("t1,t2,t3\n" + BARE, {"labels": "auto", "n_timepoints": 3}, None),
        (WORDS, {"labels": "auto"}, ["up", "down", "up"]),
        (SAME_AS_CLEAN["label last"], {"labels": "auto"}, [1, 2, 1]),
        (SAME_AS_CLEAN["ts"], {"labels": "auto"}, [1, 2, 1]),
        (ARFF + "@data\n" + BARE, {"labels": "auto"}, None),
        (ARFF + "@attribute c {1}\n@data\n" + each_line("{},?", BARE), {"labels": "auto"}, None),
        (BARE, {"labels": False}, None),
        (SAME_AS_CLEAN["header"], {"labels": False}, None),
        (SAME_AS_CLEAN["ts"], {"labels": False}, None),
    ],
)
def test_files_with_or_without_labels(write, content, options, y):
    found_X, found_y = read_series(write(content), **options)
    assert_array_equal(found_X, X)
    assert_array_equal(found_y, y)


@pytest.mark.parametrize("n_timepoints", [None, 10])
def test_uncertain_labels_name_the_option(write, n_timepoints):
    with pytest.raises(UserError, match="--labels or --no-labels"):
        read_series(write(CLEAN), labels="auto", n_timepoints=n_timepoints)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_LINES", "MAX_VALUES"])
def test_size_limits(write, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(UserError, match="limit"):
        read_series(write(CLEAN))


series = st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=6)
cases = st.lists(st.tuples(st.integers(-5, 10**17), series), min_size=1, max_size=5)


@quick
@given(cases, st.sampled_from([",", ";", "\t", "  ", "|", "ts"]), st.sampled_from(["\n", "\r\n"]))
@example(
    cases=[(0, [0, 0.0]), (1, [0, 0.5]), (-1, [0, 0.5]), (2, [1, 0.5])], style=",", newline="\n"
)
def test_any_series_survive_any_format(write, cases, style, newline):
    if style == "ts":
        lines = ["@classLabel true", "@data"]
        lines += [f"{','.join(map(repr, values))}:{label}" for label, values in cases]
    else:
        lines = [style.join(map(repr, [label, *values])) for label, values in cases]
    found_X, found_y = read_series(write(newline.join(lines)))
    assert found_y.tolist() == [label for label, _ in cases]
    assert [row[~np.isnan(row)].tolist() for row in found_X] == [values for _, values in cases]


@quick
@given(
    st.sampled_from(sorted(SAME_AS_CLEAN.values())),
    st.integers(0, 120),
    st.integers(0, 30),
    st.text(',;:\t\n "@#?.-e019x\0', max_size=6),
)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(write, content, start, cut, noise):
    with suppress(UserError):
        found_X, found_y = read_series(write(content[:start] + noise + content[start + cut :]))
        assert len(found_X) == len(found_y) > 0
        assert not np.isinf(found_X).any()
