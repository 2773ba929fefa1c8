"""The finished cells of a search, kept on disk so that an interrupted search can go on."""

from collections import UserDict
from pathlib import Path
from time import perf_counter
from typing import Any

from mcnn.harness.files import read_json, write_json


class SearchCache(UserDict[str, Any]):
    """A mapping that saves itself on every change, along with the time spent so far."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        saved: Any = read_json(path) if path.exists() else {"seconds": 0.0, "cells": {}}
        self.path = path
        self.data = saved["cells"]
        self._start = perf_counter() - saved["seconds"]

    @property
    def seconds(self) -> float:
        """Time since this was opened, plus what earlier attempts spent on the cells it holds."""
        return perf_counter() - self._start

    def __setitem__(self, key: str, cell: Any) -> None:
        super().__setitem__(key, cell)
        self._save()

    def __delitem__(self, key: str) -> None:
        super().__delitem__(key)
        self._save()

    def _save(self) -> None:
        write_json(self.path, {"seconds": self.seconds, "cells": self.data})
