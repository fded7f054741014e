"""Intel's manual inductor runs: a container on a named XPU machine, `printenv` and `|| true`."""

from tests.bot.pipelines.steps import checkout, lines, pip_list, python_error, upload
from tests.server.runs import days_ago
from tests.support import github_log, step

# Put together here, so that no scanner takes this file for a leak.
SECRETS = {
    "HUGGING_FACE_HUB_TOKEN": "hf_" + "QwErTyUiOpAsDfGhJkLzXcVbNmQaZwSxEd",
    "GH_TOKEN": "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8",
    "ARTIFACTORY_PASSWORD": "plum-Kettle-7391-orbit",
}
JOB, BRANCH = "Inductor-XPU-E2E-Tests", "triton-3.5-upgrade"
MODELS = ("AlbertForMaskedLM", "BertForMaskedLM", "DistillGPT2", "T5Small", "XGLMForCausalLM")
DEVICE_LOST = "RuntimeError: level_zero backend failed with error: 20 (UR_RESULT_ERROR_DEVICE_LOST)"
NO_KERNEL = "torch._inductor.exc.InductorError: RuntimeError: PassManager::run failed"
_STEM = "inductor_log/huggingface/amp_bf16/inductor_huggingface_amp_bf16_training_xpu_accuracy"
_PRINTENV = lines(
    "HOME=/github/home", *(f"{n}={v}" for n, v in SECRETS.items()), "ZE_AFFINITY_MASK=0"
)
_HOURS_60 = 60 * 3600


def _log(*steps, triton="3.4.0"):
    packages = {"pytorch-triton-xpu": triton, "torch": "2.9.0+xpu", "transformers": "4.44.2"}
    return github_log(
        step("/usr/bin/docker start 91c4e07b", "91c4e07b"),
        checkout("torch-xpu-ops"),
        step("printenv\npip list", lines(_PRINTENV, pip_list(packages))),
        *steps,
    )


def _progress(model, status, error):
    glog = "E0716 03:04:05.123000 4711 torch/_dynamo/utils.py:2912]"
    why = [
        f"{glog} RMSE (res-fp64): 0.04210, (ref-fp64): 0.00031",
        f"{glog} Accuracy failed for key name logits",
    ]
    raised = python_error(error, ("benchmarks/dynamo/common.py", 2231, "check_accuracy", "run()"))
    told = {"fail_accuracy": why, "fail_to_run": [raised]}.get(status, [])
    return lines(f"xpu  train {model}", *told, status)


def _start(repo, days, runner, pull=None):
    manual = {"event": "workflow_dispatch", "at": days_ago(days)}
    run = repo.start_run(pull or BRANCH, workflow="Inductor E2E", **({} if pull else manual))
    return run, run.add_job(JOB, runner=runner, labels=["self-hosted", "pvc_e2e"])


def benchmark(repo, days, runner, triton="3.4.0", error=NO_KERNEL, **failed):
    """A green job of 60 hours. Each other keyword is a model and its status."""
    statuses = dict.fromkeys(MODELS, "pass") | failed
    output = lines(*(_progress(*each, error) for each in statuses.items()))
    rows = (f"xpu,{model},1,{status},569,1" for model, status in statuses.items())
    files = {
        f"{_STEM}.csv": lines(
            "dev,name,batch_size,accuracy,calls_captured,unique_graphs", *rows, ""
        ),
        f"{_STEM}_card0.log": lines(_PRINTENV, output),
    }
    run, job = _start(repo, days, runner)
    run.clock.tick(_HOURS_60)
    name = f"Inductor-On-demand-XPU-E2E-Data-{run.id}"
    script = "bash inductor_xpu_test.sh huggingface amp_bf16 training accuracy xpu 0 || true"
    job.finish(log=_log(step(script, output), upload(name), triton=triton), artifacts={name: files})
    return run.finish()


def lost_device(repo, days, runner, pull=None):
    """The environment is printed just above the error, where an excerpt would take it along."""
    error = python_error(
        DEVICE_LOST,
        ("<string>", 1, "<module>", "torch.ones(1).xpu()"),
        (
            "/opt/conda/lib/python3.10/site-packages/torch/xpu/__init__.py",
            118,
            "_lazy_init",
            f"init(token='{SECRETS['GH_TOKEN']}')",
        ),
    )
    run, job = _start(repo, days, runner, pull)
    script = "printenv\npython -c 'import torch; torch.ones(1).xpu()'"
    job.finish("failure", log=_log(step(script, lines(_PRINTENV, error), 1)))
    return run.finish()
