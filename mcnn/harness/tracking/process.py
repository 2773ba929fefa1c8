"""The tracker's child process: logs each folder named on standard input, until that closes."""

import json
import os
import sys
from pathlib import Path

from filelock import FileLock

from mcnn.harness.messages import describe_error
from mcnn.harness.tracking.store import Store
from mcnn.records.contents import DamagedFileError
from mcnn.records.format import RESULT
from mcnn.records.reading import check_files, read_record

MAX_FAILURES_IN_A_ROW = 3  # after which a dead server is not worth a time-out for every record
MAX_MESSAGE_LENGTH = 300


def serve(store_folder: Path, experiment: str) -> Exception | None:
    """Returns the last failure, if any folder could not be logged."""
    store_folder.mkdir(parents=True, exist_ok=True)
    # One writer at a time, so that two sweeps cannot both find a run missing and both create it.
    lock = FileLock(store_folder / ".lock")
    with lock:
        store = Store(store_folder, experiment)
    # Only now, since Store turns telemetry off.
    from mcnn.harness.tracking.runs import RunLogger, record_key

    logger = RunLogger(store.client, store.experiment_id)
    failure: Exception | None = None
    failures_in_a_row = 0
    for line in sys.stdin:
        kind, folder, unless_listed = json.loads(line)
        try:
            record = read_record(Path(folder, RESULT)) if kind == "record" else None
            if record and unless_listed and record_key(record) in store.listed:
                continue
            if record:
                check_files(record)
            with lock:
                if record:
                    logger.log_record(record)
                else:
                    logger.log_report(Path(folder))
                store.flush(record_key(record) if record else None)
            failures_in_a_row = 0
        except DamagedFileError as error:
            failure = error  # It says nothing of the server, so the other records go on.
        except Exception as error:
            failure, failures_in_a_row = error, failures_in_a_row + 1
            if failures_in_a_row == MAX_FAILURES_IN_A_ROW:
                break
    return failure


def main(store: str, experiment: str) -> None:
    try:
        failure = serve(Path(store).resolve(), experiment)
    except Exception as error:
        failure = error
    if failure:
        print(describe_error(failure)[:MAX_MESSAGE_LENGTH], flush=True)
    # Everything is committed, and the user would be waiting while MLflow's modules unload.
    os._exit(1 if failure else 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
