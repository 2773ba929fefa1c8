import csv

import pytest

from mcnn.data.archive import catalogue
from mcnn.errors import UserError


def test_groups():
    paper, development = catalogue.paper_datasets(), catalogue.development_datasets()
    assert (len(set(catalogue.all_datasets())), len(paper), len(development)) == (128, 44, 30)
    assert not set(paper) & set(development)


def test_every_name_resolves_to_itself_in_any_case():
    names = catalogue.all_datasets()
    assert [catalogue.resolve_name(name.upper()) for name in names] == names


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("Gun_Point", "GunPoint"),
        ("50words", "FiftyWords"),
        ("CinC_ECG_torso", "CinCECGTorso"),
        ("Lighting7", "Lightning7"),
        ("NonInvasiveFatalECG_Thorax2", "NonInvasiveFetalECGThorax2"),
        ("SonyAIBORobotSurface", "SonyAIBORobotSurface1"),
        ("SonyAIBORobotSurfaceII", "SonyAIBORobotSurface2"),
        ("uWaveGestureLibrary_X", "UWaveGestureLibraryX"),
        ("WordsSynonyms", "WordSynonyms"),
    ],
)
def test_2015_spellings(spelling, name):
    assert catalogue.resolve_name(spelling) == name


def test_agrees_with_the_archives_summary(shared):
    for row in csv.DictReader((shared / "published/archive.csv").read_text().splitlines()):
        entry = catalogue.resolve_entry(row["paper_name"] or row["dataset"])
        assert entry.name == row["dataset"]
        assert (entry.role == "paper") == (row["in_paper"] == "1")
        for field in ("zenodo_record", "n_train", "n_test", "n_classes", "length"):
            assert str(getattr(entry, field) or "Vary") == row[field]


@pytest.mark.parametrize(("typed", "advice"), [("Adaic", "Adiac"), ("pig", "PigCVP"), ("", "no ")])
def test_unknown_name_gets_the_nearest(typed, advice):
    with pytest.raises(UserError, match=advice):
        catalogue.resolve_name(typed)
