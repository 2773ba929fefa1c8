"""How a user's runs differ from the reference results."""

from pathlib import Path

from mcnn.baselines.published import PAPER_DECIMALS
from mcnn.records.reading import all_records, read_records
from mcnn.report.columns import Column, pool_records
from mcnn.report.statistics import paired_test, to_units
from mcnn.report.wording import count, describe_test

_LARGEST_SHOWN = 3


def difference_from_reference(runs: Path, reference: Path) -> str:
    """A few lines for each model that both folders have on the same default splits."""
    if not (known := all_records(reference)):
        return f"There are no reference results in {reference} to compare with."
    references = pool_records([r for r in known if not r.is_regression])
    lines = []
    for column in pool_records([r for r in read_records(runs) if not r.is_regression]):
        # The reference's main column comes first, and stands in where none has equal settings.
        peers = [peer for peer in references if peer.model == column.model]
        equal = [peer for peer in peers if peer.settings == column.settings]
        if equal or (peers and column.main):
            lines += _describe(column, (equal or peers)[0])
    if not lines:
        return "These runs share no model and dataset with the reference results."
    return "\n".join(["Against the reference results:", *lines])


def _describe(column: Column, reference: Column) -> list[str]:
    ours, theirs = column.default_split["error"].align(reference.default_split["error"], "inner")
    if ours.empty:
        return []
    test = paired_test(to_units(ours, PAPER_DECIMALS), to_units(theirs, PAPER_DECIMALS))
    caveat = "" if column.changes == reference.changes else ", with other settings"
    lines = [
        f"  {column.name} on {count(len(ours), 'dataset')}{caveat}: mean error {ours.mean():.4f} "
        f"here, {theirs.mean():.4f} in the reference"
    ]
    if test.tie == len(ours):
        return [*lines, "    the same error on every dataset"]
    largest = (ours - theirs).abs().nlargest(min(_LARGEST_SHOWN, len(ours) - test.tie)).index
    gaps = ", ".join(f"{name} {ours[name]:.3f} against {theirs[name]:.3f}" for name in largest)
    return [*lines, f"    {describe_test(test)}", f"    furthest apart: {gaps}"]
