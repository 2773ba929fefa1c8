"""How large an input may be. The archives' largest file, of InsectWingbeat, has 734 MB."""

from mcnn.errors import UserError

MAX_BYTES = 2 * 2**30  # of one file, unpacked, or of one download
MAX_LINES = 1_000_000  # with a series in each
MAX_VALUES = 300_000_000  # in one array, padding included: 2.4 GB


def check_bytes(source: str, size: int, limit: int | None = None) -> None:
    if size > (limit := limit or MAX_BYTES):
        raise UserError(f"{source}: larger than the limit of {limit // 2**20} MiB a file")


def check_lines(source: str, count: int) -> None:
    if count > MAX_LINES:
        raise UserError(f"{source}: {count:,} lines, over the limit of {MAX_LINES:,}")


def check_values(source: str, n_series: int, length: int) -> None:
    if n_series * length > MAX_VALUES:
        raise UserError(
            f"{source}: {n_series:,} series padded to {length:,} points "
            f"are over the limit of {MAX_VALUES:,} values"
        )
