"""A worker's error under a launcher, which prints much more after it."""

# ruff: noqa: E501 - lines of tools' output stay whole

import pytest

from tests.support import OOM, diagnose_log, failed_step, prefixed, summary, traceback

BUG = "RuntimeError: mat1 and mat2 shapes cannot be multiplied (4x8 and 16x2)"
ECC = "RuntimeError: CUDA error: uncorrectable ECC error encountered"
WATCHDOG = (
    "[Rank 0] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=7, OpType=ALLREDUCE)"
)
WANDB = "".join(f"wandb: train/metric_{n} 0.{n}\n" for n in range(120))
NCCL_WARNING = (
    "[rank0]:[W102 03:04:05.1 ProcessGroupNCCL.cpp:1496] Warning: WARNING: "
    "destroy_process_group() was not called before program exit, which can leak resources.\n"
)


def interleaved(*texts):
    rows = zip(*(text.splitlines() for text in texts), strict=True)
    return "".join(f"{line}\n" for row in rows for line in row)


def child_failed(code=1, told="To enable traceback see: https://pytorch.org/docs/stable/elastic"):
    return (
        "W0102 03:04:05.1 77 torch/distributed/elastic/multiprocessing/api.py:897] "
        "Sending process 81 closing signal SIGTERM\n"
        "E0102 03:04:05.2 77 torch/distributed/elastic/multiprocessing/api.py:869] "
        f"failed (exitcode: {code}) local_rank: 1 (pid: 82) of binary: /usr/bin/python\n"
        + traceback("torch.distributed.elastic.multiprocessing.errors.ChildFailedError: ", "run")
        + f"{'=' * 60}\ntrain.py FAILED\n{'-' * 60}\nFailures:\n  <NO_OTHER_FAILURES>\n{'-' * 60}\n"
        "Root Cause (first observed failure):\n[0]:\n  time      : 2026-01-02_03:04:05\n"
        f"  rank      : 1 (local_rank: 1)\n  exitcode  : {code} (pid: 82)\n  error_file: <N/A>\n"
        f"  traceback : {told}\n{'=' * 60}\n"
    )


def torchrun(error):
    ranks = (prefixed(f"[rank{n}]: ", traceback(error)) for n in range(4))
    return interleaved(*ranks) + WANDB + NCCL_WARNING + child_failed()


def without_rank_prefixes(error):
    return interleaved(traceback(error), traceback(error)) + child_failed()


def peers_lose_it(error):
    lost = (
        "RuntimeError: [../third_party/gloo/gloo/transport/tcp/pair.cc:534] "
        "Connection closed by peer [10.0.0.4]:4410"
    )
    peers = "".join(prefixed(f"[rank{n}]: ", traceback(lost, "all_reduce")) for n in range(1, 4))
    return prefixed("[rank0]: ", traceback(error)) + WANDB + peers + child_failed()


def watchdog_aborts(error):
    return (
        prefixed("[rank1]: ", traceback(error))
        + f"[rank0]:[E102 03:14:05.1 ProcessGroupNCCL.cpp:616] {WATCHDOG}\n"
        "[rank0]:[E102 03:14:05.2 ProcessGroupNCCL.cpp:630] [Rank 0] Some NCCL operations have "
        "failed or timed out.\n"
        "terminate called after throwing an instance of 'c10::DistBackendError'\n"
        f"  what():  [PG ID 0] Process group watchdog thread terminated with exception: {WATCHDOG}\n"
        + child_failed(-6, "Signal 6 (SIGABRT) received by PID 82")
    )


def accelerate(error):
    outer = "subprocess.CalledProcessError: Command '['python']' returned non-zero exit status 1."
    return traceback(error) + WANDB + traceback(outer, "simple_launcher")


def deepspeed(error):
    return (
        prefixed("gpu-07: [rank0]: ", traceback(error))
        + "gpu-07: [2026-01-02 03:04:05,1] [INFO] [launch.py:319:sigkill_handler] Killing subprocess 8\n"
        "gpu-07: [2026-01-02 03:04:05,2] [ERROR] [launch.py:325:sigkill_handler] "
        "['python', '-u', 'train.py'] exits with return code = 1\n"
        "pdsh@head: gpu-07: ssh exited with exit code 1\n"
    )


def slurm(error):
    ranks = (prefixed(f"{n}: ", traceback(error)) for n in range(2))
    return interleaved(*ranks) + "srun: error: gpu-07: tasks 0-1: Exited with exit code 1\n"


