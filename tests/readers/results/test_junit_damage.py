"""JUnit files that are not well-formed, or are very large."""

import tracemalloc

import pytest

from triage.core.document import Document
from triage.core.failure import InputError
from triage.readers.results import read_results, stream
from triage.readers.results.junit import markup, outcomes

PASSING = '<testcase name="ok"/>'
FAILING = '<testcase name="bad"><failure>ValueError: café</failure></testcase>'
REPORT = f"<testsuite>{PASSING}{FAILING}</testsuite>"


def declared(encoding):
    return f'<?xml version="1.0" encoding="{encoding}"?>{REPORT}'


@pytest.mark.parametrize(
    "content",
    [
        declared("ISO-8859-1").encode("latin-1"),
        declared("UTF-16"),
        declared("us-ascii"),
        declared("no-such-encoding"),
        declared("zlib"),
        declared("idna"),
        "\ufeff\r\n" + declared("utf-8"),
        "Picked up JAVA_TOOL_OPTIONS: -Xmx1g\n" + REPORT + "\ndone",
        f"<!DOCTYPE testsuite SYSTEM 'junit.dtd'><!-- {FAILING.replace('bad', 'old')} -->{REPORT}",
        f"<testsuite>{PASSING}</testsuite><?xml version='1.0'?><testsuite>{FAILING}</testsuite>",
        REPORT.replace("café", "\x1b[31mcaf\x00é&#27;[0m"),
        REPORT.replace("<failure>", "<system-out>a & b <init> ]]></system-out><failure>"),
        REPORT.replace("<failure>", "<system-out><![CDATA[<!ENTITY x>]]></system-out><failure>"),
        REPORT.replace("<t", "<j:t").replace("</t", "</j:t"),
        "<testsuite>" * 20_000 + REPORT + "</testsuite>" * 20_000,
    ],
    ids=lambda content: ascii(content[:50]),
)
def test_gives_the_same_as_a_clean_file(read, content):
    results = read(content, "report.xml")
    assert [(f.test, f.line) for f in results.failures] == [("bad", "ValueError: café")]
    assert (results.passed, results.warnings) == ({"ok"}, [])


def test_invalid_bytes_are_replaced(read):
    assert read(REPORT.encode("latin-1")).failures[0].line == "ValueError: caf\ufffd"


@pytest.mark.parametrize(
    "content",
    [
        REPORT[: REPORT.index("</failure>")],
        REPORT.replace("</failure>", ""),
        REPORT.replace(PASSING, '<testcase name="ok">'),
        REPORT.replace("<failure>", '<failure message="ValueError: "café"">'),
    ],
)
def test_a_failure_is_saved_from_a_damaged_file(read, content):
    results = read(content)
    assert [failure.test for failure in results.failures] == ["bad"]
    assert results.unreadable == ["input"]
    assert "XML" in results.warnings[0]


def test_no_cut_makes_a_failed_run_look_clean(read):
    for end in range(len("<testsuite"), len(REPORT)):
        try:
            results = read(REPORT[:end])
        except InputError as refusal:
            assert "no test result could be saved" in str(refusal)
        else:
            assert results.unreadable
            assert "bad" not in results.passed


def test_endless_nesting_is_refused(read):
    with pytest.raises(InputError, match="nest deeper"):
        read("<testsuite>" * 100_000)


def test_entity_declarations_are_refused(read):
    with pytest.raises(InputError, match="entities"):
        read(f'<?xml version="1.0"?><!DOCTYPE a [<!ENTITY x "y">]>{REPORT}')


@pytest.mark.parametrize(
    ("module", "limit", "value"),
    [(outcomes, "MAX_CASES", 5), (markup, "MAX_TAGS", 9), (stream, "MAX_BYTES", 100_000)],
)
def test_what_came_before_a_limit_is_kept(read, monkeypatch, module, limit, value):
    monkeypatch.setattr(module, limit, value)
    results = read(f"<testsuite>{FAILING}{PASSING * 10_000}</testsuite>", chunk=10_000)
    assert (len(results.failures), results.unreadable) == (1, ["input"])
    assert "limit" in results.warnings[0]


def test_huge_attributes_and_texts_are_not_held_in_memory():
    def chunks():
        filler = [b"0.25, 0.5, 0.75,\n" * 60_000] * 20
        yield b'<testsuite><testcase name="bad"><failure message="'
        yield from filler
        yield b'"><![CDATA['
        yield from filler
        yield b"E   ValueError: at the end]]></failure></testcase></testsuite>"

    tracemalloc.start()
    results = read_results([Document("big.xml", chunks)])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert results.failures[0].line == "ValueError: at the end"
    assert peak < 15_000_000
