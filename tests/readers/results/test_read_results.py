"""Recognising result files, merging them, and reading arbitrary bytes without a crash."""

import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from triage.core.failure import InputError
from triage.readers.results import FORMATS, format_of, read_results

FAILED = '<testsuite><testcase name="t"><failure message="no">no</failure></testcase></testsuite>'
PASSED = '<testsuite><testcase name="t"/></testsuite>'
SAMPLES = [
    FAILED,
    "### Summary\nONNX Runtime raises `x` when executing test `m.C.test_a`\n### Environment\n",
    "| Test | Exit Status |\n|--|--|\n| tiny | setup |\n",
    "dev,name,batch_size,accuracy\nxpu,tiny,4,OOM\n",
]
FRAGMENTS = [
    *SAMPLES,
    *(
        "<testsuite>",
        "</testsuite>",
        "<testcase>",
        "</testcase>",
        "<failure>",
        "</failure>",
        "<error/>",
        "<skipped/>",
        "<flakyFailure>",
        "<stackTrace>",
        "<system-out>",
        "<![CDATA[",
        "]]>",
        "<!--",
        "-->",
        "&#0;",
        "&#xD800;",
        "&amp;",
        "<",
        ">",
        '"',
        "'",
        ",",
        ";",
        "|",
        "```",
        "\x00",
        "\x1b[0m",
        "\ufeff",
        "é",
        "name,float32",
        "Namespace(",
    ),
    *("\n", "\r\n", '<testcase name="', '<testsuite name="pytest" tests="1">', ' classname="a.B"'),
    *('<?xml encoding="shift_jis"?>', "\n### Full error stack\n", '  File "a", line 1, in f\n'),
]
pieces = st.one_of(st.sampled_from(FRAGMENTS).map(str.encode), st.binary(max_size=8))
contents = st.lists(pieces, max_size=25).map(b"".join)
seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)


def outcome(reader, *arguments):
    try:
        return reader(*arguments)
    except InputError as refusal:
        return str(refusal)


def test_formats_are_known_by_content(document):
    assert [format_of(document(sample)) for sample in SAMPLES] == list(FORMATS)


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_log_that_prints_results_is_a_log(document, sample):
    assert format_of(document(f"$ make test\nmake: *** Error 1\n{sample}", "job.txt")) is None


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("coverage.xml", '<?xml version="1.0"?><coverage/>'),
        ("notes.md", "### Summary\n| Test | Owner |\n"),
        ("sizes.csv", "name,size\na,1\n"),
        ("empty.xml", ""),
    ],
)
def test_other_files_are_not_results(document, name, text):
    assert format_of(document(text, name)) is None


def test_a_pass_in_another_file_is_no_retry(document):
    results = read_results([document(FAILED), document(PASSED), document(FAILED)])
    assert [failure.passed_on_retry for failure in results.failures] == [False]
    assert not results.passed


def test_a_retry_in_another_file_is_no_excuse(document):
    flaky = FAILED.replace("failure", "flakyFailure")
    results = read_results([document(flaky), document(FAILED)])
    assert [failure.passed_on_retry for failure in results.failures] == [False]


def test_a_refused_file_among_others_is_a_warning(document):
    results = read_results([document("<testsuite><testca", "cut.xml"), document(PASSED)])
    assert (results.passed, results.unreadable) == ({"t"}, ["cut.xml"])
    assert results.warnings[0].startswith("cut.xml: the XML is cut off")


@pytest.mark.slow
def test_junitparser_is_not_loaded_at_start_up():
    code = "import sys, triage.readers.results; print('junitparser' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@seeded
@given(start=st.sampled_from(["", "<testsuite>", *SAMPLES]), rest=contents)
def test_any_input_gives_results_or_a_refusal(document, start, rest):
    for form in FORMATS:
        results = outcome(form.read, document(start.encode() + rest))
        if isinstance(results, str):
            assert results
        else:
            assert all(failure.line for failure in results.failures + results.reports)


@pytest.mark.slow
@seeded
@given(start=st.sampled_from(SAMPLES), rest=contents, chunk=st.integers(1, 64))
def test_where_chunks_are_cut_changes_nothing(document, start, rest, chunk):
    # The padding carries the rest past the first refills of the buffer.
    content = start.encode() + b" \n" * 2030 + rest + b" \n" * 2100
    whole = outcome(read_results, [document(content)])
    assert outcome(read_results, [document(content, chunk=chunk)]) == whole


@pytest.mark.parametrize(
    "header", ["dev,name" + ",speedup" * 300, "| tests" + " | model-run" * 300]
)
def test_a_header_that_would_slow_every_row_is_refused(read, header):
    with pytest.raises(InputError, match="header on line 1 is past the limit of 2,000"):
        read(header + "\n")
