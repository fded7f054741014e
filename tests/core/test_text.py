import codecs

import pytest

from triage.core.text import decode_text

TEXTS = ["", "a", "€", "×", "é", "“x”", "# Größe\r\nlabels: [café]\r\n", "a: 1\n" * 5000 + "# é"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", TEXTS, ids=range(len(TEXTS)))
def test_short_long_and_empty_files_decode_exactly(text, encoding):
    assert decode_text(text.encode(encoding)) == text


def test_big_endian_utf16():
    assert decode_text(codecs.BOM_UTF16_BE + "› 日本語".encode("utf-16-be")) == "› 日本語"


def test_an_encoding_named_in_the_file_is_ignored():
    text = "# coding: cp1252\nlabels: [café]"
    assert decode_text(text.encode()) == text


@pytest.mark.parametrize("stray", [b"\xff", b"\xe9", b"\x81"])
def test_a_stray_byte_leaves_the_rest_readable(stray):
    comment, setting = decode_text(b"# " + stray + b"\ncomment: false").split("\n")
    assert comment.isprintable()
    assert setting == "comment: false"
