"""Read a dataset and deal it into a trial. A run and `mcnn inspect` share this, so they agree."""

from pathlib import Path
from typing import NamedTuple

from mcnn.data.datasets import is_archive_copy
from mcnn.data.files.source import errors_named
from mcnn.data.keys import Keys, Purpose
from mcnn.data.pairs import Dataset, find_splits, read_splits
from mcnn.data.reading import Reading
from mcnn.data.splits.trials import Trial, cross_validation, held_out_trial


class Undealt(NamedTuple):
    location: Path
    reading: Reading  # of the training file, where there are two
    splits: tuple[Dataset, Reading, Reading] | None = None
    is_archive_copy: bool = False

    def deal(self, cv: int, resample: int, independent: bool) -> Trial:
        # An archive's splits stay those of the published results.
        seek_overlaps = not (self.is_archive_copy or independent)
        with errors_named(str(self.location)):
            if self.splits:
                return held_out_trial(*self.splits, resample, seek_overlaps)
            return cross_validation(self.reading, cv, resample, seek_overlaps)


def read_undealt(asked: str, location: Path, keys: Keys, is_resample: bool) -> Undealt:
    from mcnn.data.reader import read  # pandas is slow to import, and a plan may need none.

    if not find_splits(location, keys):
        return Undealt(location, read(location, keys, Purpose(is_dealt=True)))
    data, train, test = read_splits(location, keys, is_resample)
    is_copy = is_archive_copy(asked, location, data) and not (
        train.cuts or keys.channels or keys.ignore_labels
    )
    return Undealt(location, train, (data, train, test), is_copy)
