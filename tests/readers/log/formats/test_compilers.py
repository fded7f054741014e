"""Compilers and linkers."""

import pytest

from tests.readers.log.formats.helpers import read, sample, summaries, verdicts


@pytest.mark.parametrize(
    ("name", "cause", "headline"),
    [
        ("gcc", "build", "bad.c:2:10: error: ‘count’ undeclared"),
        ("gcc_include", "build", "fatal error: zstd_missing.h: No such file"),
        ("ld_undefined", "build", "undefined reference to `area(int)'"),
        ("ld_library", "build", "cannot find -lnosuch"),
        ("nvcc", "build", 'k.cu(2): error: identifier "idx" is undefined'),
        ("nvcc_arch", "build", "Unsupported gpu architecture"),
        ("javac", "build", "Bad.java:2: error: cannot find symbol"),
        ("rustc", "build", "error[E0308]: mismatched types"),
        ("clippy", "lint", "error: unneeded `return` statement"),
        ("tsc", "build", "t.ts(1,7): error TS2322"),
        ("msvc", "build", "error C2065: 'count'"),
        ("msvc_link", "build", "error LNK2019"),
        ("swiftc", "build", "cannot find 'count' in scope"),
        ("apple_linker", "build", "Undefined symbols for architecture"),
    ],
)
def test_the_error_is_the_headline(name, cause, headline):
    [(test, verdict, line)] = summaries(read(sample(name)))

    assert (test, verdict) == (None, f"real/{cause}")
    assert headline in line


def test_quoted_source_excuses_nothing():
    output = sample("gcc").replace("return count + 1;", 'puts("No space left on device" + count);')

    assert verdicts(read(output)) == [(None, "real/build")]


def test_warnings_are_not_the_reason():
    warning = sample("gcc").replace("error:", "warning:").replace("bad.c", "old.c")

    assert summaries(read(warning + sample("ld_library"))) == summaries(read(sample("ld_library")))
