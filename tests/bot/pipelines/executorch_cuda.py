"""ExecuTorch's CUDA workflow: reusable jobs in a container, export then benchmark, and a gate."""

from itertools import product

from tests.bot.pipelines.steps import checkout, installed, lines, python_error
from tests.server.runs import finish
from tests.support import action, github_log, step

MODELS = ("add", "conv1d", "linear", "mv2", "resnet18", "sdpa")
MODEL_LEGS = [
    f"test-models-cuda ({model}, {cuda}) / linux-job"
    for model, cuda in product(MODELS, ("12.6", "12.8"))
]
QUANTS = ("non-quantized", "quantized-int4-tile-packed")
EXPORTS = [f"export-model-cuda-artifact (gemma-3-4b-it, {quant}) / linux-job" for quant in QUANTS]
BENCHMARKS = [f"benchmark-model-cuda (gemma-3-4b-it, {quant}) / linux-job" for quant in QUANTS]
BUILD, GATE = "test-executorch-cuda-build-12.8 / linux-job", "check-all-cuda-builds"

LOWERING = "AttributeError: 'CudaPartitioner' object has no attribute 'delegation_spec'"
EMPTY_TOKEN = (
    "huggingface-cli <command> [<args>] login: error: argument --token: expected one argument"
)
COMPILE = (
    "/pytorch/executorch/backends/cuda/runtime/shims/memory.cpp:88:12: "
    "error: 'tensor_bytes' was not declared in this scope"
)
_GPU = """\
| NVIDIA-SMI 580.82.07              Driver Version: 580.82.07      CUDA Version: 13.0     |
|=========================================+========================+======================|
|   0  NVIDIA A10G                    On  |   00000000:00:1E.0 Off |                    0 |"""
_SCRIPT = 'python3 "${GITHUB_WORKSPACE}/test-infra/.github/scripts/run_with_env_secrets.py" ""'
_WORKSPACE = "/home/ec2-user/actions-runner/_work/executorch/executorch"
_WRAPPER = f"{_WORKSPACE}/test-infra/.github/scripts/run_with_env_secrets.py"


def linux_job(output="", exit_code=0, before=()):
    """The script runs in a container, under a wrapper that raises an error of its own."""
    wrapper = python_error(
        f"RuntimeError: Command docker exec -t 5be1c07a /exec failed with exit code {exit_code}",
        (_WRAPPER, 102, "<module>", "main()"),
        (_WRAPPER, 98, "main", 'run_cmd_or_die(f"docker exec -t {container_name} /exec")'),
        (_WRAPPER, 39, "run_cmd_or_die", "raise RuntimeError(message)"),
    )
    setup = lines(
        "+ ./install_executorch.sh", installed({"torch": "2.9.0+cu128", "numpy": "2.3.4"})
    )
    return github_log(
        checkout("executorch"),
        step("nvidia-smi", _GPU),
        *before,
        step(_SCRIPT, lines(setup, output, wrapper * bool(exit_code)), int(bool(exit_code))),
        step("docker stop $(docker ps -q) || true", "5be1c07a"),
    )


def lowering_fails(leg):
    model = leg.partition("(")[2].partition(",")[0]
    root = "/pytorch/executorch"
    error = python_error(
        LOWERING,
        (f"{root}/examples/cuda/scripts/export.py", 116, "<module>", "main()"),
        (
            f"{root}/exir/program/_program.py",
            1371,
            "to_edge_transform_and_lower",
            "edge.to_backend(parts)",
        ),
        (
            f"{root}/backends/cuda/cuda_partitioner.py",
            54,
            "partition",
            "tags[tag] = self.delegation_spec",
        ),
    )
    return linux_job(
        lines(f"+ python -m examples.cuda.scripts.export --model_name={model}", error), 1
    )


BUILD_FAILS = linux_job(
    lines(
        "[ 71%] Building CXX object backends/cuda/CMakeFiles/aoti_cuda.dir/memory.cpp.o",
        COMPILE,
        "   88 |     return tensor_bytes;",
        "      |            ^~~~~~~~~~~~",
        "gmake[2]: *** [CMakeFiles/aoti_cuda.dir/build.make:90: memory.cpp.o] Error 1",
        "gmake: *** [Makefile:136: all] Error 2",
    ),
    2,
)
NO_TOKEN = linux_job(
    lines(
        "+ huggingface-cli login --token",
        "usage: huggingface-cli <command> [<args>] login [-h] [--token TOKEN]",
        EMPTY_TOKEN,
    ),
    2,
)
NO_MODEL = github_log(
    checkout("executorch"),
    action(
        "actions/download-artifact@v4",
        "Downloading single artifact\n"
        "##[error]Unable to download artifact(s): Artifact not found for name: gemma-3-4b-it-cuda",
    ),
)


def gate(result):
    script = lines(
        f'if [[ "{result}" != "success" ]]; then',
        '  echo "ERROR: One or more ExecuTorch CUDA builds failed!"',
        f'  echo "CUDA build results: {result}"',
        "  exit 1",
        "fi",
    )
    if result == "success":
        return github_log(step(script))
    output = f"ERROR: One or more ExecuTorch CUDA builds failed!\nCUDA build results: {result}"
    return github_log(step(script, output, 1))


def cuda_run(repo, target, logs):
    """Jobs pass unless `logs` says otherwise, or a job that they wait for has failed."""
    run = repo.start_run(target, workflow="Test CUDA Builds")
    logs = dict(logs)
    logs |= {
        bench: NO_MODEL for bench, export in zip(BENCHMARKS, EXPORTS, strict=True) if export in logs
    }
    for number, name in enumerate([BUILD, *MODEL_LEGS, *EXPORTS, *BENCHMARKS]):
        job = run.add_job(
            name, runner=f"i-0a1b2c3d4e5f{number:05x}", labels=["linux.g5.4xlarge.nvidia.gpu"]
        )
        finish(job, logs.get(name) or linux_job())
        if name in EXPORTS and name not in logs:
            run.add_artifact(f"gemma-3-4b-it-cuda-{number}", {"model.pte": "x"}, size=8 << 30)
    finish(run.add_job(GATE), gate("failure" if logs.keys() & {BUILD, *MODEL_LEGS} else "success"))
    return run.finish()
