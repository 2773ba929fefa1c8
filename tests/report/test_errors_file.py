"""Tables of errors as people and spreadsheets save them."""

import pandas as pd
import pytest

from mcnn.errors import UserError
from mcnn.report import errors_file

CLEAN = "dataset,A,B\nAdiac,0.231,0.22\nBeef,0.367,0.2\nCBF,0.002,\n"


@pytest.fixture
def read(tmp_path):
    def read(content, *args, **options):
        path = tmp_path / "errors.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return errors_file.read_errors(path, *args, **options)

    return read


SAVED_AS = {
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "semicolons, decimal commas": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
    "quoted commas": 'dataset,A,B\nAdiac,"0,231","0,22"\nBeef,"0,367","0,2"\nCBF,"0,002",\n',
    "tabs": CLEAN.replace(",", "\t"),
    "spaces and blank rows": CLEAN.replace(",", " , ").replace("\n", "\n,,\n\n"),
    "title and footnote": f"My results,,\n\n{CLEAN}* one seed,,\n",
    "empty outer columns": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "no heading over the names": CLEAN.removeprefix("dataset"),
    "percentages": "dataset,A,B\nAdiac,23.1%,22%\nBeef,36.7 %,20%\nCBF,0.2%,n/a\n",
    "exponents": CLEAN.replace("0.002,", "2E-03,#N/A"),
    "summary rows": f"{CLEAN}Average,0.2,0.21\n#best,1,2\nrank mean,1.7,1\n",
    "units row": CLEAN.replace("B\n", "B\n,(error),(error)\n"),
    "row numbers": ",dataset,A,B\n0,Adiac,0.231,0.22\n1,Beef,0.367,0.2\n2,CBF,0.002,\n",
    "names last, with remarks": "A,B,set,Note\n.231,.22,Adiac,ok\n.367,.2,Beef,\n.002,,CBF,\n",
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_saved_forms_give_the_clean_files_table(read, form):
    table = read(SAVED_AS[form])
    pd.testing.assert_frame_equal(table.errors, read(CLEAN).errors)
    assert (table.decimals, table.counted) == (3, ["Adiac", "Beef"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no errors found"),
        ("dataset,A,B\n", "no errors found"),
        (CLEAN.split("\n", 1)[1], "line 1 holds errors, but no line above it names the methods"),
        ("A,B,C\n0.1,0.2,0.3\n", "line 2 has no dataset name"),
        ("dataset,A\nAdiac,0.1\n", "two methods or more"),
        ("dataset,A,B\nAdiac,0.1,\nBeef,,0.2\n", "no dataset has a value for enough methods"),
        (CLEAN.replace("0.367", "inf"), "line 3: 'inf' under A"),
        (CLEAN.replace("0.367", "-0.1"), "line 3: '-0.1' under A"),
        (CLEAN.replace("0.367,0.2", "0.3 ± 0.1,0.2 ± 0.1"), "line 3: '0.3 ± 0.1' under A"),
        (CLEAN.replace("0.367,", ""), "line 3 has fewer cells"),
        (CLEAN.replace("0.367", "0,367"), "line 3 has '0.2' in a column with no method name"),
        (CLEAN.replace("0.367", '"1,367"'), "line 3: is the comma in 1,367 a decimal mark"),
        ("dataset,A,B\nAdiac,23%,22\n", "line 2: 22 has no % sign"),
        (CLEAN.replace("CBF", "Beef"), "lines 3 and 4 are both for 'Beef'"),
        (CLEAN.replace("A,B", "A,A"), "names the method 'A' 2 times"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(UserError, match=rf"errors\.csv: .*{cause}"):
        read(content)


def test_size_limits(read):
    with pytest.raises(UserError, match="limit is 5 MB"):
        read(b"0" * (errors_file.MAX_BYTES + 1))
    with pytest.raises(UserError, match="limit is 1000 datasets"):
        read("dataset,A,B\n" + "".join(f"d{row},0.1,0.2\n" for row in range(1001)))


def test_what_is_passed_over_is_named(read):
    assert read(f"{CLEAN}Average,0.2,0.21\n").notes == ["Line 5 is not read as a dataset: Average"]


def test_errors_tie_at_the_precision_of_the_coarsest_column(read):
    content = f"dataset,mine,printed\nBeef,{1 / 3},0.333\nFish,0.1,0.2\n"
    assert read(content, "mine").tests.at["printed", "tie"] == 1
    assert read(content, "mine", decimals=6).tests.at["printed", "tie"] == 0
    assert read("dataset,A,B\nBeef,0.12341,0.12342\n").tests.at["B", "worse"] == 1


def test_the_control_is_the_one_named_or_mcnn_or_the_best(read):
    assert read(CLEAN, "a").control == "A"
    assert read(CLEAN.replace(",A,", ",MCNN,")).control == "MCNN"
    assert read(CLEAN).control == "B"
    with pytest.raises(UserError, match="--control C is not among its methods: A, B"):
        read(CLEAN, "C")


def test_accuracies_are_pointed_out_and_converted_on_request(read):
    content = "dataset,A,B\nAdiac,0.9,0.8\n"
    assert "--accuracies" in read(content).notes[0]
    assert read(content, accuracies=True).errors.loc["Adiac"].tolist() == pytest.approx([0.1, 0.2])


def test_incomplete_rows_are_ranked_unless_dropped(read):
    content = "dataset,A,B,C\nAdiac,0.1,0.2,0.3\nBeef,,0.2,0.1\n"
    assert read(content).standings["n_datasets"].to_dict() == {"A": 1, "B": 2, "C": 2}
    assert read(content, drop_incomplete=True).counted == ["Adiac"]
