"""The dialects of JUnit XML, and what counts as a retry."""

import subprocess
import sys

import pytest

from tests.support import diagnose_log

JAVA_STACK = "java.lang.AssertionError: sum\n\tat shop.CartTest.adds(CartTest.java:9)"
JAVA_FAILURE = f"<failure>{JAVA_STACK}</failure>"
GO = '<properties><property name="go.version" value="1.22"/></properties>'

PYTEST_MODULE = """
import os
import pytest

attempts = []

@pytest.fixture
def leaky():
    yield
    raise OSError("left open")

class TestLoad:
    @pytest.mark.parametrize("name", ["a.b", "c"])
    def test_name(self, name):
        assert name == "c"

@pytest.mark.flaky(reruns=2)
def test_second_time():
    attempts.append(1)
    assert len(attempts) > 1

@pytest.mark.flaky(reruns=2)
def test_never():
    raise ValueError("\\x1b[31mno\\x1b[0m")

@pytest.mark.xfail
def test_known():
    assert False

@pytest.mark.skip
def test_skipped():
    pass

def test_twice_wrong(leaky):
    assert 1 == 2
"""


def suite(*cases, attributes='name="s"'):
    return f"<testsuite {attributes}>{''.join(cases)}</testsuite>"


def case(body="", name="adds", classname="shop.CartTest", extra=""):
    return f'<testcase name="{name}" classname="{classname}" {extra}>{body}</testcase>'


def retried(results):
    return [failure.passed_on_retry for failure in results.failures]


def run_pytest(folder, source, *options):
    (folder / "checks").mkdir()
    (folder / "checks" / "test_io.py").write_text(source)
    (folder / "pytest.ini").touch()
    command = [sys.executable, "-m", "pytest", "--junitxml=out.xml", *options]
    subprocess.run(command, cwd=folder, capture_output=True, check=False)
    return (folder / "out.xml").read_bytes()


@pytest.mark.parametrize("family", ["xunit1", "xunit2"])
@pytest.mark.slow
def test_reads_what_pytest_writes(read, tmp_path, family):
    results = read(run_pytest(tmp_path, PYTEST_MODULE, "-o", f"junit_family={family}"), "out.xml")
    module = "checks/test_io.py::"
    assert [(f.test, f.error_type, f.passed_on_retry) for f in results.failures] == [
        (module + "TestLoad::test_name[a.b]", "AssertionError", False),
        (module + "test_second_time", None, True),
        (module + "test_never", "ValueError", False),
        (module + "test_twice_wrong", "AssertionError", False),
        (module + "test_twice_wrong", "OSError", False),
    ]
    assert results.failures[2].line == "ValueError: no"
    assert results.passed == {module + "TestLoad::test_name[c]", module + "test_second_time"}
    assert results.expected_failures == {module + "test_known"}
    assert {(f.kind, f.document) for f in results.failures} == {("test", "out.xml")}
    assert not results.warnings


@pytest.mark.slow
def test_a_dead_worker_is_a_crash(read, tmp_path):
    source = "import os\ndef test_dies():\n    os._exit(1)\n"
    (failure,) = read(run_pytest(tmp_path, source, "-n1")).failures
    assert (failure.kind, failure.test) == ("crash", "checks/test_io.py::test_dies")
    assert "setup" not in failure.line


@pytest.mark.slow
def test_a_collection_error_is_named_for_its_file(read, tmp_path):
    (failure,) = read(run_pytest(tmp_path, "import absent_module\n")).failures
    assert (failure.test, failure.error_type) == ("checks/test_io.py", "ModuleNotFoundError")


@pytest.mark.slow
def test_a_test_that_pytest_ran_twice_is_not_flaky(read, tmp_path):
    results = read(run_pytest(tmp_path, "def test_ok(): pass", "--dist=each", "--tx=2*popen"))
    assert (results.failures, results.passed) == ([], {"checks/test_io.py::test_ok"})


@pytest.mark.parametrize(
    "xml",
    [
        suite(case(JAVA_FAILURE), case(JAVA_FAILURE), case(), case()),
        suite(case(f"<flakyFailure><stackTrace>{JAVA_STACK}</stackTrace></flakyFailure>")),
        suite(case('<failure type="flaky failure"/><flakyError>sum</flakyError>')),
        suite(GO, case("<failure>sum</failure>", "TestAdd"), case(name="TestAdd")),
    ],
    ids=["gradle", "surefire", "nextest", "gotestsum"],
)
def test_failing_and_then_passing_is_a_retry(read, xml):
    results = read(xml)
    assert retried(results) == [True]
    assert "sum" in results.failures[0].line


@pytest.mark.parametrize(
    "xml",
    [
        suite(case(), case(JAVA_FAILURE)),
        suite(case(JAVA_FAILURE), case(), case(JAVA_FAILURE)),
        suite(case(JAVA_FAILURE), case("<skipped/>")),
        suite(case(JAVA_FAILURE), case(classname="shop.TillTest")),
        f"<testsuites>{suite(case(JAVA_FAILURE))}{suite(case())}</testsuites>",
        suite(case(JAVA_FAILURE, "[1] true"), case(name="[1] true")),
        suite(case(JAVA_FAILURE), case(), attributes='xsi:schemaLocation="surefire-report.xsd"'),
        suite(case(f"<failure>{JAVA_STACK}\n\tat org.testng.A.b(A.java:1)</failure>"), case()),
        suite(case("<failure>Error: no\n    at f (a.js:1:1)</failure>"), case()),
        suite(case("<failure>no</failure>"), case(), attributes='name="pytest" tests="1"'),
        suite(case(f"{JAVA_FAILURE}<rerunFailure>{JAVA_STACK}</rerunFailure>")),
        suite(case(f"{JAVA_FAILURE}<flakyFailure>{JAVA_STACK}</flakyFailure>")),
        suite(case(JAVA_FAILURE), case()).removesuffix("</testcase></testsuite>"),
    ],
    ids=[
        "passed first",
        "failed last",
        "skipped",
        "another class",
        "another suite",
        "display name",
        "surefire",
        "testng",
        "jest namesakes",
        "pytest",
        "every rerun failed",
        "final failure",
        "cut off",
    ],
)
def test_what_only_looks_like_a_retry_is_a_failure(read, xml):
    results = read(xml)
    assert retried(results) == [False]
    assert results.failures[0].test not in results.passed


