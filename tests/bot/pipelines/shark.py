"""SHARK's nightly e2eshark run: one ROCm machine, and a job that is green when models fail."""

from tests.bot.pipelines.steps import checkout, lines, pip_list, upload
from tests.server.runs import days_ago
from tests.support import github_log, step

PHASES = ("model-run", "onnx-import", "torch-mlir", "iree-compile", "inference")
RESNET = "onnx/models/ResNet50_vaiq_int8"
HEALTHY = [RESNET, "onnx/models/DarkNet53_vaiq", "pytorch/models/opt-125M", "pytorch/models/gpt2"]
NEVER_PASSED = {
    f"onnx/models/{family}_{size}": phase
    for family, phase in {
        "CoAtNet": "iree-compile",
        "ConvNeXt": "iree-compile",
        "EfficientNet": "onnx-import",
        "MaxViT": "inference",
        "RegNet": "model-run",
        "YoloNet": "iree-compile",
    }.items()
    for size in ("small", "large")
}
_FREE = """\
               total        used        free      shared  buff/cache   available
Mem:           503Gi        11Gi       402Gi        18Mi        89Gi       488Gi
Swap:          8.0Gi          0B       8.0Gi"""


def _cells(failed_phase):
    cells = ["passed", "passed", "notrun", "passed", "passed"]
    if failed_phase:
        at = PHASES.index(failed_phase)
        cells[at:] = [
            "mismatch" if failed_phase == "inference" else "failed",
            *["notrun"] * (4 - at),
        ]
    return cells


def _table(title, rows):
    padded = [
        "| " + " | ".join(f"{cell:12}" for cell in row) + " |"
        for row in [("tests", *PHASES), *rows]
    ]
    heading = f"{title} for run: test-onnx using mode:onnx todtype:default backend:llvm-cpu"
    return lines(heading, "", padded[0], "|:-------------" * 6 + "|", *padded[1:], "")


def _progress(model, phase):
    reason = "mismatch" if phase == "inference" else phase
    return f"Test {model} failed [{reason}]" if phase else f"Test {model} passed"


def nightly(repo, days, iree, failed=None):
    """`failed` gives the phase at which a model fails, for those that pass on other nights."""
    models = dict.fromkeys(HEALTHY) | NEVER_PASSED | (failed or {})
    packages = {"iree-compiler": iree, "numpy": "1.26.4", "onnx": "1.16.1", "torch": "2.3.0+cpu"}
    log = github_log(
        checkout("SHARK-TestSuite"),
        step("pip list\nfree -mh", lines(pip_list(packages), _FREE)),
        step(
            "python ./run.py -r ./test-onnx --report --mode onnx -j 12",
            lines(
                *(_progress(*each) for each in models.items()), "Completed run of e2e shark tests"
            ),
        ),
        upload("ci_reports"),
    )
    at = days_ago(days)
    folder = f"{at:%Y-%m-%d}/onnx_reports"
    reports = {
        f"{folder}/statusreport.md": _table(
            "Status report", [(m, *_cells(p)) for m, p in models.items()]
        ),
        f"{folder}/timereport.md": _table(
            "Time (in seconds) report", [(m, *["1.5"] * 5) for m in models]
        ),
    }
    run = repo.start_run(workflow="E2ESHARK Test Suite", event="schedule", at=at)
    job = run.add_job("e2eshark", runner="nodai-amdgpu-w7900-x86-64", labels=["self-hosted"])
    job.finish(log=log, artifacts={"ci_reports": reports})
    return run.finish()
