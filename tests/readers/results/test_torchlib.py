import pytest

from triage.core.failure import Frame
from triage.readers.results import format_of

METHOD = "test_output_match_opinfo__nn_pad_cpu_int32"
TEST = f"tests.function_libs.torch_lib.ops_test.TestOpsCPU.{METHOD}"
ERROR = (
    "[ONNXRuntimeError] : 2 : INVALID_ARGUMENT : Non-zero status code returned while running "
    "Pad node. Name:'n1' Status Message: `pads` is too short"
)
FRAMES = '  File "ops_test_common.py", line 12, in run\n    raise error\n'


def reproduction(error=ERROR, test=TEST, script="N = 1"):
    return f"""
### Summary

ONNX Runtime raises `{error}` when executing test `{test}` in ONNX Script `TorchLib`.

```bash
python -m pytest onnxscript/tests/function_libs/torch_lib/ops_test.py -k {METHOD}
```

### To reproduce

```python
{script}
```

### Full error stack

```
{error}
{FRAMES}
```

### The ONNX model text for visualization

```
main_graph (int32[2] x) => (int32[4] z)
{{
   [n0] pads = Constant <value_ints: ints = [1]> ()
   [n1] y = Pad (x, pads)
   z = Abs (y)
}}
Rank (input) => (rank)
{{
   rank = Size (input)
}}
```

### Environment

```
onnx==1.17.0
onnxruntime==1.20.1
numpy==2.1.0
torch==2.5.1
```
"""


MISMATCH = f"""### Summary

The output of ONNX Runtime does not match that of PyTorch when executing test
`{TEST}`, `sample 3` in ONNX Script `TorchLib`.

### Inputs

### Full error stack

```
Tensor-likes are not close!

Mismatched elements: 1 / 4 (25.0%)
{FRAMES}
```
"""


def test_a_reproduction_report_does_not_count_as_a_failure(read):
    results = read(reproduction(), "error_reports/pad.md")
    (report,) = results.reports
    assert not results.failures
    assert (report.test, report.kind, report.line) == (TEST, "test", ERROR)
    assert report.frames == (Frame("ops_test_common.py", "run", 12),)
    assert report.details == {
        "op": "Pad",
        "opinfo": "nn_pad",
        "status": "INVALID_ARGUMENT",
        "versions": "onnx 1.17.0, onnxruntime 1.20.1, torch 2.5.1",
        "reproduce": "CREATE_REPRODUCTION_REPORT=1 python -m pytest "
        f"tests/function_libs/torch_lib/ops_test.py -k {METHOD}",
        "report": "pad.md",
    }


def test_an_empty_error_is_a_crash_known_by_its_main_graph(read):
    (report,) = read(reproduction(error="")).reports
    assert (report.kind, report.details["op"]) == ("crash", "Abs, Pad")


@pytest.mark.parametrize("heading", ["### Full", "###\u00a0Full", "\x1b[32m### Full"])
def test_a_mismatch_report(read, heading):
    (report,) = read(MISMATCH.replace("### Full", heading)).reports
    assert report.errors == ("Tensor-likes are not close!", "Mismatched elements: 1 / 4 (25.0%)")
    assert (report.test, report.kind, report.details["sample"]) == (TEST, "test", "3")


@pytest.mark.parametrize(
    "text",
    [
        reproduction().replace("\n", "\r\n"),
        "This began with the nightly build.\n" + reproduction(),
        reproduction().replace(f"`{ERROR}`", "an error about padding"),
        reproduction().replace("### Summary", ""),
        reproduction().partition("### To reproduce")[0],
        reproduction(error=ERROR + "\nsecond line"),
        reproduction() + MISMATCH,
        reproduction(script="0.5, 0.25,\n" * 500_000),
    ],
    ids=["crlf", "prose", "reworded", "no heading", "cut", "two lines", "two reports", "large"],
)
def test_edited_reports_are_read(read, text):
    (report,) = read(text).reports
    assert (report.test, report.line, report.details["op"]) == (TEST, ERROR, "Pad")


def test_only_a_plain_name_goes_into_the_command(read):
    (odd,) = read(reproduction(test="ops_test.T.test_é")).reports
    (extended,) = read(reproduction(test="ops_test.T.test_a; echo b")).reports
    assert "reproduce" not in odd.details
    assert extended.details["reproduce"].endswith("-k test_a")


def test_a_log_that_prints_a_report_is_not_one(document):
    assert format_of(document("+ cat error_reports/pad.md\n" + reproduction())) is None
