"""The SQLite file of the local store: making it, and mending it after its folder has moved."""

import sqlite3
from contextlib import closing
from pathlib import Path

from mcnn.files import remove_partial_files, replacing

DATABASE = "mlflow.db"
# Relative, and used from inside the store's folder, since a URL would mangle "?" and "%" in a path.
LOCAL_URI = f"sqlite:///{DATABASE}"
ARTIFACTS = "artifacts"
VIEW_TAG = "mlflow.sharedViewState.mcnn"
_LOCATIONS = {"experiments": "artifact_location", "runs": "artifact_uri"}


def create_database() -> None:
    """In the working directory, and under another name first.

    MLflow cannot open a database whose migrations were cut short.
    """
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    remove_partial_files(Path())
    with replacing(Path(DATABASE)) as partial:
        store = SqlAlchemyStore(f"sqlite:///{partial}", Path(ARTIFACTS).resolve().as_uri())
        store.engine.dispose()  # Windows cannot rename a file that is open.


def follow_move(folder: Path) -> None:
    """MLflow names artifacts by absolute path, and would recreate the folder where it was."""
    here = (folder.resolve() / ARTIFACTS).as_uri()
    with closing(sqlite3.connect(folder / DATABASE, timeout=30)) as database, database:
        query = "select distinct artifact_location from experiments"
        for (old,) in database.execute(query).fetchall():
            if old != here and old.startswith("file:") and old.endswith(f"/{ARTIFACTS}"):
                for table, column in _LOCATIONS.items():
                    rest = f"substr({column}, length(:old) + 1)"
                    update = f"update {table} set {column} = :here || {rest}"
                    paths = {"here": here, "old": old}
                    database.execute(f"{update} where instr({column}, :old) = 1", paths)


def latest_experiment(folder: Path) -> tuple[int, bool]:
    """The id of the one with the newest run, and whether it has our view of the runs."""
    with closing(sqlite3.connect(folder / DATABASE, timeout=30)) as database:
        newest = (
            "select experiment_id from runs where lifecycle_stage = 'active' order by end_time desc"
        )
        [number] = database.execute(newest).fetchone() or [0]
        tag = "select 1 from experiment_tags where experiment_id = ? and key = ?"
        return number, bool(database.execute(tag, (number, VIEW_TAG)).fetchone())


def defer_flushes() -> None:
    """MLflow commits three times for each child run, and waiting for the disk would dominate."""
    from sqlalchemy import Engine, event

    event.listen(Engine, "connect", lambda sqlite, _: sqlite.execute("PRAGMA synchronous = OFF"))
