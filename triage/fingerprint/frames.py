"""Which frames of a stack say something about the failure."""

from __future__ import annotations

import re

from triage.core.failure import Frame

INNERMOST = 3

_HARNESS_FILES = re.compile(
    # Python's test runners and process machinery
    r"/(?:_pytest|pluggy|unittest|execnet|xdist|hypothesis|multiprocessing|concurrent|importlib)/"
    r"|/(?:runpy|threading|contextlib|pytest_\w+)\.py$|^/<"
    # Assertion helpers, and the wrappers around every torch module
    r"|/(?:torch|numpy)/testing/|/pandas/_testing/|/torch/nn/modules/module\.py$"
    # JVM and Node runners
    r"|^/(?:org\.(?:junit|testng|gradle|opentest4j|assertj)|junit|java\.lang\.reflect|jdk|sun)\."
    r"|^/(?:node|ext):|/node_modules/(?:jest|@jest|mocha|@?vitest)"
)
# They come and go with tracing, profiling and `torch.no_grad`.
_DECORATORS = frozenset({"wrapper", "_wrapper", "wrapped", "inner", "decorate_context", "_fn"})
_NATIVE_MACHINERY = re.compile(
    # How a process dies
    r"_*(?:GI_+)?(?:raise|abort|pthread_kill|assert_fail|libc_|restore_rt|sigaction|cxa_|gnu_cxx)"
    r"|_*(?:cxxabiv1|asan|sanitizer|interceptor|ubsan|tsan|Unwind_)|std::terminate|<signal"
    r"|c10::(?:Error|detail::torch|cuda::c10_cuda_check)"
    # The interpreter and the threads that it all runs in
    r"|_?Py|(?:method|cfunction|slot|pymain|run)_|_start$|start_thread|clone"
)
_SYSTEM_LIBRARY = re.compile(r"lib(?:c|pthread|stdc\+\+|gcc_s|python[\d.]*)$|python[\d.]*$")
_TEST_FILE = re.compile(r"/(?:test_[^/]*|[^/]*_test|conftest)\.py$|\.(?:test|spec)\.\w+$|Tests?$")


def telling_frames(frames: tuple[Frame, ...]) -> tuple[str, ...]:
    """The innermost frames as `module:function`, innermost first.

    A test's own frames count only where there is nothing deeper: many tests reach one bug.
    """
    product: list[str] = []
    tests: list[str] = []
    for frame in reversed(frames):
        path = "/" + frame.file.replace("\\", "/")
        if frame.native:
            name = _native_name(frame, path)
            # A stripped library gives many frames and one name.
            if name and name not in product[-1:]:
                product.append(name)
        elif frame.function not in _DECORATORS and not _HARNESS_FILES.search(path):
            (tests if _TEST_FILE.search(path) else product).append(
                f"{_module(path)}:{frame.function}"
            )
        if len(product) == INNERMOST:
            break
    return tuple(product or tests[:1])


def _native_name(frame: Frame, path: str) -> str | None:
    if frame.function != "??":
        return None if _NATIVE_MACHINERY.match(frame.function) else frame.function
    library = path.rpartition("/")[2].partition(".")[0]
    return None if not library or _SYSTEM_LIBRARY.match(library) else f"{library}:??"


def _module(path: str) -> str:
    """Without folders, which differ between machines and between traceback styles."""
    *folders, file = path.split("/")
    name = re.sub(r"\.(?:py|[cm]?[jt]sx?)$", "", file)
    return folders[-1] if name in ("__init__", "index") else name
