"""Which errors ended a step in which no test failed."""

# ruff: noqa: E501 - lines of tools' output stay whole

import pytest

from tests.support import OOM, diagnose_log, failed_step, pytest_run, summary, traceback

BUG = "ValueError: bad shape (3, 4)"
CONTEXT = "\nDuring handling of the above exception, another exception occurred:\n\n"
CAUSE = "\nThe above exception was the direct cause of the following exception:\n\n"
HUB = "https://huggingface.co/acme/chat-8b/resolve/main/config.json"
UNREACHABLE = "OSError: We couldn't connect to 'https://huggingface.co' to load the files."
NVML = "Failed to initialize NVML: Driver/library version mismatch"
DNS = "curl: (6) Could not resolve host: files.acme.dev"
WORK = "".join(f"step {n} loss 0.5\n" for n in range(30))


def caught(error):
    return traceback(error).replace("<module>", "attempt")


def chain(*errors, link=CAUSE):
    return link.join([*map(caught, errors[:-1]), traceback(errors[-1])])


def group(*errors):
    lines = ["  + Exception Group Traceback (most recent call last):"]
    lines += [
        '  |   File "main.py", line 3, in <module>',
        "  | ExceptionGroup: workers (2 sub-exceptions)",
    ]
    for n, error in enumerate(errors, 1):
        lines.append(f"  {'+-' if n == 1 else '  '}+---------------- {n} ----------------")
        lines += [f"    | {line}" for line in caught(error).splitlines()]
    return "\n".join([*lines, "    +------------------------------------", ""])


