"""The size limits for one input: a file, folder or archive. Past them, it is refused."""

from triage.core.failure import InputError

MB = 1 << 20
GB = 1 << 30

MAX_FILE_BYTES = 4 * GB
"""The unpacked size of one log or result file."""
MAX_SPOOLED_BYTES = 16 * GB
"""The temporary storage that one input may use."""
MAX_RATIO = 500
"""Real logs compress 100:1 and generated ones 300:1. Zip bombs come near deflate's 1,032:1."""
RATIO_APPLIES_FROM = 32 * MB
"""Content that unpacks to less than this is harmless, however well it compresses."""
COMPOUND_RATIO_APPLIES_FROM = 512 * MB
"""The same threshold for all layers of nested archives together, whose ratios multiply."""
MAX_MEMBERS = 50_000
"""The number of files and folders, including those in nested archives."""
MAX_NESTING = 4
"""The number of zip and gzip layers around a file."""
MAX_JOBS = 5_000
"""The number of jobs in one file of `gh run view --log` output."""


class TooManyFilesError(InputError):
    """Refuses the whole input, not just the nested archive in which the limit was passed."""

    def __init__(self) -> None:
        super().__init__(f"too many files: the limit is {MAX_MEMBERS:,}")


def check_file_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"too large: the limit for one file is {format_size(MAX_FILE_BYTES)}")


def is_bomb(packed_size: int, unpacked_size: int) -> bool:
    return unpacked_size > RATIO_APPLIES_FROM and unpacked_size > packed_size * MAX_RATIO


def format_size(size: int) -> str:
    return f"{size / GB:g} GB" if size >= GB else f"{size / MB:g} MB"