def ray(error):
    name = error.partition(":")[0].rpartition(".")[2]
    head = f"ray.exceptions.RayTaskError({name}): ray::Worker.step() (pid=91, ip=10.0.0.4)"
    return traceback(head, "get") + traceback(error).partition("\n")[2]


def spawn(error):
    head = "torch.multiprocessing.spawn.ProcessRaisedException: "
    told = "\n-- Process 1 terminated with the following error:\n"
    return traceback(head, "join") + told + traceback(error).replace("<module>", "_wrap")


def pool(error):
    remote = traceback(error).replace("<module>", "worker")
    link = "The above exception was the direct cause of the following exception:"
    return (
        f'multiprocessing.pool.RemoteTraceback: \n"""\n{remote}"""\n\n{link}\n\n{traceback(error)}'
    )


def data_loader(error):
    name = error.partition(":")[0]
    head = f"{name}: Caught {name.rpartition('.')[2]} in DataLoader worker process 0."
    return traceback(head, "reraise") + "Original " + traceback(error, "fetch")


def process(error):
    child = traceback(error).replace("<module>", "_bootstrap")
    parent = "RuntimeError: Process 0 terminated with exit code 1, terminating remaining processes."
    return f"Process SpawnProcess-1:\n{child}{traceback(parent, 'join')}"


def hydra(error):
    return (
        "Error executing job with overrides: ['batch=64']\n"
        + traceback(error).replace("<module>", "main")
        + "\nSet the environment variable HYDRA_FULL_ERROR=1 for a complete stack trace.\n"
        + WANDB
    )


def pytorch_ci(error):
    return traceback(error) + (
        "ERROR conda.cli.main_run:execute(125): `conda run python export.py` failed. "
        "(See above for error)\n"
        + traceback(
            "RuntimeError: Command docker exec -t 4f2a /exec failed with exit code 1", "run"
        )
    )


def rich(error):
    return (
        "╭───────── Traceback (most recent call last) ─────────╮\n"
        "│ /srv/app/main.py:9 in <module>                      │\n"
        "│ ❱  9 main()                                         │\n"
        f"╰─────────────────────────────────────────────────────╯\n{error}\n{WANDB}"
    )


LAUNCHERS = [
    *(torchrun, without_rank_prefixes, peers_lose_it, watchdog_aborts, accelerate, deepspeed),
    *(slurm, ray, spawn, pool, data_loader, process, hydra, pytorch_ci, rich),
]


@pytest.mark.parametrize("read", [failed_step, diagnose_log])
@pytest.mark.parametrize("launcher", LAUNCHERS)
@pytest.mark.parametrize(
    ("error", "verdict", "cause"),
    [(OOM, "infra", "oom"), (ECC, "infra", "driver"), (BUG, "real", "other")],
    ids=["oom", "driver", "bug"],
)
def test_the_workers_error_decides(read, launcher, error, verdict, cause):
    assert summary(read(launcher(error))) == (verdict, cause, error)


@pytest.mark.parametrize("errors", [(BUG, OOM), (OOM, BUG)], ids=["bug-first", "bug-last"])
def test_a_bug_on_one_rank_is_not_excused_by_another(errors):
    ranks = (prefixed(f"[rank{n}]: ", traceback(error)) for n, error in enumerate(errors))
    assert summary(failed_step(interleaved(*ranks) + child_failed())) == ("real", "other", BUG)


def test_a_killed_rank_ran_out_of_memory():
    job = failed_step("step 10\n" + child_failed(-9, "Signal 9 (SIGKILL) received by PID 82"))
    assert summary(job)[:2] == ("infra", "oom")


def test_a_rank_that_deepspeed_saw_killed_ran_out_of_memory():
    line = "[2026-01-02 03:04:05,2] [ERROR] [launch.py:325:kill] ['a'] exits with return code = -9"
    assert summary(failed_step(line)) == ("infra", "oom", line)


def test_a_caught_error_long_before_does_not_explain_a_silent_rank():
    caught = traceback(OOM).replace("<module>", "probe")
    steps = "".join(f"step {n} loss 0.5\n" for n in range(200))
    assert failed_step(caught + steps + child_failed()).outcome == "real"


def test_a_collective_time_out_alone_is_real():
    assert failed_step(traceback(f"RuntimeError: {WATCHDOG}") + child_failed()).outcome == "real"