# Each output has its telling line between » and the line's end.
INFRA = {
    "nvidia-smi": ("driver", f"+ nvidia-smi\n»{NVML}\nNVML library version: 550.127"),
    "nvidia-smi, then the script's own words": (
        "driver",
        f"»{NVML}\nERROR: GPU health check failed, aborting",
    ),
    "no devices": ("driver", "+ nvidia-smi\n»No devices were found"),
    "docker --gpus": (
        "driver",
        "Status: Downloaded newer image for acme/ci:1\n"
        "docker: Error response from daemon: failed to create shim task: OCI runtime create failed: "
        "error running hook #0: exit status 1, stdout: , stderr: Auto-detected mode as 'legacy'\n"
        "»nvidia-container-cli: initialization error: nvml error: driver not loaded: unknown.\n"
        'time="2026-01-02T03:04:05Z" level=error msg="error waiting for container: context canceled"',
    ),
    "podman": (
        "driver",
        '»Error: setting up CDI devices: failed to stat CDI host device "/dev/nvidia0": no such file',
    ),
    "C++ abort": (
        "driver",
        "terminate called after throwing an instance of 'c10::Error'\n"
        "  »what():  CUDA error: uncorrectable ECC error encountered\n"
        "run.sh: line 4:  812 Aborted                 (core dumped) ./runner",
    ),
    "logged, then an abort": (
        "driver",
        "»E 00:00:00.4 executorch:cuda_backend.cpp:88] CUDA error: no CUDA-capable device is detected\n"
        "F 00:00:00.5 executorch:runner.cpp:301] In function main(), assert failed (method.ok()): "
        "Loading of method forward failed with status 0x1\n"
        "run.sh: line 4:  812 Aborted                 (core dumped) ./runner",
    ),
    "logger line": (
        "driver",
        "2026-01-02 03:04:05,1 - bench - INFO - loading\n"
        "»2026-01-02 03:04:05,2 - bench - ERROR - CUDA driver version is insufficient for CUDA runtime version\n"
        "2026-01-02 03:04:05,3 - bench - INFO - shutting down",
    ),
    "warning, then an assertion": (
        "driver",
        "torch/cuda/__init__.py:129: UserWarning: CUDA initialization: CUDA unknown error\n"
        + traceback("»AssertionError: CUDA is not available"),
    ),
    "expected in a driver's message": (
        "driver",
        traceback(
            "»RuntimeError: Unexpected error from cudaGetDeviceCount(). Did you run some cuda functions "
            "before calling NumCudaDevices() that might have already set an error? Error 802: system not yet initialized"
        ),
    ),
    "JAX": (
        "driver",
        traceback(
            "»jaxlib.xla_extension.XlaRuntimeError: FAILED_PRECONDITION: No visible GPU devices."
        ),
    ),
    "NCCL's last error": (
        "oom",
        traceback(
            "torch.distributed.DistBackendError: NCCL error in: NCCLUtils.hpp:268, unhandled cuda error"
        )
        + "ncclUnhandledCudaError: Call to CUDA function failed.\nLast error:\n»Cuda failure 2 'out of memory'",
    ),
    "old TensorRT": (
        "oom",
        "»[E] [TRT] safeRuntime.cpp (25) - Cuda Error in allocate: 2 (out of memory)",
    ),
    "trtexec": (
        "oom",
        "»[01/02/2026-03:04:05] [E] Error[1]: [defaultAllocator.cpp::allocate::31] Error Code 1: Cuda Runtime (out of memory)\n"
        "[01/02/2026-03:04:05] [E] Engine could not be created from network\n&&&& FAILED TensorRT.trtexec",
    ),
    "TensorFlow": (
        "oom",
        traceback(
            "tensorflow.python.framework.errors_impl.ResourceExhaustedError: Graph execution error:"
        )
        + "\nDetected at node model/conv defined at (most recent call last):\n"
        + '  File "train.py", line 9, in <module>\n\n' * 30
        + "»OOM when allocating tensor with shape[64,512,56,56] and type float\n\t [[{{node model/conv}}]]",
    ),
    "llama.cpp": (
        "oom",
        "»ggml_backend_cuda_buffer_type_alloc_buffer: allocating 7338.64 MiB on device 0: cudaMalloc failed: out of memory\n"
        "llama_model_load: error loading model: unable to allocate CUDA0 buffer\n"
        "main: error: unable to load model",
    ),
    "killed": ("oom", f"{WORK}»run.sh: line 4:  812 Killed                  python export.py"),
    "killed under a progress bar": (
        "oom",
        "»Loading shards:  50%|█████     | 2/4 [00:41<00:41]run.sh: line 4:  812 Killed    python a.py",
    ),
    "killed, with a leak warning": (
        "oom",
        "»Killed\nresource_tracker.py:254: UserWarning: resource_tracker: There appear to be 1 leaked "
        "semaphore objects to clean up at shutdown\n  warnings.warn('resource_tracker: There appear to be %d '",
    ),
    "killed loader": (
        "oom",
        chain(
            "»RuntimeError: DataLoader worker (pid 9) is killed by signal: Killed.",
            "RuntimeError: DataLoader worker (pid(s) 9) exited unexpectedly",
        ),
    ),
    "shared memory": (
        "oom",
        "»ERROR: Unexpected bus error encountered in worker. This might be caused by insufficient shared memory (shm).\n"
        + chain("_queue.Empty", "RuntimeError: DataLoader worker (pid(s) 9) exited unexpectedly"),
    ),
    "compiler killed": (
        "oom",
        "FAILED: a.o\nc++ -c a.cc\n»c++: fatal error: Killed signal terminated program cc1plus\nninja: build stopped: subcommand failed.",
    ),
    "memory, then a failed clean-up": (
        "oom",
        traceback(f"»{OOM}")
        + "Exception ignored in: <function Engine.__del__ at 0x7f00>\n"
        + caught("AttributeError: no 'pool'"),
    ),
    "memory, then a trap": (
        "oom",
        traceback(f"»{OOM}") + "+ cleanup\n+ docker rm ci\nError: No such container: ci\n+ true",
    ),
    "all of a group": ("oom", group(f"»{OOM}", OOM)),
    "gated, old": (
        "hf-auth",
        chain(
            f"requests.exceptions.HTTPError: 401 Client Error: Unauthorized for url: {HUB}",
            f"»huggingface_hub.utils._errors.GatedRepoError: 401 Client Error.\n\nCannot access gated repo for url {HUB}.",
            "OSError: You are trying to access a gated repo.\nMake sure to have access to it.",
        ),
    ),
    "forbidden, new": (
        "hf-auth",
        chain(
            f"»httpx.HTTPStatusError: Client error '403 Forbidden' for url '{HUB}'\nFor more information check: https://developer.mozilla.org/",
            "huggingface_hub.errors.LocalEntryNotFoundError: An error happened while trying to locate the file on the Hub",
            UNREACHABLE,
        ),
    ),
    "gated, logged": (
        "hf-auth",
        "Failed to load acme/chat-8b: »You are trying to access a gated repo.\n"
        "Make sure to have access to it at https://huggingface.co/acme/chat-8b.\n"
        f"401 Client Error. (Request ID: Root=1-0)\n\nCannot access gated repo for url {HUB}.\n"
        "Access to model acme/chat-8b is restricted. You must have access to it and be authenticated to access it.",
    ),
    "gated, diffusers": (
        "hf-auth",
        f"Couldn't connect to the Hub: »401 Client Error. (Request ID: Root=1-0)\n\nCannot access gated repo for url {HUB}.\n"
        "Will try to load from local cache.\n"
        + traceback(
            "OSError: Cannot load model acme/paint: model is not cached locally and an error occurred while trying "
            "to fetch metadata from the Hub. Please check out the root cause in the stacktrace above."
        ),
    ),
    "gated dataset": (
        "hf-auth",
        traceback(
            "»datasets.exceptions.DatasetNotFoundError: Dataset 'acme/speech' is a gated dataset on the Hub."
        ),
    ),
    "empty token": (
        "hf-auth",
        "+ huggingface-cli login --token\nusage: huggingface-cli <command> [<args>] login [-h] [--token TOKEN]\n"
        "»huggingface-cli <command> [<args>] login: error: argument --token: expected one argument\n"
        + traceback("RuntimeError: Command docker exec -t 4f2a /exec failed with exit code 2"),
    ),
    "empty token, in a box": (
        "hf-auth",
        "╭─ Error ──────────────────────────────╮\n│ »Option '--token' requires an argument. │\n╰──────────────────────────────────────╯",
    ),
    "token checked by the shell": (
        "hf-auth",
        "»run.sh: line 3: HF_TOKEN: parameter null or not set",
    ),
    "throttled, only logged": (
        "rate-limit",
        f"HTTP Error 429 thrown while requesting HEAD {HUB}\nRetrying in 8s [Retry 5/5].\n"
        f"»HTTP Error 429 thrown while requesting HEAD {HUB}\n" + traceback(UNREACHABLE),
    ),
    "Hub time-out": (
        "network",
        chain(
            "TimeoutError: The read operation timed out",
            "»requests.exceptions.ReadTimeout: HTTPSConnectionPool(host='huggingface.co', port=443): Read timed out.",
            UNREACHABLE,
            link=CONTEXT,
        ),
    ),
    "Hub time-out, httpx": (
        "network",
        chain(
            "»httpcore.ReadTimeout: The read operation timed out",
            "httpx.ReadTimeout: The read operation timed out",
        ),
    ),
    "retries that ran out": (
        "network",
        f"{DNS}\nAttempt 1 failed, retrying in 5s\n»{DNS}\nFailed after 2 attempts",
    ),
    "wget with GnuTLS": (
        "network",
        "ERROR: The certificate of ‘files.acme.dev’ is not trusted.\n"
        "»ERROR: The certificate of ‘files.acme.dev’ has expired.\nThe certificate has expired",
    ),
    "wget with OpenSSL": (
        "network",
        "ERROR: cannot verify files.acme.dev's certificate, issued by 'CN=R3':\n"
        "  »Issued certificate has expired.\n"
        "To connect to files.acme.dev insecurely, use `--no-check-certificate'.",
    ),
    "a child's output, below its exit status": (
        "network",
        f"Error: the download failed\nCommand failed with exit code 6\n»{DNS}",
    ),
    "frames above the error": (
        "network",
        f"  /ws/tools/http.bzl:372:31: in <toplevel>\n»{DNS}",
    ),
    "a threshold in the message": (
        "oom",
        traceback(f"»{OOM}") + "Memory on the node (0.96) exceeds the usage threshold of 0.95.",
    ),
    "memory, then the scheduler's error": (
        "oom",
        traceback(f"»{OOM}") + "srun: error: gpu-01: task 1: Terminated",
    ),
    "noise, a clean, then memory": (
        "oom",
        f"debconf: unable to initialize frontend: Dialog\n{WORK}+ apt-get clean\n"
        + traceback(f"»{OOM}"),
    ),
    "a service that ended well, metrics and a compiler's note, then memory": (
        "oom",
        "FATAL: role root is unknown\nmigrate-1 exited with code 0\n"
        "eval: word error rate 0.12, accuracy 0.88\nstep 1\nstep 2\n"
        "src/a.h:12:5:   required from here\n" + traceback(f"»{OOM}"),
    ),
    "a tolerated crash, then memory": (
        "oom",
        "run.sh: line 4:  812 Segmentation fault      ./probe\n+ true\n" + traceback(f"»{OOM}"),
    ),
    "simulator": (
        "runner",
        "An error was encountered processing the command (domain=NSPOSIXErrorDomain, code=60):\n"
        "»Unable to boot the Simulator.\nlaunchd failed to respond.\nUnderlying error (domain=com.apple.SimLaunchHostService.RequestError, code=4):\n"
        "\tFailed to start launchd_sim: could not bind to session",
    ),
}
REAL = {
    "echoed command": f"+ grep -q '{OOM}' out.log\n»output differs from the reference",
    "source line": traceback(f"»{BUG}").replace("return step(batch)", f"check('{OOM}')"),
    "assertion on wording": traceback(f"»AssertionError: '{OOM}' not found in 'ok'"),
    "warning": f"WARNING: {NVML}\n»Error: 3 outputs are wrong",
    "caught, then a bug": caught(OOM) + traceback(f"»{BUG}"),
    "caught, then a failed check": caught(OOM)
    + "Halving the batch\n»accuracy 0.41 is below the threshold 0.6",
    "caught, then an unknown error": caught(OOM)
    + "Halving the batch\nstep 1 loss nan\n»Error: loss is NaN",
    "tolerated death, then an unknown error": traceback(OOM)
    + "+ true\n+ ./verify\n»Error: model.pte has 3 bad tensors",
    "tolerated probe, then an unknown error": f"+ nvidia-smi\n{NVML}\n+ true\n+ ./verify\n»Error: model.pte has 3 bad tensors",
    "probe, then work, then an unknown error": f"{NVML}\nBuilding for the CPU\nRunning model\nComparing\n»Error: model.pte has 3 bad tensors",
    "recovered retry": f"{DNS}\nRetrying in 5s\nDownloaded 3 files\n»error: schema v3 has no field 'name'",
    "bug in an except block": chain(OOM, "»NameError: name 'batch' is not defined", link=CONTEXT),
    "fallback that fails in its own way": chain(
        NVML.replace("Failed", "RuntimeError: Failed"),
        "»NotImplementedError: no CPU kernel for fused_add",
        link=CONTEXT,
    ),
    "bug, then memory in its handler": chain("»TypeError: bad operand", OOM, link=CONTEXT),
    "mixed group": group(OOM, f"»{BUG}"),
    "mixed group, bug first": group(f"»{BUG}", OOM),
    "bug, then a failed upload": traceback(f"»{BUG}") + DNS,
    "bug, then a dead reporter": traceback(f"»{BUG}")
    + WORK * 3
    + traceback("OSError: [Errno 28] No space left on device"),
    "logged bug, then a dead reporter": caught("»TypeError: bad operand")
    + traceback("OSError: [Errno 28] No space left on device"),
    "unknown error, then a failed upload": f"»Error: 3 outputs are wrong\nUploading logs\n{DNS}",
    "unknown error, then a killed server": "»ERROR: 3 outputs are wrong\n+ kill -9 812\nrun.sh: line 4:  812 Killed    python serve.py",
    "unknown error, then a dead uploader": "»FAIL: 3 outputs are wrong\n+ python upload.py\n"
    + traceback("urllib.error.HTTPError: HTTP Error 503: Service Unavailable"),
    "message, then a stranger's line": traceback(f"»{BUG}") + NVML,
    "compiler error, then a full disk": "»a.cc:3:1: error: unknown type name 'Tensr'\ntar: out.tar: No space left on device",
    "crash after a caught error": caught(OOM)
    + "»run.sh: line 4:  812 Segmentation fault      (core dumped) ./runner",
    "TensorFlow's start-up noise": "E cuda_driver.cc:271] failed call to cuInit: CUDA_ERROR_NO_DEVICE\n"
    + traceback(f"»{BUG}"),
    "death, then work, then an error": traceback(OOM) + WORK + "»ptxas: error: too much data",
    "failed check, an install, then a failed upload": "»12 examples, 2 failures\n"
    f"Successfully installed codecov-2.1.13\nUploading coverage\n{DNS}",
    "bug, an install, then a failed upload": traceback(f"»{BUG}")
    + f"Successfully installed codecov-2.1.13\nUploading coverage\n{DNS}",
    "caught, then an error that points up": caught(OOM)
    + "step 1\n" * 10
    + "»Error: 3 outputs are wrong\nSee the log above for details",
    "failed check with the infra error's label": "»ERROR: coverage 71% is below the threshold\n"
    "ERROR: Could not install packages due to an OSError: [Errno 28] No space left on device",
    "tolerated probe, a complaint, then a failed upload": f"{DNS}\n+ true\n{WORK}"
    f"»3 outputs are invalid\nUploading logs\n{DNS}",
    "death, then a finding": traceback(OOM) + "»src/a.js:3:9: A space is required after ','.",
    "probe, then a syntax error": f"{DNS}\n»run.sh: line 5: syntax error near unexpected token `('",
    "crash, then a death": "»run.sh: line 4:  812 Segmentation fault      ./runner\n"
    + traceback(OOM),
    "error and exit status, then a death": "»Error: 3 outputs are wrong\n"
    f"make: *** [Makefile:3: check] Error 1\n{traceback(OOM)}",
    "error, a long report, then a failed upload": f"»Error: 3 outputs are wrong\n{WORK}"
    f"Uploading logs\n{DNS}",
    "complaint, a long report, then a failed upload": f"»3 outputs are invalid\n{WORK}"
    f"Uploading logs\n{DNS}",
    "exit status, then a failed upload": f"»make: *** [check] Error 1\nUploading logs\n{DNS}",
    "mistyped Hub id": traceback(
        "»huggingface_hub.errors.RepositoryNotFoundError: 404 Client Error."
    )
    + "If you are trying to access a private or gated repo, make sure you are authenticated.",
    "time-out of the job's own server": traceback("»httpx.ReadTimeout: timed out"),
}
OUTLIVED = {
    "caught, then work": caught(OOM) + WORK,
    "caught, then a retry": caught(OOM) + "Retrying with batch size 8\nstep 1 loss 0.5",
    "probe, then work": f"{NVML}\n{WORK}",
    "probe, then a silent command": f"+ nvidia-smi\n{NVML}\n+ true\n+ test -f model.pte",
    "death, then a silent command": f"+ python probe.py\n{traceback(OOM)}+ true\n+ ./build\n+ cmp a b",
    "download, then an install": f"{DNS}\nSuccessfully installed widgets-1.0",
    "warning": f"UserWarning: {NVML}",
    "test name": "tests/test_oom.py::test_message[CUDA out of memory.] PASSED",
    "passed tests": traceback(OOM) + pytest_run({}),
    "server killed on purpose": "+ kill -9 812\nrun.sh: line 4:  812 Killed    python serve.py\n+ exit 1",
}


