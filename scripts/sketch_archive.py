"""Write mcnn/data/archive/copies.csv from the archive datasets in MCNN_DATA_DIR."""

from contextlib import suppress

import numpy as np

from mcnn.data.archive import copies
from mcnn.data.archive.catalogue import archive_datasets
from mcnn.data.datasets import load_dataset
from mcnn.data.splits.trials import fingerprint
from mcnn.errors import UserError
from mcnn.files import write_text


def main() -> None:
    lines = ["name,fingerprint,sketch"]
    for name in [name for kind in ("ucr", "uea", "tser") for name in archive_datasets(kind)]:
        with suppress(UserError):
            dataset = load_dataset(name, offline=True)
            # The archive has these in several versions, padded or interpolated.
            if not any(np.isnan(X).any() for X in (dataset.X_train, dataset.X_test)):
                numbers = " ".join(f"{number:.6f}" for number in copies.sketch(dataset))
                lines.append(f"{name},{fingerprint(dataset)},{numbers}")
    write_text(copies.TABLE, "\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
