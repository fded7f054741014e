import pytest

from triage.core.failure import InputError
from triage.readers.results import format_of, read_results

TITLE = "Status report for run: nightly using mode:onnx todtype:default backend:rocm\n\n"
TABLE = """\
| tests        | model-run | onnx-import | torch-mlir | iree-compile | inference |
|:-------------|:----------|:------------|:-----------|:-------------|:----------|
| models/tiny  | passed    | passed      | notrun     | passed       | passed    |
| models/wide  | passed    | passed      | notrun     | passed       | mismatch  |
| models/deep  | passed    | passed      | notrun     | failed       | notrun    |
| models/later | notrun    | notrun      | notrun     | notrun       | notrun    |
"""
SUMMARY = """\
## Passing Summary

**TOTAL TESTS = 3**
|Stage|# Passing|
|--|--|
| Setup | 3 |
## Test Run Detail
Test was run with the following arguments:
Namespace(device='hip', backend='rocm', mode='cl-onnx-iree')

| Test | Exit Status | Mean Benchmark Time (ms) | Notes |
|--|--|--|--|
| tiny | PASS | None | |
| wide | Numerics | None | |
| deep | compilation | None | |
"""


def test_a_status_report(read):
    results = read(TITLE + TABLE)
    assert [(f.test, f.errors, f.error_type, f.line_number) for f in results.failures] == [
        ("models/wide[onnx-rocm]", ("wide: inference mismatch",), "inference", 6),
        ("models/deep[onnx-rocm]", ("deep: iree-compile failed",), "iree-compile", 7),
    ]
    assert results.passed == {"models/tiny[onnx-rocm]"}


def test_a_summary(read):
    results = read(SUMMARY)
    assert [f.line for f in results.failures] == [
        "wide: Numerics mismatch",
        "deep: compilation failed",
    ]
    assert results.passed == {"tiny[cl-onnx-iree-rocm-hip]"}


@pytest.mark.parametrize("kind", ["Time (in seconds) report", "Summary (time in seconds)"])
def test_reports_of_times_are_known_and_yield_nothing(read, document, kind):
    text = TITLE.replace("Status report", kind) + TABLE.replace("passed", "1.5")
    assert format_of(document(text))
    assert (read(text).failures, read(text).passed) == ([], set())


def test_each_mode_is_its_own_test_and_repeated_rows_count_once(document):
    texts = [TABLE, TITLE + TABLE, TITLE + TABLE, TITLE.replace(":onnx", ":turbine") + TABLE]
    results = read_results([document(text) for text in texts])
    assert [f.test for f in results.failures if "wide" in f.line] == [
        "models/wide[onnx-rocm]",
        "models/wide[turbine-rocm]",
    ]


def test_the_folder_names_the_run_where_no_title_does(read):
    results = read(TABLE, "2024-08-01/ci_reports_onnx/rocm/vision/statusreport.md")
    assert results.passed == {"models/tiny[onnx-rocm]"}


def test_a_row_that_is_cut_off_neither_passes_nor_fails(read):
    results = read(TITLE + TABLE[: TABLE.index("mismatch") + 3])
    assert (results.failures, len(results.passed), results.unreadable) == ([], 1, ["input"])


def test_a_report_without_rows_is_refused(read):
    with pytest.raises(InputError, match="no tests"):
        read(TITLE)
