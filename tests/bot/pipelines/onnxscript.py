"""onnxscript's CI: nox and pytest-xdist in colour, 3 systems by 8 environments, error reports."""

from dataclasses import dataclass
from itertools import product

from tests.bot.pipelines.steps import checkout, installed, lines, upload
from tests.server.runs import finish
from tests.support import github_log, step

SYSTEMS = ("ubuntu-latest", "windows-latest", "macos-latest")
SESSIONS = {
    "py310": "test",
    "py311": "test",
    "py312": "test",
    "py311-onnx-weekly": "test_onnx_weekly",
    "py311-ort-nightly": "test_ort_nightly",
    "py312-ort-nightly": "test_ort_nightly",
    "py311-torch-nightly": "test_torch_nightly",
    "py312-torch-nightly": "test_torch_nightly",
}
LEGS = list(product(SYSTEMS, SESSIONS))
RELEASES = {"numpy": "2.3.4", "onnx": "1.19.1", "onnxruntime": "1.23.0", "torch": "2.9.0"}
SUPERSEDED = "Canceling since a higher priority waiting request for CI-refs/pull/1/merge exists"
_FOLDER = "tests/function_libs/torch_lib"
_SITE = ".nox/test/lib/python3.11/site-packages"
_CLASS = "TestOutputConsistencyFullGraphCPU"
_RED, _GREEN, _CYAN, _BOLD, _END = (f"\x1b[{code}m" for code in (31, 32, 36, 1, 0))


@dataclass(frozen=True)
class OrtError:
    """ONNX Runtime raised `error`, or died if that is empty."""

    opinfo: str
    op: str
    error: str = ""

    @property
    def method(self):
        return f"test_output_match_opinfo__{self.opinfo}_cpu_float32"

    @property
    def test(self):
        return f"{_FOLDER}/ops_test.py::{_CLASS}::{self.method}"

    @property
    def model(self):
        graph = "main_graph (float[2,3] input_0) => (float[2,3] val_0) {"
        return [
            "<",
            "   ir_version: 10",
            ">",
            graph,
            f"   [node_0] val_0 = {self.op} (input_0)",
            "}",
        ]

    @property
    def wrapper(self):
        if self.error:
            return "RuntimeError: ONNX Runtime failed to evaluate:"
        return "ops_test_common.OrtAbortedError: ONNX Runtime aborted:"

    def sections(self):
        first = f"onnxruntime.capi.onnxruntime_pybind11_state.Fail: {self.error}"
        for sample in range(2):
            yield f"{_RED}{_BOLD}_ {_CLASS}.{self.method} (sample_num='{sample}') _{_END}"
            yield "[gw1] linux -- Python 3.11.9 .nox/test/bin/python"
            yield _frame(f"{_FOLDER}/ops_test_common.py", 389, "_safe_ort_session_run")
            yield '    raise return_dict["error"]' if self.error else "    raise OrtAbortedError()"
            yield _raised(first if self.error else "ops_test_common.OrtAbortedError")
            yield "\nThe above exception was the direct cause of the following exception:"
            yield _frame(f"{_FOLDER}/ops_test.py", 206, "run_test_output_match")
            yield "    function_output = function_executor(test_name, reference_torch_outputs)("
            yield from map(
                _raised,
                [self.wrapper, "Inputs:", "{'input_0': array([1.5])}", "Model:", *self.model],
            )

    def summary(self):
        return [
            f"{_RED}SUBFAILED{_END}(sample_num='{n}') {self.test} - {self.wrapper}"
            for n in range(2)
        ]

    def report(self, packages):
        name = f"tests.function_libs.torch_lib.ops_test.{_CLASS}.{self.method}"
        command = f"python -m pytest onnxscript/{_FOLDER}/ops_test.py -k {self.method}"
        frame = f'  File "{_FOLDER}/ops_test_common.py", line 389, in _safe_ort_session_run'
        return lines(
            "\n### Summary\n",
            f"ONNX Runtime raises `{self.error}` when executing test `{name}` in ONNX Script.",
            f"```bash\nCREATE_REPRODUCTION_REPORT=1 {command}\n```",
            "### To reproduce\n```python\nimport onnxruntime as ort\n```",
            f"### Full error stack\n```\n{self.error}\n{frame}\n```",
            "### The ONNX model text for visualization\n```",
            *self.model,
            "```\n### Environment\n```\nOS: Linux-6.8.0-x86_64\nPython version: 3.11.9",
            *(f"{package}=={version}" for package, version in packages.items()),
            "```\n",
        )


