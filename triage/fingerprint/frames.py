"""Pick the frames of a stack that identify a failure, leaving out test runners and runtimes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from triage.core.failure import Failure, Frame
from triage.core.names import name_parts

_MAX_FRAMES, _MAX_ASSERTION_FRAMES = 3, 2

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
# What else stands around an assertion: its library, the runtime and the build tool.
_AROUND_ASSERTIONS = re.compile(
    r"^/(?:java|kotlin|scala|System|Xunit|NUnit|FluentAssertions|Shouldly|Microsoft\.VisualStudio"
    r"|org\.(?:hamcrest|mockito|scalatest|spockframework|apache\.maven)|com\.google\.common)\."
    r"|/node_modules/|/asyncio/"
    # Rust prints a stack only with RUST_BACKTRACE, so its panic's own place is used instead.
    r"|\.rs$"
)
# The JVM's and .NET's compilers number lambdas and anonymous classes by their order in the file.
_GENERATED_NUMBER = re.compile(r"\$\d+|__(?:DisplayClass)?\d[\d_]*")
_SET_UP = re.compile(r"(?i)(?:set_?up|tear_?down|init|before|after)(?:_?(?:class|each|all))?$")


class Call(NamedTuple):
    name: str
    """`module:function`."""
    statement: str
    """Its line of source, or "" if the log does not show that."""


def identifying_frames(frames: tuple[Frame, ...]) -> tuple[str, ...]:
    """Return the innermost such frames as `module:function`, innermost first.

    A frame in a test file counts only if there is no other, because many tests can reach one bug.
    """
    return _identify(reversed(frames))


def _identify(innermost_first: Iterable[Frame]) -> tuple[str, ...]:
    in_code: list[str] = []
    in_tests: list[str] = []
    for frame in innermost_first:
        path = _path(frame)
        if frame.native:
            name = _native_name(frame, path)
            # A stripped library gives many frames and one name.
            if name and name not in in_code[-1:]:
                in_code.append(name)
        elif frame.function not in _DECORATORS and not _is_harness(path):
            names = in_tests if _TEST_FILE.search(path) else in_code
            names.append(_name(frame))
        if len(in_code) == _MAX_FRAMES:
            break
    return tuple(in_code or in_tests[:1])


def error_calls(failure: Failure) -> list[Call]:
    """Return the `identifying_frames` of an error, with the statement of the innermost one."""
    names = _identify(frame for frame, _ in _stable_stack(failure))
    if not names:
        return []
    stack = _stable_stack(failure)
    innermost = (statement for frame, statement in stack if _name(frame) == names[0])
    return [Call(names[0], next(innermost, "")), *(Call(name, "") for name in names[1:])]


def assertion_calls(failure: Failure) -> list[Call]:
    """Return the project's innermost calls, those in test files included."""
    stack = _stable_stack(failure)
    calls = (Call(_name(frame), statement) for frame, statement in stack if _is_project(frame))
    return list(islice(calls, _MAX_ASSERTION_FRAMES))


def assertion_kind(frames: tuple[Frame, ...]) -> str:
    """Return the library's function that the project called last, or "" if none is shown."""
    called = ""
    for frame in reversed(frames):
        if _is_project(frame):
            return called
        # pytest hides such frames in most styles. The statement names the function there.
        called = "" if frame.file.endswith(".py") else frame.function
    return ""


def is_in_set_up(failure: Failure) -> bool:
    """Return whether the stack is that of a fixture or set-up method, and not of a test."""
    frames = list(filter(_is_project, _named_frames(failure)))
    # No test stands in conftest.py, though a fixture there may be called `test_client`.
    functions = (each.function for each in frames if not each.file.endswith("conftest.py"))
    if not frames or any("test" in function.lower() for function in functions):
        return False
    outermost = frames[0]
    # A pytest fixture can have any name, but a test has "test" in its own.
    is_fixture = outermost.file.endswith(".py") and _TEST_FILE.search(_path(outermost))
    return bool(is_fixture or _SET_UP.match(outermost.function))


def _stable_stack(failure: Failure) -> Iterator[tuple[Frame, str]]:
    """Yield frames with their statements, innermost first, as every build and style names them."""
    frames, statements = _named_frames(failure)[::-1], iter(failure.statements)
    for index, frame in enumerate(frames):
        statement = next(statements, "")
        if frame.native:
            yield frame, ""
        elif frame.file.endswith(".py"):
            # Python's versions and pytest's styles disagree on comprehensions and lambdas.
            is_nested = index + 1 < len(frames) and frames[index + 1].file == frame.file
            if not (is_nested and frame.function.startswith("<")):
                yield frame, statement
        else:
            owner = _GENERATED_NUMBER.sub("", frame.file)
            yield Frame(owner, _GENERATED_NUMBER.sub("", frame.function)), statement


def _named_frames(failure: Failure) -> tuple[Frame, ...]:
    """Name the test's own frame, which reads as `<module>` where JUnit has unindented its `def`."""
    frames, test = failure.frames, failure.test or ""
    if frames and frames[0].function == "<module>" and ".py::" in test:
        return replace(frames[0], function=name_parts(test)[-1].partition("[")[0]), *frames[1:]
    return frames


def _is_project(frame: Frame) -> bool:
    return not (frame.native or frame.function in _DECORATORS or _is_around_project(_path(frame)))


@lru_cache(maxsize=4096)
def _is_around_project(path: str) -> bool:
    return _is_harness(path) or bool(_AROUND_ASSERTIONS.search(path))


@lru_cache(maxsize=4096)
def _is_harness(path: str) -> bool:
    return bool(_HARNESS_FILES.search(path))


def _path(frame: Frame) -> str:
    return "/" + frame.file.replace("\\", "/")


def _name(frame: Frame) -> str:
    return f"{_module(_path(frame))}:{frame.function}"


def _native_name(frame: Frame, path: str) -> str | None:
    if frame.function != "??":
        return None if _NATIVE_RUNTIME.match(frame.function) else frame.function
    library = path.rpartition("/")[2].partition(".")[0]
    return None if not library or _SYSTEM_LIBRARY.match(library) else f"{library}:??"


@lru_cache(maxsize=4096)
def _module(path: str) -> str:
    """Return the module's name without folders, which differ between machines and tracebacks."""
    *folders, file = path.split("/")
    name = re.sub(r"\.(?:py|[cm]?[jt]sx?)$", "", file)
    return folders[-1] if name in ("__init__", "index") else name