def test_the_errors_before_a_pass_keep_their_order_and_lines(read):
    body = (
        "\n<flakyError>OSError: first</flakyError><rerun>KeyError: second</rerun>"
        "\n<flakyFailure>ValueError: third</flakyFailure>"
    )
    failures = read(suite(case(body))).failures
    assert [(f.error_type, f.line_number, f.passed_on_retry) for f in failures] == [
        ("OSError", 2, True),
        ("KeyError", 2, True),
        ("ValueError", 3, True),
    ]


def test_subtests_give_one_failure_for_each_kind_of_error(read):
    errors = [
        "RuntimeError: CUDA out of memory. Tried to allocate 2 GiB",
        "RuntimeError: CUDA out of memory. Tried to allocate 4 GiB",
        "RuntimeError: shapes cannot be multiplied",
        "AssertionError: red is not green",
        "AssertionError: blue is not green",
    ]
    children = "".join(f"<failure>E   {error}</failure>" for error in errors)
    results = read(suite(case(children + '<failure message="contains 5 failed subtests"/>')))
    assert [failure.line for failure in results.failures] == [errors[0], errors[2], errors[3]]


def test_output_is_ignored_when_the_error_has_a_message(read):
    output = "<system-out>MemoryError: out of memory</system-out>"
    (failure,) = read(suite(case(JAVA_FAILURE + output), output)).failures
    assert failure.errors == ("java.lang.AssertionError: sum",)


def test_output_is_used_when_the_error_has_no_message(read):
    output = "<system-out>starting\nValueError: bad shape</system-out>"
    ctest = suite(case('<failure message=""/>' + output))
    bazel = suite(case('<error message="exited with error code 1"/>'), output)
    assert [read(xml).failures[0].line for xml in (ctest, bazel)] == ["ValueError: bad shape"] * 2


def test_rules_see_only_the_last_line_of_output_without_errors(read):
    output = "<system-out>Connection refused, will retry\nconnected\nwrong sum</system-out>"
    (failure,) = read(suite(case("<failure/>" + output))).failures
    assert failure.errors == ("wrong sum",)


def test_rules_do_not_see_an_error_after_which_the_test_went_on(read):
    output = "<system-out>MemoryError: no room\n" + "smaller batch\n" * 5 + "wrong sum</system-out>"
    (failure,) = read(suite(case("<failure/>" + output))).failures
    assert failure.errors == ("wrong sum",)


def test_source_is_told_from_the_error_after_reindenting(read):
    body = "\n    def test_oom():\n    &gt; check()\n    E ValueError: no\n"
    (failure,) = read(suite(case(f"<failure>{body}</failure>"))).failures
    assert failure.errors == ("ValueError: no",)


def test_ctest_fails_a_test_that_could_not_start(read):
    def not_run(name, why):
        return case(f'<skipped message="{why}"/>', name, name, 'status="notrun"')

    results = read(
        suite(
            not_run("unbuilt", "Unable to find executable"),
            not_run("no_gpu", "SKIP_RETURN_CODE=77"),
            case("", "off", "off", 'status="disabled"'),
        )
    )
    assert ([f.test for f in results.failures], results.passed) == (["unbuilt"], set())


def test_the_line_is_the_error_and_not_its_location(read):
    xml = suite(case('\n<failure message="a.cc:3"><![CDATA[a.cc:3\nx &lt; 2 <b>]]></failure>'))
    (failure,) = read(xml).failures
    assert (failure.line, failure.line_number) == ("x &lt; 2 <b>", 3)
    assert failure.details["location"] == "a.cc:3"


def test_a_go_parent_follows_its_subtests_unless_it_has_its_own_error(read):
    bodies = {"TestA": "", "TestA/x": "no", "TestB": "wrong too", "TestB/x": "no"}
    cases = (case(f'<failure message="Failed">{b}</failure>', n) for n, b in bodies.items())
    failures = read(suite(GO, *cases)).failures
    assert [failure.has_subtests for failure in failures] == [True, False, False, False]


def test_errors_outside_a_named_test_are_kept_without_a_name(read):
    results = read(suite('<testcase time="0"/><error message="no database"/>'))
    assert [(f.test, f.line) for f in results.failures] == [(None, "no database")]
    assert not results.passed


def test_a_header_that_counts_unlisted_failures_is_not_a_pass(read):
    assert read(suite(case(), attributes='failures="2"')).unreadable == ["input"]


@pytest.mark.parametrize("classname", ["shop.CartTest", ""])
def test_an_error_in_a_case_without_a_name_fails_the_job(document, classname):
    xml = suite(case(), case(JAVA_FAILURE, name="", classname=classname))
    job = diagnose_log(None, artifacts=[document(xml, "TEST-a.xml")])
    assert (job.outcome, job.worst.failure.test) == ("real", classname or None)