@dataclass(frozen=True)
class TorchError:
    """A plain test that failed inside torch. It writes no report."""

    test: str
    error: str
    module: str
    function: str

    def sections(self):
        file, name = self.test.split("::")
        yield f"{_RED}{_BOLD}________ {name} ________{_END}"
        yield _frame(file, 31, name)
        yield "    program = torch.onnx.export(model, inputs, dynamo=True)"
        yield _frame(f"{_SITE}/torch/{self.module}.py", 412, self.function)
        yield "    return handler(*args, **kwargs)"
        yield _raised(self.error)

    def summary(self):
        return [f"{_RED}FAILED{_END} {self.test} - {self.error}"]


# An expected failure writes a report too, in green jobs as well.
EXPECTED = OrtError(
    "polar",
    "Cos",
    "[ONNXRuntimeError] : 9 : NOT_IMPLEMENTED : Could not find an implementation for Cos(7) node",
)


def _frame(file, line, function):
    return f"{_BOLD}{_RED}{file}{_END}:{line}: in {function}"


def _raised(line):
    return f"{_BOLD}{_RED}E   {line}{_END}"


def _nox(session, packages, failures):
    dump = lines(
        "..uFatal Python error: Segmentation fault\n",
        "Current thread 0x00007f3a1c2b7b80 (most recent call first):",
        f'  File "{_SITE}/onnxruntime/capi/onnxruntime_inference_collection.py", line 273 in run',
        f'  File "{_FOLDER}/ops_test_common.py", line 350 in _ort_session_run\n',
        "Extension modules: numpy._core._multiarray_umath, torch._C (total: 2)",
    )
    summary = [line for each in failures for line in each.summary()]
    crashes = [each for each in failures if getattr(each, "error", None) == ""]
    failed = [
        "=========== FAILURES ===========",
        *(line for each in failures for line in each.sections()),
        f"{_CYAN}{_BOLD}=========== short test summary info ==========={_END}",
        *summary,
        f"{_RED}===== {len(summary)} failed, {_GREEN}1843 passed{_END} in 412.07s ====={_END}",
        f"{_CYAN}nox > {_RED}Command pytest -n=auto failed with exit code 1{_END}",
        f"{_CYAN}nox > {_RED}Session {session} failed.{_END}",
    ]
    passed = [f"{_GREEN}===== 1846 passed, 1 xfailed in 398.51s ====={_END}"]
    return lines(
        f"{_CYAN}nox > Running session {session}{_END}",
        installed(packages),
        f"{_BOLD}=========== test session starts ==========={_END}",
        "platform linux -- Python 3.11.9, pytest-9.0.1, pluggy-1.6.0",
        "4 workers [1847 items]",
        *[dump] * 2 * len(crashes),
        f"{_GREEN}....{_END}x{_GREEN}....{_END} [100%]",
        *(failed if failures else passed),
    )


def leg(system, name):
    return f"test ({system}, {name})"


def ci_run(repo, target=None, nightlies=None, failures=None, legs=LEGS, **options):
    """`nightlies` and `failures` go by what follows the Python version in an environment's name."""
    run = repo.start_run(target, **options)
    jobs = {each: run.add_job(leg(*each), labels=each[:1]) for each in legs}
    for (system, name), job in jobs.items():
        kind = name.partition("-")[2]
        packages = RELEASES | (nightlies or {}).get(kind, {})
        failed = (failures or {}).get(kind, [])
        output, artifact = (
            _nox(SESSIONS[name], packages, failed),
            f"Error reports ({name}-{system})",
        )
        tests = step(f"nox -s {SESSIONS[name]} --forcecolor -- -n=auto", output, int(bool(failed)))
        reports = {
            f"{each.method}-1767323045_{number}.md": each.report(packages)
            for number, each in enumerate([EXPECTED, *failed])
            if isinstance(each, OrtError)
        }
        # The workflow asks for reports on Ubuntu only.
        artifacts = {artifact: reports} if system == "ubuntu-latest" else {}
        finish(
            job, github_log(checkout("onnxscript"), tests, upload(artifact)), artifacts=artifacts
        )
    return run.finish()


def supersede(run):
    """A newer push cancels the run while its jobs are running."""
    log = github_log(
        [*step("nox -s test", "4 workers [1847 items]"), "##[error]The operation was canceled."]
    )
    for job in run.latest.jobs:
        job.finish("cancelled", log=log, annotations=[SUPERSEDED, "The operation was canceled."])
    return run.finish("cancelled")
