"""Pick the frames of a stack that identify a failure, leaving out test runners and runtimes."""

import re

from triage.core.failure import Frame

_MAX_FRAMES = 3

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
# These frames come and go with tracing, profiling and `torch.no_grad`.
_DECORATORS = frozenset({"wrapper", "_wrapper", "wrapped", "inner", "decorate_context", "_fn"})
_NATIVE_RUNTIME = re.compile(
    # The calls that abort a process
    r"_*(?:GI_+)?(?:raise|abort|pthread_kill|assert_fail|libc_|restore_rt|sigaction|cxa_|gnu_cxx)"
    r"|_*(?:cxxabiv1|asan|sanitizer|interceptor|ubsan|tsan|Unwind_)|std::terminate|<signal"
    r"|c10::(?:Error|detail::torch|cuda::c10_cuda_check)"
    # The interpreter and thread start-up
    r"|_?Py|(?:method|cfunction|slot|pymain|run)_|_start$|start_thread|clone"
)
_SYSTEM_LIBRARY = re.compile(r"lib(?:c|pthread|stdc\+\+|gcc_s|python[\d.]*)$|python[\d.]*$")
_TEST_FILE = re.compile(r"/(?:test_[^/]*|[^/]*_test|conftest)\.py$|\.(?:test|spec)\.\w+$|Tests?$")


def identifying_frames(frames: tuple[Frame, ...]) -> tuple[str, ...]:
    """Return the innermost such frames as `module:function`, innermost first.

    A frame in a test file counts only if there is no other, because many tests can reach one bug.
    """
    in_code: list[str] = []
    in_tests: list[str] = []
    for frame in reversed(frames):
        path = "/" + frame.file.replace("\\", "/")
        if frame.native:
            name = _native_name(frame, path)
            # A stripped library gives many frames and one name.
            if name and name not in in_code[-1:]:
                in_code.append(name)
        elif frame.function not in _DECORATORS and not _HARNESS_FILES.search(path):
            names = in_tests if _TEST_FILE.search(path) else in_code
            names.append(f"{_module(path)}:{frame.function}")
        if len(in_code) == _MAX_FRAMES:
            break
    return tuple(in_code or in_tests[:1])


def _native_name(frame: Frame, path: str) -> str | None:
    if frame.function != "??":
        return None if _NATIVE_RUNTIME.match(frame.function) else frame.function
    library = path.rpartition("/")[2].partition(".")[0]
    return None if not library or _SYSTEM_LIBRARY.match(library) else f"{library}:??"


def _module(path: str) -> str:
    """Return the module's name without folders, which differ between machines and tracebacks."""
    *folders, file = path.split("/")
    name = re.sub(r"\.(?:py|[cm]?[jt]sx?)$", "", file)
    return folders[-1] if name in ("__init__", "index") else name
