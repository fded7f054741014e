"""How much one PATH may hold. Past these, an input is refused with a message."""

MB = 1 << 20
GB = 1 << 30

MAX_FILE_BYTES = 4 * GB
"""One log or result file, unpacked."""

MAX_SPOOLED_BYTES = 16 * GB
"""All that one PATH may put in temporary storage."""

MAX_RATIO = 500
"""Real logs compress 100:1 and generated ones 300:1. Bombs near deflate's limit of 1,032:1."""

RATIO_APPLIES_FROM = 32 * MB
"""Anything smaller is harmless, however well it compresses."""

COMPOUND_RATIO_APPLIES_FROM = 512 * MB
"""The same for all layers of an archive together, whose ratios multiply."""

MAX_MEMBERS = 50_000
"""Files and folders, those of nested archives included."""

MAX_NESTING = 4
"""Layers of zip and gzip around a file."""

MAX_JOBS = 5_000
"""Jobs in one file of `gh run view --log` output."""


def is_bomb(packed: int, unpacked: int) -> bool:
    return unpacked > RATIO_APPLIES_FROM and unpacked > packed * MAX_RATIO


def in_words(size: int) -> str:
    return f"{size / GB:g} GB" if size >= GB else f"{size / MB:g} MB"
