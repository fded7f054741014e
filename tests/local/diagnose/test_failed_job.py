"""The order of tests, and the seeds, that a job's files show."""

import pytest

from tests.support import document, github_log, step
from triage.core.document import JobFiles
from triage.local.diagnose.failed_job import read_failed_job

A, B, C = "t/test_a.py::test_a[x] y]", "t/test_b.py::TestB::test_b", "t/test_c.py::test_c"
IT = "t/test_c.py::test_it"
START = "=== test session starts ===\n"
END = f"=== short test summary info ===\nFAILED {IT} - assert 0\n=== 1 failed in 1.0s ===\n"


@pytest.mark.parametrize(
    ("output", "before"),
    [
        (f"{B} PASSED [ 1%]\n{A} PASSED [ 2%]\n{IT} FAILED [ 3%]\n{C} PASSED", [B, A]),
        (f"{B} printed this\nPASSED\n{IT} \nFAILED", [B]),
        (f"{A}\n{B} \n[gw0] [ 1%] PASSED {A} \n[gw1] PASSED {B}@db \n[gw1] FAILED {IT} ", [B]),
        ("t/test_b.py .    [ 50%]\nt/test_c.py .F   [100%]", [B, C]),
        (f"{A} PASSED\n{IT} PASSED\n=== 2 passed in 1.0s ===\n{START}{B} PASSED\n{IT} FAILED", [B]),
        ("test_b.py::TestB::test_b PASSED\ngone.py::test PASSED\ntest_c.py::test_it FAILED", [B]),
        (f"..F.   [100%]\n=== warnings summary ===\n{B}\n{IT}", None),
    ],
    ids=["-v", "-sv", "xdist", "files", "two sessions", "another folder", "-q"],
)
def test_the_tests_before_it_in_a_log(output, before):
    log = document(github_log(step("pytest", f"{START}{output}\n{END}", 1)))
    assert read_failed_job("", JobFiles(log=log)).tests_before(IT, [A, B, C, IT]) == before


def test_a_junit_file_gives_the_order_and_a_recorded_seed():
    xml = """<testsuite name="pytest">
        <properties><property name="randomly_seed" value="42"/>
        <property name="PYTHONHASHSEED" value="$(id)"/></properties>
        <testcase classname="t.test_b.TestB" name="test_b"/>
        <testcase classname="t.test_a" name="test_a[x] y]"></testcase>
        <testcase classname="t.test_c" name="test_it"><failure message="assert 0"/></testcase>
    </testsuite>"""
    job = read_failed_job("", JobFiles(artifacts=[document(xml, "junit.xml")]))
    assert job.tests_before(IT, [A, B, C, IT]) == [B, A]
    assert job.seeds_of(IT) == {"randomly_seed": "42"}
