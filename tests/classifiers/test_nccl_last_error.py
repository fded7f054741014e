"""The line after NCCL's `Last error:` decides the cause."""

import pytest

from tests.support import failed_step, prefixed, summary, traceback

NCCL = (
    "torch.distributed.DistBackendError: NCCL error in: a.cpp:3690, unhandled system error\n"
    "ncclSystemError: System call (e.g. socket, malloc) or external library call failed.\n"
    "Last error:\n"
)


@pytest.mark.parametrize(
    ("last_error", "expected"),
    [
        ("Error while creating shared memory segment /dev/shm/nccl-q7 (size 96)", ("infra", "oom")),
        ("Failed to CUDA calloc 6291456 bytes", ("infra", "oom")),
        ("nvmlInit_v2() failed: Driver/library version mismatch", ("infra", "driver")),
        ("Cuda failure 101 'invalid device ordinal'", ("real", "other")),
        ("socketProgress: Connection closed by remote peer node1<57557>", ("real", "other")),
    ],
)
def test_the_last_error_decides(last_error, expected):
    job = failed_step(prefixed("[rank0]: ", traceback(NCCL + last_error)))
    assert summary(job)[:2] == expected
