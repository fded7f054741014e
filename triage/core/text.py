"""Decode the text files that users write: settings, rules, labels and CODEOWNERS."""

# Code page 437, of the Windows console, has a character for every byte. So one of these always
# fits, and a stray byte in a comment does not cost the user the whole file.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp437"]


def decode_text(content: bytes) -> str:
    """Return the text of a file in UTF-8, UTF-16 or Windows-1252, without its byte-order mark."""
    # Imported here because most commands read no such file, and should not pay for the import.
    from charset_normalizer import from_bytes

    # With no sample to score (chunk_size=0), the first encoding that fits wins. The library's
    # scores misjudge short files: they take the UTF-8 of "€" for Windows-1252.
    matches = from_bytes(
        content, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    return str(matches[0])