def telling_line(output):
    return output.partition("»")[2].partition("\n")[0]


@pytest.mark.parametrize("read", [failed_step, diagnose_log])
@pytest.mark.parametrize("name", INFRA)
def test_infra_is_found_with_its_line(name, read):
    cause, output = INFRA[name]
    verdict, found_cause, line = summary(read(output.replace("»", "")))
    assert (verdict, found_cause) == ("infra", cause)
    assert telling_line(output) in line


@pytest.mark.parametrize("read", [failed_step, diagnose_log])
@pytest.mark.parametrize("name", REAL)
def test_a_real_failure_is_not_excused(name, read):
    verdict, _, line = summary(read(REAL[name].replace("»", "")))
    assert (verdict, line) == ("real", telling_line(REAL[name]))


@pytest.mark.parametrize("name", OUTLIVED)
def test_an_error_that_the_step_continued_after_does_not_explain_its_exit(name):
    assert failed_step(OUTLIVED[name]).outcome in ("real", "unknown")


@pytest.mark.parametrize(
    ("code", "verdict", "cause"), [(137, "infra", "oom"), (139, "real", "crash")]
)
def test_the_exit_code_explains_a_silent_crash(code, verdict, cause):
    assert summary(failed_step(WORK, code))[:2] == (verdict, cause)


def test_a_kill_does_not_excuse_a_failed_check_before_it():
    assert failed_step("ERROR: accuracy 0.41 is below the threshold 0.6", 137).outcome == "real"
