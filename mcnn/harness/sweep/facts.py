"""What a sweep learned of its datasets, kept so that resuming need not read them again."""

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import mcnn.data
from mcnn.errors import UserError
from mcnn.files import read_json, write_json
from mcnn.harness.config import RunConfig
from mcnn.harness.loading import DatasetFacts, file_stamps, load_data, locate_data
from mcnn.harness.messages import describe_error
from mcnn.records.format import checksum

_FILE = ".datasets.json"


class KnownFacts:
    """An entry holds only while its files, its settings and the reader's code are untouched."""

    def __init__(self, out: Path) -> None:
        self._path, self._has_news = out / _FILE, False
        self._reader = checksum(b"".join(map(Path.read_bytes, _reader_files())))
        self._stamps: dict[str, str] = {}
        self._failures: dict[str, str] = {}
        self._facts: dict[str, DatasetFacts] = {}
        with suppress(OSError, ValueError, TypeError, KeyError):
            self._facts = {
                k: DatasetFacts(**f) for k, f in read_json(self._path)[self._reader].items()
            }

    def of(self, config: RunConfig) -> DatasetFacts | str:
        """Or why the dataset cannot be read."""
        source = json.dumps([config.dataset, vars(config.data), config.cv])
        if source in self._failures:
            return self._failures[source]
        try:
            if source not in self._stamps:
                self._stamps[source] = checksum(
                    (source + file_stamps(locate_data(config), config.data.labels_file)).encode()
                )
        except (UserError, OSError) as error:
            return self._failures.setdefault(source, describe_error(error))
        key = f"{self._stamps[source]} {config.resample}"
        if key not in self._facts and key not in self._failures:
            try:
                self._facts[key], self._has_news = load_data(config)[1], True
            except (UserError, OSError) as error:
                self._failures[key] = describe_error(error)
        return self._failures.get(key) or self._facts[key]

    def save(self) -> None:
        if self._has_news:
            with suppress(OSError):  # It only saves time.
                self._path.parent.mkdir(parents=True, exist_ok=True)
                write_json(
                    self._path, {self._reader: {k: asdict(f) for k, f in self._facts.items()}}
                )


def _reader_files() -> list[Path]:
    folder = Path(mcnn.data.__file__).parent
    return sorted(
        [*folder.rglob("*.py"), *folder.rglob("*.csv"), folder.parent / "harness/loading.py"]
    )
